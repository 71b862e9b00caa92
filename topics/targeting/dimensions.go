// Package targeting defines what a line item can be targeted by, and the facts of a request that are tested.
package targeting

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/language"

	"github.com/adloom/adloom/topics/spelling"
)

// Dimension is a property of a request.
type Dimension int

// The dimensions. A new one needs a row in the table below and a source that calls Facts.Add.
const (
	Country Dimension = iota
	Region
	City
	Device
	OS
	Browser
	Language
	Domain
	Segment
	Size
	count
)

var table = [count]struct {
	name      string
	canonical func(string) (string, error)
	// broader gives the next wider value that a request's value implies, or nothing.
	broader func(string) string
}{
	Country:  {name: "country", canonical: country},
	Region:   {name: "region", canonical: region},
	City:     {name: "city", canonical: Text},
	Device:   {name: "device", canonical: spelling.OneOf("desktop", "mobile", "tablet", "tv")},
	OS:       {name: "os", canonical: spelling.OneOf("windows", "macos", "linux", "chromeos", "android", "ios")},
	Browser:  {name: "browser", canonical: spelling.OneOf("chrome", "safari", "firefox", "edge", "opera", "samsung")},
	Language: {name: "language", canonical: languageTag, broader: withoutLastSubtag},
	Domain:   {name: "domain", canonical: domain, broader: parentDomain},
	Segment:  {name: "segment", canonical: spelling.Code},
	Size:     {name: "size", canonical: spelling.Size},
}

const (
	// KeyPrefix starts the name of a custom key's dimension.
	KeyPrefix = "kv."
	// Daypart is tested against the clock rather than the request.
	Daypart = "daypart"
	// Fit is the index's own dimension for the sizes of a line item's ads. Its value for a slot of any size is AnySize.
	Fit = "ad_size"
	// AnySize is the value of Fit for a request that names no size.
	AnySize = "*"
)

func (d Dimension) String() string { return table[d].name }

// Canonical returns the one spelling under which a value is matched.
func (d Dimension) Canonical(value string) (string, error) { return table[d].canonical(value) }

// Named finds a dimension of the table.
func Named(name string) (Dimension, bool) {
	for d := range count {
		if table[d].name == name {
			return d, true
		}
	}
	return 0, false
}

// Names lists the dimensions of the table.
func Names() []string {
	var names []string
	for d := range count {
		names = append(names, d.String())
	}
	return names
}

// Lookup resolves a key of a catalog's targeting to its canonical name and the reader of its values.
func Lookup(name string) (string, func(string) (string, error), error) {
	name = strings.ToLower(strings.TrimSpace(name))
	if d, ok := Named(name); ok {
		return name, d.Canonical, nil
	}
	if name == Daypart {
		return name, canonicalDaypart, nil
	}
	if key, ok := strings.CutPrefix(name, KeyPrefix); ok {
		_, err := spelling.ID(key)
		return name, Text, err
	}
	known := append(Names(), Daypart, "any_of")
	return name, nil, fmt.Errorf("is not a dimension (%s, kv.KEY)%s", strings.Join(known, ", "), spelling.Suggest(name, known))
}

// Text reads a free value, such as a city or a custom key's. Letter case is folded.
func Text(value string) (string, error) {
	const longest = 255
	value = strings.TrimSpace(value)
	if value == "" || len(value) > longest || !utf8.ValidString(value) {
		return "", spelling.Not(value, "UTF-8 text of at most %d bytes", longest)
	}
	return strings.ToLower(value), nil
}

func country(value string) (string, error) {
	code := strings.ToUpper(strings.TrimSpace(value))
	if code == "UK" {
		return "GB", nil
	}
	if len(code) != 2 || !consistsOf(code, 'A', 'Z', "") {
		return "", spelling.Not(value, "a two-letter country code such as NL")
	}
	return code, nil
}

func region(value string) (string, error) {
	prefix, part, _ := strings.Cut(strings.ToUpper(strings.TrimSpace(value)), "-")
	code, err := country(prefix)
	if err != nil || part == "" || len(part) > 3 || !consistsOf(part, 'A', 'Z', digits) {
		return "", spelling.Not(value, "an ISO 3166-2 code such as US-CA")
	}
	return code + "-" + part, nil
}

func languageTag(value string) (string, error) {
	const longest = 35
	tag := strings.ToLower(strings.ReplaceAll(strings.TrimSpace(value), "_", "-"))
	base, _, _ := strings.Cut(tag, "-")
	if _, err := language.ParseBase(base); err != nil || len(tag) > longest || !consistsOf(tag, 'a', 'z', digits+"-") {
		return "", spelling.Not(value, "a language tag such as nl or pt-BR")
	}
	return tag, nil
}

func domain(value string) (string, error) {
	const longest = 253
	host := strings.Trim(strings.TrimPrefix(strings.ToLower(strings.TrimSpace(value)), "*"), ".")
	if host == "" || len(host) > longest || !consistsOf(host, 'a', 'z', digits+"-._") {
		return "", spelling.Not(value, "a host name in ASCII, such as news.example")
	}
	return host, nil
}

const digits = "0123456789"

func consistsOf(text string, first, last byte, others string) bool {
	for i := range len(text) {
		if c := text[i]; (c < first || c > last) && strings.IndexByte(others, c) < 0 {
			return false
		}
	}
	return true
}

func withoutLastSubtag(tag string) string {
	return tag[:max(0, strings.LastIndexByte(tag, '-'))]
}

func parentDomain(host string) string {
	_, parent, _ := strings.Cut(host, ".")
	return parent
}
