package bench

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/adloom/adloom/internal/harness"
	"github.com/adloom/adloom/internal/token"
	"github.com/adloom/adloom/topics/pb"
)

func (s *site) pixelPath() string { return "/v1/pixel.gif?expires=86400&segment=" + s.Segment() }

// tracked makes a decision's token for each visitor, as a serving node would.
func (s *site) tracked(path string, visitors []browser, ads int) (calls []call) {
	for _, v := range visitors {
		sealed := harness.Keys.Append(nil, token.Tracking, &pb.Event{
			Visitor: v.id, Decision: fmt.Sprintf("%028x", s.Uint64()), Ad: fmt.Sprint("item", s.IntN(ads), "-a"), Zone: s.Zone(),
			DecidedMs: time.Now().UnixMilli(), Price: &pb.Price{Cpm: 2_500_000}, Country: s.Country(), Device: s.Device(), CatalogRevision: 1,
		})
		calls = append(calls, call{path: path + string(sealed), headers: v.headers})
	}
	return calls
}

func BenchmarkTracking(b *testing.B) {
	const ads = 1000
	s := newSite(b)
	s.apply(s.Catalog(ads))
	known := s.visitors(knownVisitors)
	node := s.node("ingest")
	for _, c := range []struct {
		kind, valid string
		calls       []call
	}{
		{"pixel", "pixels WHERE expires = 86400", callsOf(known, s.pixelPath)},
		{"impression", "impressions", s.tracked(token.ImpressionPath, known, ads)},
		{"click", "clicks", s.tracked(token.ClickPath, known, ads)},
	} {
		var answered tally
		s.whilePaused(func() {
			both := newContest(b, node, c.calls)
			// Each request waits for Kafka, so it takes more connections to keep the node busy.
			both.ours.connections, both.floor.connections = 256, 256
			answered = both.compareCPU(b, c.kind).answered
		})
		require.Equal(b, []string{fmt.Sprint(answered.requests)},
			s.SQL("SELECT (SELECT count() FROM "+c.valid+") + count() FROM invalid WHERE reason = 'duplicate' AND type = '"+c.kind+"'"))
	}
}
