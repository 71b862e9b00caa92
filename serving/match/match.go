// Package match finds the entries of a zone whose targeting a request satisfies.
// It runs on plain words unpacked from the index's Roaring bitmaps.
package match

import (
	"fmt"
	"hash/maphash"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/adloom/adloom/topics/pb"
	"github.com/adloom/adloom/topics/targeting"
)

// Values are known by a hash that nobody outside can aim at. With no strings or other pointers in
// the postings, a lookup misses the cache less, and the collector has nothing to scan.
var seed = maphash.MakeSeed()

// Matcher tests all of a zone's entries at once. It does not change once it is compiled.
type Matcher struct {
	fields []field
	words  Bits
	lists  []uint32
}

type field struct {
	dimension  string
	values     func(*targeting.Facts) []string
	restricted set
	postings   map[uint64]posting
}

type posting struct{ include, exclude set }

// set is a range of the matcher's words or, where that is smaller and quicker, of its lists.
type set struct {
	from   uint32
	length int32 // below zero for words
}

func (m *Matcher) add(s set, to Bits) {
	if s.length < 0 {
		for i, word := range m.words[s.from:][:len(to)] {
			to[i] |= word
		}
		return
	}
	for _, entry := range m.lists[s.from:][:s.length] {
		to.Add(int(entry))
	}
}

func (m *Matcher) remove(s set, from Bits) {
	if s.length < 0 {
		from.RemoveAll(m.words[s.from:])
		return
	}
	for _, entry := range m.lists[s.from:][:s.length] {
		from.Remove(int(entry))
	}
}

// Compile unpacks a zone's index.
func Compile(zone *pb.ZoneIndex) (*Matcher, error) {
	u := unpacker{Matcher: new(Matcher), entries: len(zone.Entries), bitmap: roaring.New()}
	for _, encoded := range zone.Fields {
		f := field{
			dimension: encoded.Dimension, values: targeting.Selector(encoded.Dimension),
			restricted: u.unpack(encoded.Restricted), postings: make(map[uint64]posting, len(encoded.Postings)),
		}
		for _, p := range encoded.Postings {
			f.postings[maphash.String(seed, p.Value)] = posting{u.unpack(p.Include), u.unpack(p.Exclude)}
		}
		u.fields = append(u.fields, f)
	}
	u.words, u.lists = slices.Clone(u.words), slices.Clone(u.lists) // without their spare room
	return u.Matcher, u.err
}

type unpacker struct {
	*Matcher
	entries int
	bitmap  *roaring.Bitmap
	err     error
}

func (u *unpacker) unpack(encoded []byte) set {
	if len(encoded) == 0 {
		return set{}
	}
	if _, err := u.bitmap.FromBuffer(encoded); err != nil || u.bitmap.IsEmpty() || int(u.bitmap.Maximum()) >= u.entries {
		u.err = fmt.Errorf("a bitmap of the index is damaged: %w", err)
		return set{}
	}
	if count := int(u.bitmap.GetCardinality()); count <= u.entries/128 {
		u.lists = append(u.lists, u.bitmap.ToArray()...)
		return set{uint32(len(u.lists) - count), int32(count)}
	}
	from := len(u.words)
	u.words = append(u.words, NewBits(u.entries)...)
	u.bitmap.WriteDenseTo(u.words[from:])
	return set{uint32(from), -1}
}

// Narrow removes from candidates the entries whose targeting the facts do not satisfy. It allocates nothing.
// scratch is overwritten, and must be as long as candidates. If there is a witness, it is called after each test.
func (m *Matcher) Narrow(candidates, scratch Bits, facts *targeting.Facts, witness func(dimension string)) {
	for i := range m.fields {
		f := &m.fields[i]
		included := false
		for _, value := range f.values(facts) {
			p := f.postings[maphash.String(seed, value)]
			if m.remove(p.exclude, candidates); p.include.length == 0 {
				continue
			}
			if !included {
				included = true
				clear(scratch)
				m.add(f.restricted, scratch)
			}
			m.remove(p.include, scratch)
		}
		// What is left in scratch needs a value that the request lacks.
		if included {
			candidates.RemoveAll(scratch)
		} else {
			m.remove(f.restricted, candidates)
		}
		if witness != nil {
			witness(f.dimension)
		}
	}
}
