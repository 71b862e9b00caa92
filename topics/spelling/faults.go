// Package spelling reads the values that people type (ids, money, dates, durations) and says what is wrong with them.
package spelling

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// ErrRequired is the rule that a missing value breaks.
var ErrRequired = errors.New("is required")

// Fault is one broken rule.
type Fault struct {
	Line  int    `json:"line,omitzero"`
	Field string `json:"field"`
	Rule  string `json:"rule"`
}

func (f Fault) String() string {
	text := strings.TrimSpace(f.Field + " " + f.Rule)
	if f.Line > 0 {
		return fmt.Sprintf("line %d: %s", f.Line, text)
	}
	return text
}

// Faults is everything that is wrong with an input.
type Faults []Fault

// Add records a broken rule.
func (f *Faults) Add(field, rule string, args ...any) {
	*f = append(*f, Fault{Field: field, Rule: fmt.Sprintf(rule, args...)})
}

// Check records err, if there is one, as the rule that the field breaks.
func (f *Faults) Check(field string, err error) {
	if err != nil {
		*f = append(*f, Fault{Field: field, Rule: err.Error()})
	}
}

// Err is f as an error, and nil if it is empty.
func (f Faults) Err() error {
	if len(f) == 0 {
		return nil
	}
	return f
}

// Error gives the first few faults.
func (f Faults) Error() string {
	const shown = 3
	var parts []string
	for _, fault := range f[:min(len(f), shown)] {
		parts = append(parts, fault.String())
	}
	if len(f) > shown {
		parts = append(parts, fmt.Sprintf("and %d more", len(f)-shown))
	}
	return strings.Join(parts, "; ")
}

// Set respells the values in place, and returns them sorted and without repeats.
func Set(faults *Faults, field string, values []string, canonical func(string) (string, error)) []string {
	for i, value := range values {
		var err error
		values[i], err = canonical(value)
		faults.Check(field, err)
	}
	slices.Sort(values)
	return slices.Compact(values)
}

// Suggest returns `; did you mean "x"?` for the known word nearest to a wrong one, or nothing if none is near.
func Suggest(wrong string, known []string) string {
	const longest = 64
	if len(wrong) > longest {
		return ""
	}
	best, bestDistance := "", max(2, len(wrong)/3)+1
	for _, word := range known {
		if distance := levenshtein.ComputeDistance(strings.ToLower(wrong), strings.ToLower(word)); distance < bestDistance {
			best, bestDistance = word, distance
		}
	}
	if best == "" {
		return ""
	}
	return fmt.Sprintf("; did you mean %q?", best)
}

// Not reports that a value is not what the rule asks for.
func Not(value, rule string, args ...any) error {
	if value == "" {
		return ErrRequired
	}
	return fmt.Errorf("must be %s, not %.80q", fmt.Sprintf(rule, args...), value)
}
