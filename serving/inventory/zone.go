package inventory

import (
	"fmt"
	"math/bits"
	"sort"
	"sync/atomic"
	"time"

	"github.com/adloom/adloom/serving/match"
	"github.com/adloom/adloom/topics/index"
	"github.com/adloom/adloom/topics/pb"
	"github.com/adloom/adloom/topics/targeting"
)

// Zone is a zone's index, linked to its line items.
type Zone struct {
	Config  *pb.Zone
	Matcher match.Matcher
	// Items has the line item of each entry. An item with alternatives has several in a row.
	Items []*Item
	// Capped is the entries with a frequency cap, or nil if there are none.
	Capped match.Bits

	weeks        map[int]targeting.Week
	tiers        [index.Tiers + 1]int
	prices       []int64    // the CPM of each entry, which falls within a tier
	alternatives match.Bits // entries that are not their item's first, or nil
	timed        []int32    // entries that can stop or start without an edit
	running      atomic.Pointer[running]
	ranking      atomic.Pointer[Ranking]
	wanted       atomic.Bool // a request has used the ranking since it was made
}

type running struct {
	second  int64
	entries match.Bits
}

func compileZone(encoded []byte, items map[string]*Item) (*Zone, error) {
	var indexed pb.ZoneIndex
	if err := indexed.UnmarshalVT(encoded); err != nil {
		return nil, err
	}
	matcher, err := match.Compile(&indexed)
	if err != nil {
		return nil, err
	}
	z := &Zone{Config: indexed.Zone, Matcher: matcher, weeks: map[int]targeting.Week{}}
	for entry, source := range indexed.Entries {
		item := items[source.LineItem]
		if item == nil {
			return nil, fmt.Errorf("the index lacks the line item %q", source.LineItem)
		}
		if z.Items = append(z.Items, item); len(source.Week) > 0 {
			z.weeks[entry] = source.Week
		}
	}
	z.link()
	return z, nil
}

// relinked is the zone with newer versions of line items whose targeting and rank are the same.
func (z *Zone) relinked(changed map[string]*Item) *Zone {
	next := &Zone{Config: z.Config, Matcher: z.Matcher, weeks: z.weeks, Items: make([]*Item, len(z.Items))}
	for entry, item := range z.Items {
		if next.Items[entry] = changed[item.ID]; next.Items[entry] == nil {
			next.Items[entry] = item
		}
	}
	next.link()
	next.ranking.Store(z.ranking.Load())
	return next
}

func (z *Zone) link() {
	mark := func(set *match.Bits, entry int) {
		if *set == nil {
			*set = match.NewBits(len(z.Items))
		}
		set.Add(entry)
	}
	always := match.NewBits(len(z.Items))
	z.prices = make([]int64, len(z.Items))
	for entry, item := range z.Items {
		z.prices[entry] = item.Price.GetCpm()
		for tier := item.Tier + 1; tier <= index.Tiers; tier++ {
			z.tiers[tier] = entry + 1
		}
		if len(item.Caps) > 0 {
			mark(&z.Capped, entry)
		}
		if entry > 0 && item == z.Items[entry-1] {
			mark(&z.alternatives, entry)
		}
		if item.StartMs != 0 || item.EndMs != 0 || item.Terms != nil || z.weeks[entry] != nil {
			z.timed = append(z.timed, int32(entry))
		} else if item.Stopped(0) == "" {
			always.Add(entry)
		}
	}
	z.running.Store(&running{entries: always})
}

// Tier is the range of a tier's entries.
func (z *Zone) Tier(tier index.Tier) (from, to int) { return z.tiers[tier], z.tiers[tier+1] }

// Price is an entry's CPM.
func (z *Zone) Price(entry int) int64 { return z.prices[entry] }

// EndOfPrice is the first entry after the given one, and before to, with a lower CPM.
func (z *Zone) EndOfPrice(entry, to int) int {
	price := z.prices[entry]
	if entry+1 == to || z.prices[entry+1] < price {
		return entry + 1
	}
	return entry + sort.Search(to-entry, func(i int) bool { return z.prices[entry+i] < price })
}

// Running is the entries whose flight, dayparts and goal let them run. Schedules change only on
// a whole second, so the first request of each second works it out for the rest.
func (z *Zone) Running(nowMs int64) match.Bits {
	last, second := z.running.Load(), nowMs/1000
	if z.timed == nil || last.second == second {
		return last.entries
	}
	next := &running{second: second, entries: append(match.Bits(nil), last.entries...)}
	for _, entry := range z.timed {
		item := z.Items[entry]
		runs := item.Stopped(nowMs) == ""
		if week := z.weeks[int(entry)]; runs && week != nil {
			runs = week.Open(time.UnixMilli(nowMs).In(item.Timezone))
		}
		if next.entries.Remove(int(entry)); runs {
			next.entries.Add(int(entry))
		}
	}
	z.running.Store(next)
	return next.entries
}

// Collapse leaves each matching line item only its first entry, so that alternatives give it no second chance.
func (z *Zone) Collapse(candidates match.Bits) {
	for i, alternatives := range z.alternatives {
		for word := candidates[i] & alternatives; word != 0; word &= word - 1 {
			entry := i<<6 + bits.TrailingZeros64(word)
			candidates.Remove(entry)
			for z.alternatives.Has(entry) {
				entry--
			}
			candidates.Add(entry)
		}
	}
}
