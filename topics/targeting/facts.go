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

// Selector returns the function that reads an index field's values from the facts.
func Selector(dimension string) func(*Facts) []string {
	if d, ok := Named(dimension); ok {
		return func(f *Facts) []string { return f.values[d] }
	}
	if dimension == Fit {
		return func(f *Facts) []string {
			if len(f.values[Size]) == 0 {
				return anySize
			}
			return f.values[Size]
		}
	}
	name := strings.TrimPrefix(dimension, KeyPrefix)
	return func(f *Facts) []string {
		for i := range f.keys {
			if f.keys[i].name == name {
				return f.keys[i].values
			}
		}
		return nil
	}
}
