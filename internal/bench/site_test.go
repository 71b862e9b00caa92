package bench

import (
	"fmt"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/adloom/adloom/ingest/catalogfile"
	"github.com/adloom/adloom/internal/harness"
	"github.com/adloom/adloom/internal/identity"
	"github.com/adloom/adloom/internal/workload"
	"github.com/adloom/adloom/topics/pb"
)

const knownVisitors = 100_000

// site is an installation. Its stack does what is not measured, and nodes are added for what is.
type site struct {
	*harness.Stack
	*workload.Market
	redis *harness.Redis
	flags []string
}

func newSite(b *testing.B) *site {
	s := &site{Market: workload.NewMarket(*seed), redis: harness.RedisServer(b)}
	s.flags = append(harness.RealServers(b, s.redis), "--trusted-proxy", "127.0.0.1", "--country-header", "CF-IPCountry")
	s.Stack = harness.Up(b, s.flags...)
	return s
}

func (s *site) node(args ...string) *harness.Stack {
	return harness.Node(s.T, slices.Concat(s.flags, args)...)
}

func (s *site) apply(catalog *pb.Catalog) { s.Apply(string(catalogfile.JSON(catalog))) }

// whilePaused keeps the stack's processors from competing with a node for the machine.
func (s *site) whilePaused(work func()) {
	s.Signal(syscall.SIGSTOP)
	work()
	s.Signal(syscall.SIGCONT)
	s.Sync()
}

var userAgents = []string{
	harness.Chrome,
	"Mozilla/5.0 (Macintosh; Intel Mac OS X 10_15_7) AppleWebKit/605.1.15 (KHTML, like Gecko) Version/18.6 Safari/605.1.15",
	"Mozilla/5.0 (X11; Linux x86_64; rv:143.0) Gecko/20100101 Firefox/143.0",
	"Mozilla/5.0 (Linux; Android 10; K) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0 Mobile Safari/537.36",
	"Mozilla/5.0 (iPhone; CPU iPhone OS 18_6 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) Version/18.6 Mobile/15E148 Safari/604.1",
	"Mozilla/5.0 (iPad; CPU OS 18_6 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) Version/18.6 Mobile/15E148 Safari/604.1",
}

// browser is a known visitor, and the headers that they send.
type browser struct{ id, headers string }

// visitors makes known visitors, with segments.
func (s *site) visitors(count int) []browser { return s.visitorsWith(count, s.Segments) }

func (s *site) visitorsWith(count int, segments func() []string) (known []browser) {
	var pixels []harness.Object
	for range count {
		cookie := identity.Anonymous()
		known = append(known, browser{cookie.Visitor, fmt.Sprintf("User-Agent: %s\r\nCookie: %s=%s\r\nCF-IPCountry: %s\r\nAccept-Language: en-GB,en;q=0.9\r\nReferer: https://news.example/\r\n",
			userAgents[s.IntN(len(userAgents))], identity.CookieName, cookie.Value(harness.Keys, time.Now()), s.Country())})
		for some := range slices.Chunk(segments(), 50) {
			pixels = append(pixels, harness.Object{"type": "pixel", "visitor": cookie.Visitor, "segment": some})
		}
	}
	s.Send(pixels...)
	return known
}

func callsOf(visitors []browser, path func() string) (calls []call) {
	for _, v := range visitors {
		calls = append(calls, call{path: path(), headers: v.headers})
	}
	return calls
}
