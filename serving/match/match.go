// Package match finds the entries of a zone whose targeting a request satisfies.
// It runs on plain words unpacked from the index's Roaring bitmaps.
package match

import (
	"slices"

	"github.com/adloom/adloom/topics/targeting"
)

// Matcher tests all of a zone's entries at once. It does not change once it is compiled.
type Matcher struct {
	fields   []field
	postings postings
	words    Bits
	lists    []uint32
}

type field struct {
	dimension  string
	selector   targeting.Selector
	restricted set
}

// Scratch is the memory that Narrow works in. The zero value is ready, and grows as needed.
type Scratch struct {
	lacking Bits
	found   []posting
	ends    []int // of each field's part of found
	// fetched keeps the compiler from dropping the reads that only fill the cache.
	fetched uint64
}

// lookUp finds the postings of a request's values. It takes each step for all of them before the next,
// so that their reads from memory overlap.
func (m *Matcher) lookUp(facts *targeting.Facts, s *Scratch) {
	s.found, s.ends = s.found[:0], s.ends[:0]
	for i := range m.fields {
		for _, value := range facts.Select(m.fields[i].selector) {
			s.found = append(s.found, posting{key: keyOf(i, value)})
		}
		s.ends = append(s.ends, len(s.found))
	}
	for _, p := range s.found {
		s.fetched += m.postings.home(p.key).key
	}
	for i := range s.found {
		s.found[i] = *m.postings.place(s.found[i].key)
	}
	for _, p := range s.found {
		s.fetched += m.first(p.include) + m.first(p.exclude)
	}
}

// Narrow removes from candidates the entries whose targeting the facts do not satisfy.
// If there is a witness, it is called after each test.
func (m *Matcher) Narrow(candidates Bits, facts *targeting.Facts, s *Scratch, witness func(dimension string)) {
	m.lookUp(facts, s)
	s.lacking = slices.Grow(s.lacking[:0], len(candidates))[:len(candidates)]
	from := 0
	for i, to := range s.ends {
		f, included := &m.fields[i], false
		for _, p := range s.found[from:to] {
			if m.remove(p.exclude, candidates); p.include.length == 0 {
				continue
			}
			if !included {
				included = true
				m.copy(f.restricted, s.lacking)
			}
			m.remove(p.include, s.lacking)
		}
		// What is left needs a value that the request lacks.
		if included {
			candidates.RemoveAll(s.lacking)
		} else {
			m.remove(f.restricted, candidates)
		}
		if from = to; witness != nil {
			witness(f.dimension)
		}
	}
}
