package reports

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/adloom/adloom/topics/spelling"
)

// grouping is the data of grouped.sql.
type grouping struct {
	By             []dimension
	Measures, Sums []formula
	Source         []part
	Baseline       *grouping
	Sort           []string
	Limit          int64
}

// selection is the rows that a grouping needs.
type selection struct {
	subject
	by       []dimension
	sums     []formula
	filters  map[string][]string
	zone     *time.Location
	from, to time.Time
	raw      bool
}

// choose finds named entries, each once.
func choose[T named](r *request, parameter string, names []string, known []T) (chosen []T) {
	for _, name := range names {
		switch i := slices.Index(namesOf(known), name); {
		case i < 0:
			r.faults.Check(parameter, spelling.Not(name, "any of %s", strings.Join(namesOf(known), ", ")))
		case !slices.Contains(namesOf(chosen), name):
			chosen = append(chosen, known[i])
		}
	}
	return chosen
}

func words(text string) []string { return spelling.List(nil, strings.ToLower(text)) }

func (r *request) period() (zone *time.Location, from, to time.Time) {
	zone, err := spelling.Timezone(r.text("timezone", ""))
	r.faults.Check("timezone", err)
	from, to, faults := spelling.Range(r.text("from", ""), r.text("to", ""), zone)
	r.faults, r.parameters["timezone"] = append(r.faults, faults...), zone.String()
	return zone, from, to
}

// with returns the subject's report, with the usual values of its parameters.
func (s subject) with(by, measures, sort string) report {
	return func(r *request) (string, any) {
		g := &grouping{
			By:       choose(r, "by", words(r.text("by", by)), s.dimensions),
			Measures: choose(r, "measures", words(cmp.Or(r.text("measures", ""), measures)), s.measures),
		}
		for _, measure := range g.Measures {
			g.Sums = choose(r, "measures", append(namesOf(g.Sums), measure.needs...), s.sums)
		}
		rows := selection{subject: s, by: g.By, sums: g.Sums, filters: map[string][]string{}, raw: r.text("source", "") == "raw"}
		rows.zone, rows.from, rows.to = r.period()
		for _, d := range s.dimensions {
			if d.canonical != nil && r.bindList(d.Name, d.canonical) != nil {
				rows.filters[d.Name] = words(r.text(d.Name, ""))
			}
		}
		if g.Source = rows.parts(); slices.Contains(namesOf(g.Measures), "index") {
			g.Baseline = rows.baseline()
		}
		g.readOrder(r, sort)
		return "grouped.sql", g
	}
}

// baseline is the same period and ads, for every audience and place.
func (s selection) baseline() *grouping {
	s.by = slices.DeleteFunc(slices.Clone(s.by), func(d dimension) bool { return !d.bought })
	filters := s.filters
	s.filters, s.sums = map[string][]string{}, []formula{summed("impressions", "impression"), summed("clicks", "click")}
	for _, d := range s.dimensions {
		if d.bought && filters[d.Name] != nil {
			s.filters[d.Name] = filters[d.Name]
		}
	}
	return &grouping{By: s.by, Source: s.parts()}
}

func (g *grouping) readOrder(r *request, usual string) {
	shown := append(namesOf(g.By), namesOf(g.Measures)...)
	for _, word := range words(r.text("sort", usual)) {
		name, descending := strings.CutPrefix(word, "-")
		if !slices.Contains(shown, name) {
			r.faults.Check("sort", spelling.Not(name, "any of the report's columns, %s", strings.Join(shown, ", ")))
		}
		g.Sort = append(g.Sort, "`"+name+"`"+map[bool]string{true: " DESC"}[descending])
	}
	if limit := r.text("limit", ""); limit != "" {
		var err error
		g.Limit, err = spelling.Count(limit, maxRows)
		r.faults.Check("limit", err)
	}
}
