package reports

import (
	"slices"
	"strings"
	"time"
)

// part is a span of time that is read from one table.
type part struct {
	Table, Time         string
	FromMs, ToMs        int64
	Columns, Conditions []string
}

type rollup struct {
	table string
	step  time.Duration
	// breakdown is the dimension in its column "key".
	breakdown string
}

const day = 24 * time.Hour

// rollups lists those that can stand in for the raw rows, from the coarsest.
func (s selection) rollups() (usable []rollup) {
	if s.table != delivery.table || s.raw || slices.ContainsFunc(s.sums, func(f formula) bool { return f.needs[0] == seer }) {
		return nil
	}
	var breakdowns []string
	by := namesOf(s.by)
	for _, d := range s.dimensions {
		if d.canonical != nil && !d.bought && (slices.Contains(by, d.Name) || s.filters[d.Name] != nil) {
			breakdowns = append(breakdowns, d.Name)
		}
	}
	// A visitor in two of the filter's segments has a row for each, and must count once.
	if len(breakdowns) > 1 || slices.Contains(by, "minute") || len(s.filters["segment"]) > 1 && !slices.Contains(by, "segment") {
		return nil
	}
	if !slices.Contains(by, "hour") && (s.zone == time.UTC || !slices.Contains(by, "day") && !slices.Contains(by, "week")) {
		usable = append(usable, rollup{"rollup_days", day, strings.Join(breakdowns, "")})
	}
	if breakdowns == nil {
		usable = append(usable, rollup{table: "rollup_quarters", step: 15 * time.Minute})
	}
	return usable
}

func (s selection) parts() []part { return s.cover(s.from, s.to, s.rollups()) }

// cover reads the whole steps of a period from the first rollup, and its two ends from finer ones.
func (s selection) cover(from, to time.Time, rollups []rollup) []part {
	if len(rollups) == 0 {
		return []part{s.part(rollup{}, from, to)}
	}
	r := rollups[0]
	first, last := from.Add(r.step-1).Truncate(r.step), to.Truncate(r.step)
	if !first.Before(last) {
		return s.cover(from, to, rollups[1:])
	}
	parts := []part{s.part(r, first, last)}
	for _, end := range [2][2]time.Time{{from, first}, {last, to}} {
		if end[0].Before(end[1]) {
			parts = append(parts, s.cover(end[0], end[1], rollups[1:])...)
		}
	}
	return parts
}

// part reads from a rollup, or from the raw rows if that is zero.
func (s selection) part(r rollup, from, to time.Time) part {
	p := part{Table: s.table, Time: s.time, FromMs: from.UnixMilli(), ToMs: to.UnixMilli()}
	var types []string
	for _, sum := range s.sums {
		if sum.needs != nil {
			p.Columns, types = append(p.Columns, sum.needs[0]), append(types, sum.needs[1:]...)
		}
	}
	slices.Sort(p.Columns)
	switch p.Columns = slices.Compact(p.Columns); {
	case r.table != "":
		p.Table, p.Time = r.table, "start"
	case types != nil:
		p.Conditions = []string{"type IN " + arrayOf(types)}
	}
	if r.step == day {
		p.Conditions = append(p.Conditions, "breakdown = '"+r.breakdown+"'")
	}
	for _, d := range s.dimensions {
		grouped, filtered := slices.Contains(namesOf(s.by), d.Name), s.filters[d.Name] != nil
		column, wanted := d.Name, "{"+d.Name+":Array(String)}"
		switch {
		case d.canonical == nil:
			continue
		case d.Name == r.breakdown:
			column = "key"
		case d.Name == "segment" && grouped:
			column = "arrayJoin(segments)"
		case d.Name == "segment" && filtered:
			p.Conditions = append(p.Conditions, "hasAny(segments, "+wanted+")")
			continue
		}
		if grouped {
			p.Columns, column = append(p.Columns, column+" AS "+d.Name), d.Name
		}
		if filtered {
			p.Conditions = append(p.Conditions, column+" IN "+wanted)
		}
	}
	return p
}
