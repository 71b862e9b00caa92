package decide

import (
	"maps"
	"slices"

	"github.com/adloom/adloom/serving/inventory"
	"github.com/adloom/adloom/topics/targeting"
)

// Explanation accounts for every line item, in order of id.
type Explanation struct {
	Eligible []string    `json:"eligible"`
	Rejected []Rejection `json:"rejected"`
}

// Rejection is the first test that a line item fails.
type Rejection struct {
	LineItem string `json:"line_item"`
	Reason   string `json:"reason"`
}

// Explain runs the tests of Choose on every line item, and reserves nothing.
func (p *Page) Explain(zone *inventory.Zone) Explanation {
	p.enter(zone)
	// A line item with alternatives gets the reason of the one that came furthest.
	matched := map[*inventory.Item]string{}
	for i := range p.lanes {
		l := &p.lanes[i]
		for _, item := range l.Items {
			matched[item] = targeting.Daypart
		}
		before := slices.Clone(l.candidates)
		p.narrow(l, func(dimension string) {
			before.RemoveAll(l.candidates)
			for entry := before.Next(0, len(l.Items)); entry < len(l.Items); entry = before.Next(entry+1, len(l.Items)) {
				matched[l.Items[entry]] = dimension
			}
			copy(before, l.candidates)
		})
		for entry, item := range l.Items {
			if l.candidates.Has(entry) {
				matched[item] = ""
			}
		}
	}
	var explanation Explanation
	for _, id := range slices.Sorted(maps.Keys(p.index.Items)) {
		item := p.index.Items[id]
		mismatch, inZone := matched[item]
		reason := item.Stopped(p.NowMs)
		switch {
		case reason != "":
		case !inZone:
			reason = OtherZone
		case mismatch != "":
			reason = mismatch
		case p.belowFloor(item):
			reason = BelowFloor
		default:
			reason = p.refusal(item)
		}
		if reason == "" {
			explanation.Eligible = append(explanation.Eligible, id)
		} else {
			explanation.Rejected = append(explanation.Rejected, Rejection{id, reason})
		}
	}
	return explanation
}
