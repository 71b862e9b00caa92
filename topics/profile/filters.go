package profile

import (
	"slices"

	"github.com/bits-and-blooms/bloom/v3"

	"github.com/adloom/adloom/topics/pb"
)

// design is a kind of Bloom filter. With 1.5 bits a key for each hash, it is wrong less than once in 2^hashes.
type design struct{ hashes uint }

var (
	pageFilter = design{hashes: 11}
	readFilter = design{hashes: 22}
)

func (d design) sized(keys int) *pb.Bloom {
	return &pb.Bloom{Words: make([]uint64, keys*int(d.hashes)*3/2/64+1)}
}

func (d design) capacity(b *pb.Bloom) int { return len(b.GetWords()) * 64 * 2 / 3 / int(d.hashes) }

func (d design) full(b *pb.Bloom) bool { return int(b.GetCount()) >= d.capacity(b) }

// The size is odd because the library's hashes repeat sooner under an even one.
func (d design) open(b *pb.Bloom) *bloom.BloomFilter {
	return bloom.FromWithM(b.Words, uint(len(b.Words))*64-1, d.hashes)
}

func (d design) has(b *pb.Bloom, key string) bool {
	return len(b.GetWords()) > 0 && d.open(b).TestString(key)
}

func (d design) add(b *pb.Bloom, key string) {
	if !d.open(b).TestAndAddString(key) {
		b.Count++
	}
}

const (
	// RecentPages is how many of a visitor's latest distinct pages are sure to be known as seen.
	RecentPages       = 4000
	firstPageFilter   = 24
	largestPageFilter = RecentPages / 2
	maxPageFilters    = 12
)

// Seen reports whether a page, in its stored spelling, was viewed. It is wrong for less than 1% of the others.
func Seen(a *pb.Activity, page string) bool {
	return slices.ContainsFunc(a.GetSeen(), func(b *pb.Bloom) bool { return pageFilter.has(b, page) })
}

// See adds a page to the newest filter. When that is full a larger one follows, and the oldest are dropped.
func See(a *pb.Activity, page string) {
	var newest *pb.Bloom
	if len(a.Seen) > 0 {
		newest = a.Seen[len(a.Seen)-1]
	}
	if pageFilter.full(newest) {
		newest = pageFilter.sized(min(max(4*pageFilter.capacity(newest), firstPageFilter), largestPageFilter))
		a.Seen = append(recent(a.Seen), newest)
	}
	pageFilter.add(newest, page)
}

// SeeAll adds the pages that another visitor has seen.
func SeeAll(a, other *pb.Activity) {
	for _, b := range other.Seen {
		if pageFilter.capacity(b) <= 2*largestPageFilter {
			a.Seen = append(a.Seen, b)
		}
	}
	a.Seen = recent(a.Seen)
}

func recent(filters []*pb.Bloom) []*pb.Bloom {
	first := len(filters)
	for pages := 0; first > 0 && pages < RecentPages && len(filters)-first < maxPageFilters; first-- {
		pages += int(filters[first-1].Count)
	}
	return slices.Delete(filters, 0, first)
}

// HasRead reports whether a notification is marked as read. It is wrong for less than one in 100,000 of the others.
func HasRead(marks *pb.Bloom, notification string) bool { return readFilter.has(marks, notification) }

// MarkRead marks a notification. A full filter is made anew, without those that no longer exist.
func MarkRead(marks *pb.Bloom, notification string, existing func() []string) *pb.Bloom {
	if readFilter.full(marks) {
		marks = MergeRead(existing(), marks, nil)
	}
	readFilter.add(marks, notification)
	return marks
}

// MergeRead makes a filter, with room to grow, of the notifications that either of two has.
func MergeRead(notifications []string, one, other *pb.Bloom) *pb.Bloom {
	read := slices.DeleteFunc(notifications, func(id string) bool { return !HasRead(one, id) && !HasRead(other, id) })
	marks := readFilter.sized(2*len(read) + 14)
	for _, id := range read {
		readFilter.add(marks, id)
	}
	return marks
}
