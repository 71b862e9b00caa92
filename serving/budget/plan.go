package budget

import (
	"time"

	"github.com/adloom/adloom/topics/spelling"
)

// Plan is how much of each goal is due by now, from 0 to 1: the share of its period's traffic that has passed.
type Plan struct{ Flight, Day float64 }

// Even pacing runs ahead of the plan by 1% at the start and 3% at the end, so that it finishes in time.
func ahead(due float64) float64 { return min(1, 0.01+1.02*due) }

func (t *Terms) plan(shape *Shape, nowMs int64) (plan Plan) {
	if t.Goal != nil && t.EndMs != 0 {
		plan.Flight = t.elapsed(shape, t.StartMs, t.EndMs, nowMs)
	}
	if t.Daily != nil {
		year, month, day := time.UnixMilli(nowMs).In(t.Zone).Date()
		from := spelling.StartOfDay(year, month, day, t.Zone).UnixMilli()
		to := spelling.StartOfDay(year, month, day+1, t.Zone).UnixMilli()
		if t.EndMs != 0 {
			to = min(to, t.EndMs)
		}
		plan.Day = t.elapsed(shape, max(from, t.StartMs), to, nowMs)
	}
	return plan
}

func (t *Terms) elapsed(shape *Shape, fromMs, toMs, nowMs int64) float64 {
	whole := t.traffic(shape, fromMs, toMs)
	if whole <= 0 {
		return 1
	}
	return min(1, t.traffic(shape, fromMs, min(nowMs, toMs))/whole)
}

// traffic is what is expected between two instants, within the line item's dayparts.
func (t *Terms) traffic(shape *Shape, fromMs, toMs int64) (total float64) {
	const quarterMs, weekMs = hourMs / 4, 7 * 24 * hourMs
	switch weeks := (toMs - fromMs - 1) / weekMs; {
	case toMs <= fromMs:
		return 0
	case len(t.Week) == 0:
		return shape.until(toMs) - shape.until(fromMs)
	case weeks > 0:
		return float64(weeks)*t.traffic(shape, fromMs, fromMs+weekMs) + t.traffic(shape, fromMs+weeks*weekMs, toMs)
	}
	for at := fromMs; at < toMs; {
		next := min(at-at%quarterMs+quarterMs, toMs)
		if t.Week.Open(time.UnixMilli(at).In(t.Zone)) {
			total += shape.until(next) - shape.until(at)
		}
		at = next
	}
	return total
}
