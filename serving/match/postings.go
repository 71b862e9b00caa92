package match

import (
	"hash/maphash"
	"math/bits"
)

// Values are known by a hash that nobody outside can aim at. With no strings or other pointers in
// the postings, the collector has nothing to scan.
var seed = maphash.MakeSeed()

// keyOf stands for a value of the field with the given number. It is never zero.
func keyOf(field int, value string) uint64 {
	return (maphash.String(seed, value) + uint64(field)) | 1<<63
}

// posting is the entries that name one value of a field.
type posting struct {
	key              uint64
	include, exclude set
}

// postings is a hash table that is at most half full. Unlike a Go map's, its places can be fetched ahead.
type postings []posting

func newPostings(count int) postings { return make(postings, 1<<bits.Len(uint(2*count))) }

// home is where the search for a key starts.
func (p postings) home(key uint64) *posting { return &p[key&uint64(len(p)-1)] }

// place is the key's, or else the empty one that it would take.
func (p postings) place(key uint64) *posting {
	for i := key; ; i++ {
		if place := p.home(i); place.key == key || place.key == 0 {
			return place
		}
	}
}
