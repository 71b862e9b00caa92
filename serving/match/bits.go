package match

import (
	"math/bits"

	"github.com/kelindar/bitmap"
)

// Bits is a set of a zone's entries.
type Bits []uint64

// NewBits returns an empty set with room for n entries, in whole vectors of eight words.
func NewBits(n int) Bits { return make(Bits, (n+511)/512*8) }

// Has reports whether an entry is in the set.
func (b Bits) Has(entry int) bool { return b[entry>>6]&(1<<(entry&63)) != 0 }

// Add puts an entry in the set.
func (b Bits) Add(entry int) { b[entry>>6] |= 1 << (entry & 63) }

// Remove takes an entry out of the set.
func (b Bits) Remove(entry int) { b[entry>>6] &^= 1 << (entry & 63) }

// RemoveAll takes out the entries of another set of the same zone.
func (b Bits) RemoveAll(other Bits) { (*bitmap.Bitmap)(&b).AndNot(bitmap.Bitmap(other)) }

// Next returns the first entry in [from, to), or to if there is none.
func (b Bits) Next(from, to int) int {
	for from < to {
		if word := b[from>>6] >> (from & 63); word != 0 {
			return min(from+bits.TrailingZeros64(word), to)
		}
		from = from&^63 + 64
	}
	return to
}

// within returns word i without the entries outside [from, to).
func (b Bits) within(i, from, to int) uint64 {
	word := b[i]
	if i == from>>6 {
		word &= ^uint64(0) << (from & 63)
	}
	if i == to>>6 {
		word &= 1<<(to&63) - 1
	}
	return word
}

// Count is the number of entries in [from, to).
func (b Bits) Count(from, to int) (count int) {
	for i := from >> 6; from < to && i<<6 < to; i++ {
		count += bits.OnesCount64(b.within(i, from, to))
	}
	return count
}

// Nth returns the entry in [from, to) that has n others before it. There must be one.
func (b Bits) Nth(from, to, n int) int {
	for i := from >> 6; ; i++ {
		word := b.within(i, from, to)
		if count := bits.OnesCount64(word); n >= count {
			n -= count
			continue
		}
		for range n {
			word &= word - 1
		}
		return i<<6 + bits.TrailingZeros64(word)
	}
}
