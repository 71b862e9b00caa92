package bench

import (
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

// condition is one dimension of a line item, made ready for a scan.
type condition struct {
	values           func(*targeting.Facts) []string
	include, exclude []string
}

func scan(items [][]condition, facts *targeting.Facts) (matches int) {
	fails := func(c condition) bool {
		values := c.values(facts)
		has := func(value string) bool { return slices.Contains(values, value) }
		return c.include != nil && !slices.ContainsFunc(c.include, has) || slices.ContainsFunc(c.exclude, has)
	}
	for _, conditions := range items {
		if !slices.ContainsFunc(conditions, fails) {
			matches++
		}
	}
	return matches
}

func scannable(document *pb.Catalog) map[string][][]condition {
	zones := map[string][][]condition{}
	for _, item := range document.LineItems {
		var conditions []condition
		for _, name := range []string{"country", "device", "os", "kv.section", "segment"} { // the cheapest first
			if c := item.Targeting.Dimensions[name]; c != nil {
				conditions = append(conditions, condition{targeting.Selector(name), c.Include, c.Exclude})
			}
		}
		for _, zone := range item.Zones {
			zones[zone] = append(zones[zone], conditions)
		}
	}
	return zones
}

func BenchmarkMatch(b *testing.B) {
	const lineItems, requests = 100_000, 5000
	m, store, empty := workload.NewMarket(*seed), inventory.NewStore(), new(catalog.Snapshot)
	document := m.Catalog(lineItems)
	require.NoError(b, store.Apply(indexer.Diff(empty, empty.With(&pb.CatalogChange{Put: document}), time.Now()), new(pb.Checkpoint)))
	scanned, zones, facts := scannable(document), make([]string, requests), make([]targeting.Facts, requests)
	for i := range facts {
		zones[i] = m.Zone()
		workload.Request{Values: map[string][]string{
			"country": {m.Country()}, "device": {m.Device()}, "os": {m.OS()}, "kv.section": {m.Section()}, "segment": m.Segments(),
		}}.AddTo(&facts[i])
	}
	candidates, scratch, found, wanted := match.NewBits(lineItems), match.NewBits(lineItems), make([]int, requests), make([]int, requests)
	byIndex := func() {
		for i := range facts {
			zone := store.Index().Zone(zones[i])
			candidates = append(candidates[:0], zone.Running(0)...)
			zone.Matcher.Narrow(candidates, scratch[:len(candidates)], &facts[i], nil)
			found[i] = candidates.Count(0, len(zone.Items))
		}
	}
	ours, floor := timed(rounds, byIndex).percentile(50), timed(rounds, func() {
		for i := range facts {
			wanted[i] = scan(scanned[zones[i]], &facts[i])
		}
	}).percentile(50)
	require.Equal(b, wanted, found)
	report("matching: %.1f µs and %.0f allocations; a scan of the zone %.0f µs, %.0f times as long",
		ours*1e3/requests, testing.AllocsPerRun(1, byIndex)/requests, floor*1e3/requests, floor/ours)
}
