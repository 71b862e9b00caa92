// Package bench measures the built binary on Apache Kafka and redis-server, beside baselines in the same run.
package bench

import (
	"flag"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/procfs"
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

// busyShare is how much of the machine's time is not idle while work runs.
func busyShare(b *testing.B, work func()) float64 {
	idle := func() float64 {
		system, err := procfs.NewDefaultFS()
		require.NoError(b, err)
		stat, err := system.Stat()
		require.NoError(b, err)
		return stat.CPUTotal.Idle / float64(len(stat.CPU))
	}
	before, started := idle(), time.Now()
	work()
	return 1 - (idle()-before)/time.Since(started).Seconds()
}

func peakMemory(b *testing.B, p *harness.Process) uint64 {
	process, err := procfs.NewProc(p.PID)
	require.NoError(b, err)
	status, err := process.NewStatus()
	require.NoError(b, err)
	return status.VmHWM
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
