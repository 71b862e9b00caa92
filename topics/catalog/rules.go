package catalog

import "github.com/adloom/adloom/topics/pb"

// Limits on the whole catalog, which bound what it can put in a profile.
const (
	MaxRules         = 1500
	MaxRuleTests     = 3000
	MaxRuleCounts    = 10_000 // the sum of the tests' at_least
	MaxNotifications = 1000
)

// dateRule lets a segment's rule keep its date, and so its members, through an edit that leaves it as it is.
func (e *Entry) dateRule(old *Entry, nowMs int64) {
	segment, _ := e.Resource.(*pb.Segment)
	switch {
	case segment.GetRule() == nil:
	case old != nil && old.Resource.(*pb.Segment).Rule.EqualVT(segment.Rule):
		e.RuleRevision, e.RuleMs = old.RuleRevision, old.RuleMs
	default:
		e.RuleRevision, e.RuleMs = e.Revision, nowMs
	}
}

func (d *draft) indexRules() {
	d.Rules, d.RulesRevision = map[string]uint64{}, d.Revision
	for code, entry := range d.Entries(Segments) {
		if entry.RuleRevision != 0 {
			d.Rules[code] = entry.RuleRevision
		}
	}
}
