// Package match finds the entries of a zone whose targeting a request satisfies.
// It runs on plain words unpacked from the index's Roaring bitmaps.
package match

import (
	"fmt"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/adloom/adloom/topics/pb"
	"github.com/adloom/adloom/topics/targeting"
)

// Matcher tests all of a zone's entries at once. It does not change once it is compiled.
type Matcher struct{ fields []field }

type field struct {
	dimension  string
	values     func(*targeting.Facts) []string
	restricted set
	postings   map[string]*posting
}

type posting struct{ include, exclude set }

// set holds its entries as words or, where that is smaller and quicker, as a list.
type set struct {
	words Bits
	list  []uint32
}

func (s *set) addTo(b Bits) {
	for i, word := range s.words {
		b[i] |= word
	}
	for _, entry := range s.list {
		b.Add(int(entry))
	}
}

func (s *set) removeFrom(b Bits) {
	if s.words != nil {
		b.RemoveAll(s.words)
	}
	for _, entry := range s.list {
		b.Remove(int(entry))
	}
}

// Compile unpacks a zone's index.
func Compile(zone *pb.ZoneIndex) (*Matcher, error) {
	u := unpacker{entries: len(zone.Entries), bitmap: roaring.New()}
	m := &Matcher{fields: make([]field, len(zone.Fields))}
	for i, encoded := range zone.Fields {
		f := field{
			dimension: encoded.Dimension, values: targeting.Selector(encoded.Dimension),
			restricted: u.unpack(encoded.Restricted), postings: make(map[string]*posting, len(encoded.Postings)),
		}
		postings := make([]posting, len(encoded.Postings))
		for j, p := range encoded.Postings {
			postings[j] = posting{u.unpack(p.Include), u.unpack(p.Exclude)}
			f.postings[p.Value] = &postings[j]
		}
		m.fields[i] = f
	}
	return m, u.err
}

type unpacker struct {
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
	if list := u.bitmap.ToArray(); len(list) <= u.entries/128 {
		return set{list: list}
	}
	words := NewBits(u.entries)
	u.bitmap.WriteDenseTo(words)
	return set{words: words}
}

// Narrow removes from candidates the entries whose targeting the facts do not satisfy. It allocates nothing.
// scratch is overwritten, and must be as long as candidates. If there is a witness, it is called after each test.
func (m *Matcher) Narrow(candidates, scratch Bits, facts *targeting.Facts, witness func(dimension string)) {
	for i := range m.fields {
		f := &m.fields[i]
		included := false
		for _, value := range f.values(facts) {
			p := f.postings[value]
			if p == nil {
				continue
			}
			if p.exclude.removeFrom(candidates); p.include.words == nil && p.include.list == nil {
				continue
			}
			if !included {
				included = true
				clear(scratch)
				f.restricted.addTo(scratch)
			}
			p.include.removeFrom(scratch)
		}
		// What is left in scratch needs a value that the request lacks.
		if included {
			candidates.RemoveAll(scratch)
		} else {
			f.restricted.removeFrom(candidates)
		}
		if witness != nil {
			witness(f.dimension)
		}
	}
}
