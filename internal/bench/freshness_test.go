package bench

import (
	"fmt"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/adloom/adloom/internal/harness"
	"github.com/adloom/adloom/topics/pb"
)

func BenchmarkFreshness(b *testing.B) {
	const lasts = 20 * time.Second
	s := newSite(b)
	catalog := s.Catalog(10_000)
	catalog.LineItems = append(catalog.LineItems, &pb.LineItem{
		Id: "probe", Campaign: "campaign", Priority: "sponsorship", Ads: []*pb.Ad{{Id: "probe"}},
		Targeting: &pb.Targeting{Dimensions: map[string]*pb.Condition{"segment": {Include: []string{"probe"}}}},
	})
	s.apply(catalog)
	known := s.visitors(knownVisitors)
	calls := slices.Concat(callsOf(known, s.adPath), callsOf(known, s.pixelPath))
	s.Shuffle(len(calls), func(i, j int) { calls[i], calls[j] = calls[j], calls[i] })
	busy := newLoad(s.PublicURL, "", calls)
	busy.at(3000).run(b, lasts) // which warms the broker up
	for _, rate := range []float64{500, 3000} {
		underLoad := func(probe func()) {
			var loading sync.WaitGroup
			defer loading.Wait()
			loading.Go(func() { busy.at(rate).run(b, lasts) })
			for started := time.Now(); time.Since(started) < lasts; time.Sleep(time.Duration(s.Int64N(int64(30 * time.Millisecond)))) {
				probe()
			}
		}
		report("from a pixel to its ad, under %.0f requests/s: %s", rate, s.timesToAd(b, underLoad))
		report("  from an event to SQL: %s", s.timesToSQL(b, underLoad))
	}
}

func (s *site) timesToAd(b *testing.B, repeat func(probe func())) (times durations) {
	repeat(func() {
		visitor := s.Visitor()
		visitor.Get("/v1/pixel.gif?segment=probe").Is(http.StatusOK)
		acknowledged := time.Now()
		for visitor.Ad("zone0").Ad != "probe" {
			require.Less(b, time.Since(acknowledged), harness.Patience)
			time.Sleep(2 * time.Millisecond)
		}
		times = append(times, time.Since(acknowledged))
	})
	return times
}

func (s *site) timesToSQL(b *testing.B, repeat func(probe func())) (times durations) {
	pending := map[string]time.Time{}
	collect := func() bool {
		for _, url := range s.SQL("SELECT url FROM pageviews") {
			if acknowledged, found := pending[url]; found {
				times = append(times, time.Since(acknowledged))
				delete(pending, url)
			}
		}
		return len(pending) == 0
	}
	repeat(func() {
		url := fmt.Sprint("https://news.example/", s.Uint64())
		s.Visitor().Get("/v1/pageview.gif?url=" + url).Is(http.StatusOK)
		if pending[url] = time.Now(); (len(pending)+len(times))%4 == 0 {
			collect()
		}
	})
	harness.Eventually(b, "every page view shows", collect)
	return times
}

func BenchmarkUp(b *testing.B) {
	const settling, idling = 5 * time.Second, 20 * time.Second
	stack := harness.New(b)
	harness.Binary(b)
	for _, what := range []string{"on a new folder", "again"} {
		ready := timed(1, func() { stack.Start() })[0]
		processes := []*harness.Process{stack.Process}
		for _, child := range stack.Descendants(b) {
			processes = append(processes, &harness.Process{PID: child.PID})
		}
		time.Sleep(settling)
		spent := cpu(b, func() { time.Sleep(idling) }, processes...)
		report("adloom up %s: ready in %.2f s; idle at %.1f%% of a core, servers included", what, ready.Seconds(), 100*spent.Seconds()/idling.Seconds())
		require.NoError(b, stack.Stop())
	}
}
