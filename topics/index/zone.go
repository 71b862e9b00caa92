package index

import (
	"cmp"
	"maps"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/adloom/adloom/topics/pb"
	"github.com/adloom/adloom/topics/targeting"
)

// BuildZone indexes the line items of one zone. The same input gives the same bytes.
func BuildZone(zone *pb.Zone, items []*pb.LineItem) *pb.ZoneIndex {
	built := &pb.ZoneIndex{Zone: zone}
	fields := zoneFields{}
	for _, item := range ranked(items) {
		for _, groups := range alternatives(item.Targeting) {
			fields.add(uint32(len(built.Entries)), item, groups)
			built.Entries = append(built.Entries, &pb.ZoneEntry{LineItem: item.Id, Week: weekOf(groups)})
		}
	}
	for _, dimension := range slices.Sorted(maps.Keys(fields)) {
		for _, field := range fields[dimension] {
			built.Fields = append(built.Fields, field.encode(dimension))
		}
	}
	return built
}

func ranked(items []*pb.LineItem) []*pb.LineItem {
	type rank struct {
		tier Tier
		cpm  int64
		item *pb.LineItem
	}
	ranks := make([]rank, len(items))
	for i, item := range items {
		ranks[i] = rank{TierOf(item), item.Price.GetCpm(), item}
	}
	slices.SortFunc(ranks, func(a, b rank) int {
		if order := cmp.Or(cmp.Compare(a.tier, b.tier), cmp.Compare(b.cpm, a.cpm)); order != 0 {
			return order
		}
		return cmp.Compare(a.item.Id, b.item.Id)
	})
	sorted := make([]*pb.LineItem, len(items))
	for i, rank := range ranks {
		sorted[i] = rank.item
	}
	return sorted
}

// alternatives lists the ways to satisfy a targeting, each as groups that must all hold.
func alternatives(base *pb.Targeting) [][]*pb.Targeting {
	if len(base.GetAnyOf()) == 0 {
		return [][]*pb.Targeting{{base}}
	}
	var ways [][]*pb.Targeting
	for _, alternative := range base.AnyOf {
		ways = append(ways, []*pb.Targeting{base, alternative})
	}
	return ways
}

func weekOf(groups []*pb.Targeting) (week targeting.Week) {
	for _, group := range groups {
		daypart := group.GetDimensions()[targeting.Daypart]
		week = week.Restrict(daypart.GetInclude(), daypart.GetExclude())
	}
	return week
}

func anyWeek(base *pb.Targeting) targeting.Week {
	ways := alternatives(base)
	week := weekOf(ways[0])
	for _, groups := range ways[1:] {
		week = week.Or(weekOf(groups))
	}
	return week
}

// zoneFields holds, for each dimension, as many fields as one entry has separate needs of it.
type zoneFields map[string][]*field

type field struct {
	restricted       []uint32
	include, exclude map[string][]uint32
}

func (z zoneFields) at(dimension string, layer int) *field {
	for len(z[dimension]) <= layer {
		z[dimension] = append(z[dimension], &field{include: map[string][]uint32{}, exclude: map[string][]uint32{}})
	}
	return z[dimension][layer]
}

// require makes an entry need one of the values, in the first field that it does not yet use.
func (z zoneFields) require(entry uint32, dimension string, values []string) {
	for layer := 0; len(values) > 0; layer++ {
		f := z.at(dimension, layer)
		if used := len(f.restricted); used == 0 || f.restricted[used-1] != entry {
			f.restricted = append(f.restricted, entry)
			for _, value := range values {
				f.include[value] = append(f.include[value], entry)
			}
			return
		}
	}
}

func (z zoneFields) add(entry uint32, item *pb.LineItem, groups []*pb.Targeting) {
	for _, group := range groups {
		for dimension, condition := range group.GetDimensions() {
			if dimension == targeting.Daypart {
				continue
			}
			z.require(entry, dimension, condition.Include)
			for i := range condition.All {
				z.require(entry, dimension, condition.All[i:i+1])
			}
			for _, value := range condition.Exclude {
				f := z.at(dimension, 0)
				f.exclude[value] = append(f.exclude[value], entry)
			}
		}
	}
	z.require(entry, targeting.Fit, fittingSizes(item))
}

// fittingSizes lists the slot sizes that a line item can fill, and nothing if it can fill any.
func fittingSizes(item *pb.LineItem) (sizes []string) {
	for _, ad := range item.Ads {
		if ad.Paused {
			continue
		}
		if ad.Size == "" {
			return nil
		}
		sizes = append(sizes, ad.Size, targeting.AnySize)
	}
	return sizes
}

func (f *field) encode(dimension string) *pb.IndexField {
	values := slices.AppendSeq(slices.Collect(maps.Keys(f.include)), maps.Keys(f.exclude))
	slices.Sort(values)
	encoded := &pb.IndexField{Dimension: dimension, Restricted: bitmap(f.restricted)}
	for _, value := range slices.Compact(values) {
		encoded.Postings = append(encoded.Postings, &pb.Posting{
			Value: value, Include: bitmap(f.include[value]), Exclude: bitmap(f.exclude[value]),
		})
	}
	return encoded
}

func bitmap(entries []uint32) []byte {
	if len(entries) == 0 {
		return nil
	}
	set := roaring.BitmapOf(entries...)
	set.RunOptimize()
	encoded, _ := set.ToBytes() // writing to memory cannot fail
	return encoded
}
