package decide_test

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestShares(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		zone, lineItems string
		want            map[string]float64
	}{
		"a sponsorship takes its share, and the best of the rest follows": {"z", `
- {id: s, campaign: a, priority: sponsorship, share: 30, ads: [{id: s}]}
- {id: dear, campaign: a, price: {cpm: 5}, ads: [{id: dear}]}
- {id: cheap, campaign: a, price: {cpm: 4}, zones: [z], ads: [{id: cheap}]}
- {id: h, campaign: a, priority: house, ads: [{id: h}]}`, map[string]float64{"s": 0.3, "dear": 0.7}},
		"an ended sponsorship holds nothing": {"z", `
- {id: old, campaign: a, priority: sponsorship, share: 80, end: 2027-03-21, ads: [{id: old}]}
- {id: s, campaign: a, priority: sponsorship, share: 80, ads: [{id: s}]}`, map[string]float64{"s": 0.8, "": 0.2}},
		"ties rotate evenly, whatever their alternatives": {"z", `
- {id: x, campaign: a, price: {cpm: 5}, targeting: {any_of: [{}, {}, {}]}, ads: [{id: x}]}
- {id: y, campaign: a, price: {cpm: 5}, zones: [z], ads: [{id: y}]}`, map[string]float64{"x": 0.5, "y": 0.5}},
		"ads rotate by weight": {"z", `
- {id: x, campaign: a, ads: [{id: one}, {id: three, weight: 3}, {id: off, paused: true}]}`, map[string]float64{"one": 0.25, "three": 0.75}},
		"a house ad fills what the floor leaves": {"floored", `
- {id: cpm, campaign: a, price: {cpm: 2.99}, ads: [{id: cpm}]}
- {id: cpc, campaign: a, price: {cpc: 0.2}, ads: [{id: cpc}]}
- {id: h, campaign: a, priority: house, ads: [{id: h}]}`, map[string]float64{"h": 1}},
		"prices compare by expected revenue": {"z", `
- {id: cpm, campaign: a, price: {cpm: 1}, ads: [{id: cpm}]}
- {id: cpc, campaign: a, price: {cpc: 0.001}, ads: [{id: cpc}]}
- {id: cpa, campaign: a, price: {cpa: 500}, ads: [{id: cpa}]}`, map[string]float64{"cpa": 1}},
	} {
		t.Run(name, func(t *testing.T) {
			require.InDeltaMapValues(t, c.want, newWorld(t, parse(t, c.lineItems), monday, 1).shares(c.zone), 0.015)
		})
	}
}

func TestAPageHasNoAdTwiceAndNoCompetitors(t *testing.T) {
	t.Parallel()
	n := newWorld(t, parse(t, `
- {id: first, campaign: b, price: {cpm: 9}, ads: [{id: first-1}, {id: first-2}]}
- {id: rival, campaign: c, price: {cpm: 8}, ads: [{id: rival}]}
- {id: sister, campaign: b, price: {cpm: 7}, ads: [{id: sister}]}
- {id: other, campaign: a, price: {cpm: 1}, ads: [{id: other}]}`), monday, 1).nodes[0]
	page, zone := n.begin(monday), n.store.Index().Zone("z")
	var shown []string
	for choice := page.Choose(zone, nil); choice.Ad != nil; choice = page.Choose(zone, nil) {
		shown = append(shown, choice.Ad.ID)
	}
	require.ElementsMatch(t, []string{"first-1", "first-2", "sister", "other"}, shown)
}
