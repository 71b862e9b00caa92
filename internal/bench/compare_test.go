package bench

import (
	"cmp"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/labstack/echo/v4"
	"github.com/stretchr/testify/require"

	"github.com/adloom/adloom/internal/harness"
)

const (
	rounds    = 5
	roundTime = time.Second
)

// serveBareEcho is the floor: a handler that only writes a body of the size that its path names.
func serveBareEcho(address string) {
	router, body := echo.New(), []byte(strings.Repeat("x", 1<<16))
	router.Any("/:size/*", func(c echo.Context) error {
		size, _ := strconv.Atoi(c.Param("size"))
		if size > 2000 { // or it would be sent in chunks
			c.Response().Header().Set("Content-Length", c.Param("size"))
		}
		return c.Blob(http.StatusOK, echo.MIMEApplicationJSON, body[:size])
	})
	panic(router.Start(address))
}

// contest is a node beside bare Echo, which gets the same requests and answers as many bytes.
type contest struct {
	node        *harness.Stack
	bare        *harness.Process
	ours, floor *load
	// answered is all that the node has answered, and capacity the most that it has in a second.
	answered tally
	capacity float64
}

func newContest(b *testing.B, node *harness.Stack, calls []call) *contest {
	self, err := os.Executable()
	require.NoError(b, err)
	address := harness.FreeAddress(b)
	c := &contest{node: node, bare: harness.Start(b, []string{"BARE_ECHO=" + address}, self), ours: newLoad(node.PublicURL, "", calls)}
	harness.Eventually(b, "bare Echo listens", func() bool { return strings.Contains(c.bare.Log(), "http server started") })
	c.answered = c.ours.run(b, roundTime)
	c.floor = newLoad(address, fmt.Sprint("/", c.answered.bodyBytes/max(1, c.answered.withBody)), calls)
	return c
}

// medianRound runs rounds that each give a figure of the node's and one of bare Echo's.
func medianRound[T any](round func() (ours, floor T), distance func(ours, floor T) float64) (ours, floor T) {
	var results [rounds][2]T
	for i := range results {
		results[i][0], results[i][1] = round()
	}
	slices.SortFunc(results[:], func(x, y [2]T) int { return cmp.Compare(distance(x[0], x[1]), distance(y[0], y[1])) })
	return results[rounds/2][0], results[rounds/2][1]
}

// compareCPU counts some other processes' time as the node's.
func (c *contest) compareCPU(b *testing.B, what string, others ...*harness.Process) *contest {
	takeProfile(b, what, c.node, func() { c.answered.add(c.ours.run(b, 6*time.Second)) })
	ours, floor := medianRound(func() (float64, float64) {
		var ours, floor tally
		spent := cpu(b, func() { ours = c.ours.run(b, roundTime) }, append(others, c.node.Process)...)
		least := cpu(b, func() { floor = c.floor.run(b, roundTime) }, c.bare)
		c.answered.add(ours)
		c.capacity = max(c.capacity, float64(ours.requests)/roundTime.Seconds())
		return spent.Seconds() * 1e6 / float64(ours.requests), least.Seconds() * 1e6 / float64(floor.requests)
	}, func(ours, floor float64) float64 { return ours / floor })
	report("%s: %.1f µs of CPU per request, bare Echo %.1f µs, ratio %.2f (%.0f requests/s)", what, ours, floor, ours/floor, c.capacity)
	return c
}

// compareLatency needs the capacity that compareCPU has found. It also says how busy the machine was,
// because the slowest requests are those whose threads wait for a core.
func (c *contest) compareLatency(b *testing.B, share float64) {
	type outcome struct {
		latencies durations
		busy      float64
	}
	rate := share * c.capacity
	run := func(l *load) (o outcome) {
		o.busy = busyShare(b, func() {
			seen := l.at(rate).run(b, 2*roundTime)
			require.Zero(b, seen.shed)
			o.latencies = seen.latencies
		})
		return o
	}
	ours, floor := medianRound(func() (outcome, outcome) { return run(c.ours), run(c.floor) },
		func(ours, floor outcome) float64 {
			return ours.latencies.percentile(99) - floor.latencies.percentile(99)
		})
	words := func(o outcome) string {
		return fmt.Sprintf("median %.2f ms, p99 %.2f ms, machine %.0f%% busy", o.latencies.percentile(50), o.latencies.percentile(99), 100*o.busy)
	}
	report("  at %.0f requests/s: %s; bare Echo %s", rate, words(ours), words(floor))
}
