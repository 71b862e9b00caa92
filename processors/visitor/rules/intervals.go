package rules

import (
	"cmp"
	"math"
	"slices"

	"github.com/adloom/adloom/topics/pb"
	"github.com/adloom/adloom/topics/profile"
)

const forever = math.MaxInt64

func findTally(p *pb.Profile, test uint64) (int, bool) {
	return slices.BinarySearchFunc(p.Tallies, test, func(t *pb.Tally, test uint64) int { return cmp.Compare(t.Test, test) })
}

// span ends when the oldest of the latest atLeast events leaves the window.
func (c *counter) span(p *pb.Profile) (fromMs, untilMs int64) {
	switch i, found := findTally(p, c.id); {
	case !found || len(p.Tallies[i].TimesMs) < c.atLeast:
		return 0, 0
	case c.withinMs == 0:
		return 0, forever
	default:
		return 0, p.Tallies[i].TimesMs[0] + c.withinMs
	}
}

func isNew(p *pb.Profile) (fromMs, untilMs int64) {
	if p.Activity == nil || profile.Returned(p) {
		return 0, 0
	}
	return 0, p.Activity.LastMs + profile.SessionGapMs
}

func isReturning(p *pb.Profile) (fromMs, untilMs int64) {
	if !profile.Returned(p) {
		return 0, 0
	}
	return 0, forever
}

func inactiveFor(spanMs int64) test {
	return func(p *pb.Profile) (fromMs, untilMs int64) {
		if p.Activity == nil {
			return 0, 0
		}
		return p.Activity.LastMs + spanMs, forever
	}
}

func (n *node) holds(spans [][2]int64, atMs int64) bool {
	if n.parts == nil {
		return n.test < len(spans) && spans[n.test][0] <= atMs && atMs < spans[n.test][1]
	}
	count := 0
	for _, part := range n.parts {
		if part.holds(spans, atMs) {
			count++
		}
	}
	return count >= n.enough != n.negated
}

// bounds lists the intervals in which the rule holds from an instant on, as pairs. A last end of zero is none.
func (r *rule) bounds(p *pb.Profile, fromMs int64) (bounds []int64) {
	spans, turns := make([][2]int64, 0, 8), append(make([]int64, 0, 17), fromMs)
	for _, t := range r.tests {
		from, until := t(p)
		spans = append(spans, [2]int64{from, until})
		for _, turn := range [...]int64{from, until} {
			if fromMs < turn && turn < forever {
				turns = append(turns, turn)
			}
		}
	}
	slices.Sort(turns)
	for _, turn := range turns {
		if inside := len(bounds)%2 == 1; r.root.holds(spans, turn) != inside {
			bounds = append(bounds, turn)
		}
	}
	if len(bounds)%2 == 1 {
		bounds = append(bounds, 0)
	}
	return bounds
}
