package bench

import (
	"cmp"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/adloom/adloom/internal/workload"
	"github.com/adloom/adloom/processors/indexer"
	"github.com/adloom/adloom/serving/inventory"
	"github.com/adloom/adloom/serving/match"
	"github.com/adloom/adloom/topics/catalog"
	"github.com/adloom/adloom/topics/pb"
	"github.com/adloom/adloom/topics/targeting"
)

// scanner is the baseline at its best: values are numbers, and a zone's conditions lie together in memory.
type scanner struct {
	numbers map[[2]string]uint16
	zones   map[string]*scannedZone
	has     [1 << 16]bool
}

type scannedZone struct {
	// items has the number of each line item's conditions.
	items      []uint8
	conditions []condition
}

// condition has up to five values, and then zeros.
type condition struct {
	include bool
	values  [5]uint16
}

func newScanner(document *pb.Catalog) *scanner {
	s := &scanner{numbers: map[[2]string]uint16{}, zones: map[string]*scannedZone{}}
	for _, zone := range document.Zones {
		s.zones[zone.Id] = new(scannedZone)
	}
	for _, item := range document.LineItems {
		var conditions []condition
		for name, written := range item.Targeting.Dimensions {
			c := condition{include: written.Include != nil}
			for i, value := range slices.Concat(written.Include, written.Exclude) {
				key := [2]string{name, value}
				s.numbers[key] = cmp.Or(s.numbers[key], uint16(len(s.numbers)+1))
				c.values[i] = s.numbers[key]
			}
			conditions = append(conditions, c)
		}
		for _, id := range item.Zones {
			zone := s.zones[id]
			zone.items, zone.conditions = append(zone.items, uint8(len(conditions))), append(zone.conditions, conditions...)
		}
	}
	return s
}

func (s *scanner) count(request workload.Request) (matches int) {
	clear(s.has[:len(s.numbers)+1])
	for name, values := range request.Values {
		for _, value := range values {
			number := s.numbers[[2]string{name, value}]
			s.has[number] = number != 0
		}
	}
	fails := func(c condition) bool {
		return c.include != (s.has[c.values[0]] || s.has[c.values[1]] || s.has[c.values[2]] || s.has[c.values[3]] || s.has[c.values[4]])
	}
	rest := s.zones[request.Zone].conditions
	for _, count := range s.zones[request.Zone].items {
		if !slices.ContainsFunc(rest[:count], fails) {
			matches++
		}
		rest = rest[count:]
	}
	return matches
}

func BenchmarkMatch(b *testing.B) {
	const lineItems, requests = 100_000, 2000
	m, store, empty := workload.NewMarket(*seed), inventory.NewStore(), new(catalog.Snapshot)
	document := m.Catalog(lineItems)
	require.NoError(b, store.Apply(indexer.Diff(empty, empty.With(&pb.CatalogChange{Put: document}), time.Now()), new(pb.Checkpoint)))
	baseline, asked, facts := newScanner(document), make([]workload.Request, requests), make([]targeting.Facts, requests)
	for i := range facts {
		asked[i] = workload.Request{Zone: m.Zone(), Values: map[string][]string{
			"country": {m.Country()}, "device": {m.Device()}, "os": {m.OS()}, "kv.section": {m.Section()}, "segment": m.Segments(),
		}}
		asked[i].AddTo(&facts[i])
	}
	candidates, scratch, found, wanted := match.NewBits(lineItems), new(match.Scratch), make([]int, requests), make([]int, requests)
	counting := false
	byIndex := func() {
		for i := range facts {
			zone := store.Index().Zone(asked[i].Zone)
			candidates = append(candidates[:0], zone.Running(0)...)
			zone.Matcher.Narrow(candidates, &facts[i], scratch, nil)
			if counting {
				found[i] = candidates.Count(0, len(zone.Items))
			}
		}
	}
	byScan := func() {
		for i := range facts {
			wanted[i] = baseline.count(asked[i])
		}
	}
	runtime.GC() // or it would collect the catalog's garbage beside the first rounds
	ours, floor := medianRound(func() (float64, float64) {
		return timed(50, byIndex).percentile(50), timed(1, byScan).percentile(50)
	}, func(ours, floor float64) float64 { return ours / floor })
	counting = true
	byIndex()
	require.Equal(b, wanted, found)
	report("matching: %.1f µs and %.0f allocations; a scan of the zone %.0f µs, %.0f times as long",
		ours*1e3/requests, testing.AllocsPerRun(1, byIndex)/requests, floor*1e3/requests, floor/ours)
}
