package match

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/adloom/adloom/internal/workload"
	"github.com/adloom/adloom/topics/index"
	"github.com/adloom/adloom/topics/pb"
	"github.com/adloom/adloom/topics/targeting"
)

func satisfies(request workload.Request, item *pb.LineItem) bool {
	for name, condition := range item.Targeting.Dimensions {
		given := func(value string) bool { return slices.Contains(request.Values[name], value) }
		if slices.ContainsFunc(condition.Exclude, given) || condition.Include != nil && !slices.ContainsFunc(condition.Include, given) {
			return false
		}
	}
	return true
}

// The sizes lie around the length of a vector, and give sets of both kinds.
func TestNarrowEqualsAScan(t *testing.T) {
	var scratch Scratch
	for seed, size := range []int{4000, 1, 511, 512, 513} {
		m := workload.NewMarket(uint64(seed))
		items, byID := m.Catalog(size).LineItems, map[string]*pb.LineItem{}
		items[0].Targeting.Dimensions["kv.rare"] = &pb.Condition{Include: []string{"v0", "v1"}}
		for _, item := range items {
			byID[item.Id] = item
		}
		zone := index.BuildZone(new(pb.Zone), items)
		matcher, err := Compile(zone)
		require.NoError(t, err)
		for i := range 60 {
			request := workload.Request{Values: map[string][]string{
				"country": {m.Country()}, "device": {m.Device()}, "os": {m.OS()}, "segment": m.Segments(),
				"kv.section": {m.Section(), m.Section()}, "kv.rare": []string{"v1", "v2"}[i%3:],
			}}
			var facts targeting.Facts
			request.AddTo(&facts)
			got, want := NewBits(size), NewBits(size)
			for entry, source := range zone.Entries {
				if got.Add(entry); satisfies(request, byID[source.LineItem]) {
					want.Add(entry)
				}
			}
			matcher.Narrow(got, &facts, &scratch, nil)
			require.Equal(t, want, got, "%d line items, %v", size, request.Values)
		}
	}
}
