package bench

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/adloom/adloom/internal/harness"
	"github.com/adloom/adloom/internal/workload"
	"github.com/adloom/adloom/topics/pb"
)

func (s *site) adPath() string { return "/v1/ad?zone=" + s.Zone() + "&kv.section=" + s.Section() }

func (s *site) serveAds(b *testing.B, what string, node *harness.Stack, calls []call) *contest {
	c := newContest(b, node, calls).compareCPU(b, what, s.redis.Process)
	require.Greater(b, float64(c.answered.withBody)/float64(c.answered.requests), 0.95, "the fill rate")
	require.Less(b, node.Metric("adloom_dropped_decisions_total")+node.Metric("adloom_profile_failures_total"), 1.0)
	return c
}

func BenchmarkAd(b *testing.B) {
	for _, lineItems := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint(lineItems), func(b *testing.B) {
			s := newSite(b)
			calls, catalog := callsOf(s.visitors(knownVisitors), s.adPath), s.Catalog(lineItems)
			for _, what := range []string{fmt.Sprintf("/v1/ad, %d line items", lineItems), "the same with CPC prices, caps, goals and dayparts"} {
				s.apply(catalog)
				started := time.Now()
				node := s.node("serving")
				ready, edited := time.Since(started), s.timeEdit(b, node)
				s.whilePaused(func() {
					c := s.serveAds(b, what, node, calls)
					c.compareLatency(b, 0.1)
					c.compareLatency(b, 0.5)
				})
				report("  the node was ready in %.2f s and peaked at %d MB; an edit of the largest zone was live in %.2f s",
					ready.Seconds(), peakMemory(b, node.Process)>>20, edited.Seconds())
				require.NoError(b, node.Stop())
				catalog = workload.WithTerms(catalog)
			}
		})
	}
}

func (s *site) timeEdit(b *testing.B, node *harness.Stack) time.Duration {
	edit := harness.Object{"campaign": "campaign", "zones": []string{"zone0"}, "priority": "sponsorship", "ads": []harness.Object{{"id": "edit"}}}
	started := time.Now()
	s.Admin(http.MethodPut, "/v1/catalog/line_items/edit", edit).Is(http.StatusCreated)
	harness.Eventually(b, "the edit is live", func() bool { return node.Visitor().Ad("zone0").Ad == "edit" })
	took := time.Since(started)
	require.Less(b, s.Admin(http.MethodDelete, "/v1/catalog/line_items/edit", nil).Status, http.StatusMultipleChoices)
	s.Sync()
	return took
}

// BenchmarkShapes changes one thing at a time in the workload of 10,000 line items.
func BenchmarkShapes(b *testing.B) {
	const lineItems = 10_000
	s := newSite(b)
	known := s.visitors(knownVisitors)
	usual := callsOf(known, s.adPath)
	withCalls := func(change func(i int, c *call)) []call {
		calls := slices.Clone(usual)
		for i := range calls {
			change(i, &calls[i])
		}
		return calls
	}
	node := s.node("serving")
	for _, shape := range []struct {
		what   string
		change func(*pb.LineItem)
		calls  []call
	}{
		{"all in one zone", func(item *pb.LineItem) { item.Zones = []string{"zone0"} },
			callsOf(known, func() string { return "/v1/ad?zone=zone0&kv.section=" + s.Section() })},
		{"all in every zone", func(item *pb.LineItem) { item.Zones = nil }, usual},
		{"all capped", func(item *pb.LineItem) { item.FrequencyCaps = []*pb.FrequencyCap{{Max: 3, Per: 86400}} }, usual},
		{"500 segments a visitor", nil, callsOf(s.visitorsWith(5000, s.manySegments), s.adPath)},
		{"20 slots", nil, withCalls(func(_ int, c *call) { c.path, c.body = "/v1/ads", s.pageOfSlots(20) })},
		{"all visitors new", nil, withCalls(func(_ int, c *call) { c.headers = strings.Replace(c.headers, "adloom_id", "other", 1) })},
		{"all user agents different", nil, withCalls(func(i int, c *call) {
			c.headers = strings.Replace(c.headers, "\r\n", fmt.Sprint(" Build/", i, "\r\n"), 1)
		})},
	} {
		catalog := s.Catalog(lineItems)
		for _, item := range catalog.LineItems {
			if shape.change != nil {
				shape.change(item)
			}
		}
		s.apply(catalog)
		s.whilePaused(func() { s.serveAds(b, shape.what, node, shape.calls) })
	}
}

func (s *site) manySegments() (codes []string) {
	for _, number := range s.Perm(2000)[:500] {
		codes = append(codes, fmt.Sprint("s", number))
	}
	return codes
}

func (s *site) pageOfSlots(count int) string {
	slots := make([]harness.Object, count)
	for i := range slots {
		slots[i] = harness.Object{"zone": s.Zone()}
	}
	return harness.NDJSON(harness.Object{"kv": harness.Object{"section": s.Section()}, "slots": slots})
}
