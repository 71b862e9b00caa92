package targeting

import "strings"

// Facts are a request's values, in canonical spelling. The zero value is empty, and Reset keeps its memory.
type Facts struct {
	values [count][]string
	keys   []customKey
}

type customKey struct {
	name   string
	values []string
}

// Reset empties the facts.
func (f *Facts) Reset() {
	for d := range count {
		f.Clear(d)
	}
	f.ClearKeys()
}

// Clear removes a dimension's values.
func (f *Facts) Clear(d Dimension) { f.values[d] = f.values[d][:0] }

// ClearKeys removes all custom keys.
func (f *Facts) ClearKeys() { f.keys = f.keys[:0] }

// Add adds a canonical value, and the wider ones that it implies. An empty value adds nothing.
func (f *Facts) Add(d Dimension, value string) {
	for value != "" {
		f.values[d] = append(f.values[d], value)
		if table[d].broader == nil {
			return
		}
		value = table[d].broader(value)
	}
}

// Read adds a value in any spelling.
func (f *Facts) Read(d Dimension, text string) error {
	if text == "" {
		return nil
	}
	value, err := d.Canonical(text)
	f.Add(d, value)
	return err
}

// AddKey adds a canonical value of a custom key, named without its prefix.
func (f *Facts) AddKey(name, value string) {
	for i := range f.keys {
		if f.keys[i].name == name {
			f.keys[i].values = append(f.keys[i].values, value)
			return
		}
	}
	if len(f.keys) == cap(f.keys) {
		f.keys = append(f.keys, customKey{})
	} else {
		f.keys = f.keys[:len(f.keys)+1]
	}
	added := &f.keys[len(f.keys)-1]
	added.name, added.values = name, append(added.values[:0], value)
}

// Values returns a dimension's values.
func (f *Facts) Values(d Dimension) []string { return f.values[d] }

// First returns a dimension's first value, or nothing.
func (f *Facts) First(d Dimension) string {
	if len(f.values[d]) == 0 {
		return ""
	}
	return f.values[d][0]
}

var anySize = []string{AnySize}

// Selector says which of a request's values an index field tests.
type Selector struct {
	dimension Dimension
	key       string // of a custom key
	orAnySize bool
}

// SelectorOf takes the name of a field's dimension.
func SelectorOf(name string) Selector {
	if d, ok := Named(name); ok {
		return Selector{dimension: d}
	}
	if name == Fit {
		return Selector{dimension: Size, orAnySize: true}
	}
	return Selector{key: strings.TrimPrefix(name, KeyPrefix)}
}

// Select returns the values that a field tests.
func (f *Facts) Select(s Selector) []string {
	switch {
	case s.key != "":
		for i := range f.keys {
			if f.keys[i].name == s.key {
				return f.keys[i].values
			}
		}
		return nil
	case s.orAnySize && len(f.values[Size]) == 0:
		return anySize
	}
	return f.values[s.dimension]
}
