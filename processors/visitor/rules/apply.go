package rules

import (
	"slices"
	"strings"

	"github.com/adloom/adloom/topics/page"
	"github.com/adloom/adloom/topics/pb"
	"github.com/adloom/adloom/topics/profile"
)

// Changed is told of a segment's new intervals. It must copy what it keeps.
type Changed func(*pb.Membership)

// Apply counts an event, which the profile's activity must already have, and updates the segments that it can change.
func (s *Set) Apply(p *pb.Profile, e *pb.Event, changed Changed) {
	if s.forget(p); len(s.revisions) == 0 {
		return
	}
	var touched []*rule
	count := func(what string) {
		for _, c := range s.triggered[trigger{e.Type, what}] {
			if c.rule.covers(e) && c.passes(e) {
				if c.note(p, e.TimeMs); !c.rule.restless {
					touched = append(touched, c.rule)
				}
			}
		}
	}
	count(e.Campaign)
	if _, path := page.Split(e.Url); path != "" && e.Campaign == "" {
		count(firstFolder(path))
	}
	lastKey := ""
	for _, pair := range e.Kv {
		if key := pair[:strings.IndexByte(pair, '=')+1]; key != lastKey && key != "" {
			lastKey = key
			count(key)
		}
	}
	for _, list := range [...][]*rule{touched, s.restless} {
		for _, r := range list {
			if r.covers(e) {
				r.update(p, e, changed)
			}
		}
	}
}

// Merge adds what was counted for another visitor.
func (s *Set) Merge(p, other *pb.Profile, e *pb.Event, changed Changed) {
	s.forget(p)
	touched := slices.Clone(s.restless)
	for _, tally := range other.Tallies {
		if c := s.counters[tally.Test]; c != nil {
			for _, atMs := range tally.TimesMs {
				c.note(p, atMs)
			}
			touched = append(touched, c.rule)
		}
	}
	for _, r := range touched {
		r.update(p, e, changed)
	}
}

// covers reports whether an event came after the rule was made, also when the processor is far behind.
func (r *rule) covers(e *pb.Event) bool {
	return e.CatalogRevision >= r.revision || e.ReceivedMs > r.madeMs
}

// forget drops what rules made that have since been changed or deleted.
func (s *Set) forget(p *pb.Profile) {
	if p.RulesRevision != s.Revision {
		p.RulesRevision = s.Revision
		p.Tallies = slices.DeleteFunc(p.Tallies, func(t *pb.Tally) bool { return s.counters[t.Test] == nil })
		p.Derived = slices.DeleteFunc(p.Derived, func(m *pb.Membership) bool { return m.Rule != s.revisions[m.Segment] })
	}
}

func (c *counter) note(p *pb.Profile, atMs int64) {
	i, found := findTally(p, c.id)
	if !found {
		p.Tallies = slices.Insert(p.Tallies, i, &pb.Tally{Test: c.id})
	}
	times := p.Tallies[i].TimesMs
	place, _ := slices.BinarySearch(times, atMs)
	times = slices.Insert(times, place, atMs)
	p.Tallies[i].TimesMs = slices.Delete(times, 0, max(0, len(times)-c.atLeast))
}

// update works out the rule's intervals from the visitor's latest event on.
func (r *rule) update(p *pb.Profile, e *pb.Event, changed Changed) {
	fromMs := min(max(e.TimeMs, p.Activity.GetLastMs()), e.ReceivedMs)
	bounds := r.bounds(p, fromMs)
	i, found := slices.BinarySearchFunc(p.Derived, r.segment, func(m *pb.Membership, segment string) int { return strings.Compare(m.Segment, segment) })
	if !found {
		if bounds == nil {
			return
		}
		p.Derived, p.Joined = slices.Insert(p.Derived, i, &pb.Membership{Segment: r.segment, Rule: r.revision, UntilMs: 1}), true
	}
	m, sinceMs := p.Derived[i], fromMs
	for interval := range profile.Intervals(m) {
		if interval.Holds(fromMs) {
			sinceMs = interval.SinceMs
		}
	}
	if bounds == nil {
		p.Derived, bounds = slices.Delete(p.Derived, i, i+1), []int64{sinceMs, fromMs}
	} else if bounds[0] == fromMs {
		bounds[0] = sinceMs
	}
	if m.SinceMs != bounds[0] || m.UntilMs != bounds[1] || !slices.Equal(m.LaterMs, bounds[2:]) {
		m.SinceMs, m.UntilMs, m.LaterMs, m.ChangedMs = bounds[0], bounds[1], bounds[2:], fromMs
		changed(m)
	}
}
