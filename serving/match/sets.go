package match

// set is a range of the matcher's words or, where that is smaller and quicker, of its lists.
type set struct {
	from   uint32
	length int32 // below zero for words
}

func (m *Matcher) copy(s set, to Bits) {
	if s.length < 0 {
		copy(to, m.words[s.from:])
		return
	}
	clear(to)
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

func (m *Matcher) first(s set) uint64 {
	switch {
	case s.length < 0:
		return m.words[s.from]
	case s.length > 0:
		return uint64(m.lists[s.from])
	}
	return 0
}
