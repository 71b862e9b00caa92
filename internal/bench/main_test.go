// Package bench measures the built binary on Apache Kafka and redis-server, beside baselines in the same run.
package bench

import (
	"flag"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/labstack/echo/v4"
	"github.com/stretchr/testify/require"

	"github.com/adloom/adloom/internal/harness"
)

var (
	seed     = flag.Uint64("seed", uint64(time.Now().Unix()), "the seed of the workload")
	profiles = flag.String("profiles", "", "a folder for CPU profiles of the nodes, taken apart from the figures")
)

func TestMain(m *testing.M) {
	if address := os.Getenv("BARE_ECHO"); address != "" {
		serveBareEcho(address)
	}
	harness.Main(m)
}

// serveBareEcho is the floor: a handler that only writes a body of the size that its path names.
func serveBareEcho(address string) {
	router, body := echo.New(), []byte(strings.Repeat("x", 1<<16))
	router.GET("/:size/*", func(c echo.Context) error {
		size, _ := strconv.Atoi(c.Param("size"))
		if size > 2000 { // or it would be sent in chunks
			c.Response().Header().Set("Content-Length", c.Param("size"))
		}
		return c.Blob(http.StatusOK, echo.MIMEApplicationJSON, body[:size])
	})
	panic(router.Start(address))
}

func startBareEcho(b *testing.B) (*harness.Process, string) {
	self, err := os.Executable()
	require.NoError(b, err)
	address := harness.FreeAddress(b)
	process := harness.Start(b, []string{"BARE_ECHO=" + address}, self)
	harness.Eventually(b, "bare Echo listens", func() bool { return strings.Contains(process.Log(), "http server started") })
	return process, "http://" + address
}

// cpu is the processor time that some processes spend while work runs.
func cpu(b *testing.B, work func(), processes ...*harness.Process) time.Duration {
	total := func() (seconds float64) {
		for _, process := range processes {
			seconds += process.Stat(b).CPUTime()
		}
		return seconds
	}
	before := total()
	work()
	return time.Duration((total() - before) * float64(time.Second))
}

func report(format string, args ...any) { fmt.Printf("    "+format+"\n", args...) }

// takeProfile saves a CPU profile of a node while work runs, if profiles were asked for.
func takeProfile(b *testing.B, what string, node *harness.Stack, work func()) {
	if *profiles == "" {
		return
	}
	var working sync.WaitGroup
	working.Go(work)
	defer working.Wait()
	taken := node.Admin(http.MethodGet, "/debug/pprof/profile?seconds=5", nil).Is(http.StatusOK)
	name := regexp.MustCompile(`\W+`).ReplaceAllString(b.Name()+" "+what, "-") + ".pprof"
	require.NoError(b, os.WriteFile(filepath.Join(*profiles, name), []byte(taken.Body), 0o600))
}
