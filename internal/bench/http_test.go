package bench

import (
	"fmt"
	"net/http"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/require"

	"github.com/adloom/adloom/ingest/catalogfile"
	"github.com/adloom/adloom/internal/harness"
	"github.com/adloom/adloom/internal/workload"
	"github.com/adloom/adloom/topics/pb"
)

func BenchmarkAd(b *testing.B) {
	for _, lineItems := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint(lineItems), func(b *testing.B) {
			s := newSite(b)
			calls := callsOf(s.visitors(knownVisitors), func() string { return "/v1/ad?zone=" + s.Zone() + "&kv.section=" + s.Section() })
			catalog := s.Catalog(lineItems)
			s.serveAds(b, fmt.Sprintf("/v1/ad, %d line items", lineItems), catalog, calls)
			s.serveAds(b, "the same with CPC prices, caps, goals and dayparts", workload.WithTerms(catalog), calls)
		})
	}
}

func (s *site) serveAds(b *testing.B, what string, catalog *pb.Catalog, calls []call) {
	s.Apply(string(catalogfile.JSON(catalog)))
	started := time.Now()
	node := s.node("serving")
	defer node.Kill()
	ready := time.Since(started)
	answered := compare(b, what, node, calls, s.redis.Process)
	require.Greater(b, float64(answered.withBody)/float64(answered.requests), 0.95, "the fill rate")

	edit := harness.Object{"campaign": "campaign", "zones": []string{"zone0"}, "priority": "sponsorship", "ads": []harness.Object{{"id": "edit"}}}
	started = time.Now()
	s.Admin(http.MethodPut, "/v1/catalog/line_items/edit", edit).Is(http.StatusCreated)
	harness.Eventually(b, "the edit is live", func() bool { return node.Visitor().Ad("zone0").Ad == "edit" })
	report("  the node was ready in %.2f s and peaked at %d MB; an edit of the largest zone was live in %.2f s",
		ready.Seconds(), peakMemory(b, node.Process)>>20, time.Since(started).Seconds())
}

func peakMemory(b *testing.B, p *harness.Process) uint64 {
	process, err := procfs.NewProc(p.PID)
	require.NoError(b, err)
	status, err := process.NewStatus()
	require.NoError(b, err)
	return status.VmHWM
}

// whilePaused keeps the stack's processors from competing with a node for the machine.
func (s *site) whilePaused(work func()) {
	s.Signal(syscall.SIGSTOP)
	work()
	s.Signal(syscall.SIGCONT)
	s.Sync()
}

func BenchmarkPixel(b *testing.B) {
	s := newSite(b)
	calls := callsOf(s.visitors(knownVisitors), func() string { return "/v1/pixel.gif?expires=86400&segment=" + s.Segment() })
	node := s.node("ingest")
	var answered tally
	s.whilePaused(func() { answered = compare(b, "pixel", node, calls) })
	require.Equal(b, []string{fmt.Sprint(answered.requests)}, s.SQL("SELECT count() FROM pixels WHERE expires = 86400"))
}
