package bench

import (
	"flag"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/adloom/adloom/internal/token"
)

var soak = flag.Duration("soak", 10*time.Minute, "how long BenchmarkSoak lasts")

func BenchmarkRedisHanging(b *testing.B) {
	s := newSite(b)
	s.apply(s.Catalog(10_000))
	calls := callsOf(s.visitors(10_000), s.adPath)
	node := s.node("serving", "--redis-deadline", "40ms") // the default, which the harness lengthens
	ads := newLoad(node.PublicURL, "", calls)
	ads.connections = 256
	for _, rate := range []float64{20, 2000} {
		ads.run(b, roundTime)
		s.redis.Signal(syscall.SIGSTOP)
		answered := ads.at(rate).run(b, 10*time.Second)
		s.redis.Signal(syscall.SIGCONT)
		require.Greater(b, float64(answered.withBody), 0.95*10*rate, "the fill rate")
		report("/v1/ad at %.0f requests/s with Redis hanging: %s", rate, answered.latencies)
	}
}

// BenchmarkOverload gives the node one thread, so that the load can outrun it.
func BenchmarkOverload(b *testing.B) {
	const phase = 10 * time.Second
	s := newSite(b)
	s.apply(s.Catalog(10_000))
	known := s.visitors(10_000)
	b.Setenv("GOMAXPROCS", "1")
	for role, path := range map[string]func() string{"serving": s.adPath, "ingest": s.pixelPath} {
		node := s.node(role, "--redis-deadline", "40ms")
		s.whilePaused(func() {
			l := newLoad(node.PublicURL, "", callsOf(known, path))
			l.connections = 512
			l.run(b, 3*time.Second)
			capacity := float64(l.run(b, 3*time.Second).requests) / 3
			for _, share := range []float64{0.3, 2, 0.3} {
				l.connections = int(share * 8000)
				answered := l.at(share*capacity).run(b, phase)
				report("%s at %.1f times %.0f requests/s on %d connections: %.0f/s answered, %.0f/s shed; %s; peak %d MB", role, share, capacity, l.connections,
					float64(answered.requests)/phase.Seconds(), float64(answered.shed)/phase.Seconds(), answered.latencies, peakMemory(b, node.Process)>>20)
			}
		})
		require.NoError(b, node.Stop())
	}
}

// BenchmarkSoak keeps every role busy in one process.
func BenchmarkSoak(b *testing.B) {
	const ads, samples = 10_000, 10
	s := newSite(b)
	s.apply(s.Catalog(ads))
	known := s.visitors(20_000)
	calls := slices.Concat(callsOf(known, s.adPath), callsOf(known, s.pixelPath), s.tracked(token.ImpressionPath, known, ads),
		callsOf(known, func() string { return "/v1/pageview.gif?url=" + story(s.Market) }), callsOf(known, func() string { return "/v1/me" }))
	s.Shuffle(len(calls), func(i, j int) { calls[i], calls[j] = calls[j], calls[i] })
	steady := newLoad(s.PublicURL, "", calls).at(3000)
	for i := range samples {
		answered := steady.run(b, *soak/samples)
		require.Zero(b, answered.shed)
		report("after %v: %.0f MB resident, %.0f goroutines, %.0f open files; %s", *soak/samples*time.Duration(i+1),
			s.Metric("process_resident_memory_bytes")/(1<<20), s.Metric("go_goroutines"), s.Metric("process_open_fds"), answered.latencies)
	}
}
