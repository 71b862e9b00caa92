// Package budget decides whether a line item with a goal may be served now.
//
// The log says what has been delivered, but trails the decisions. So each node also reserves its
// decisions in Redis, until the log confirms their impressions or shows that none came in time.
package budget

import (
	"math"
	"time"

	"github.com/adloom/adloom/topics/delivery"
	"github.com/adloom/adloom/topics/pb"
	"github.com/adloom/adloom/topics/spelling"
	"github.com/adloom/adloom/topics/targeting"
)

// clickDelay is how long after an impression its click is still expected.
const clickDelay = 10 * time.Second

// Terms are a line item's goals and schedule.
type Terms struct {
	Goal, Daily    *pb.Goal
	Price          *pb.Price
	Even           bool
	StartMs, EndMs int64
	Zone           *time.Location
	Week           targeting.Week
}

// Delivered is what the log says of a line item. It does not change.
type Delivered struct {
	Total     *pb.Counts
	Days      map[int32]*pb.Counts
	Confirmed map[int64]int64
}

// Today is what was delivered on the present date in the line item's zone.
func (d *Delivered) Today(zone *time.Location, nowMs int64) *pb.Counts {
	return d.Days[spelling.Day(time.UnixMilli(nowMs), zone)]
}

// Standing is how a line item stands against its goals.
type Standing struct {
	Plan
	// Room is the number of impressions that may be delivered now.
	Room int64
	// GoalRoom is the same if pace is left aside.
	GoalRoom int64
	// Reached says that a goal itself, and not only its pace, leaves no room.
	Reached bool
	// Urgency is how far it is behind its plan, relative to what is left of the plan.
	Urgency float64
	// Done is how much of each goal has been delivered, from 0 to 1 or a little more.
	Done Plan
}

// standing applies the goals to what was delivered.
func (t *Terms) standing(d *Delivered, plan Plan, nowMs int64) Standing {
	var unanswered int64 // impressions whose click may still come
	for period, impressions := range d.Confirmed {
		if period >= delivery.PeriodOf(nowMs-clickDelay.Milliseconds()) {
			unanswered += impressions
		}
	}
	s := Standing{Plan: plan, Room: math.MaxInt32, GoalRoom: math.MaxInt32, Urgency: math.Inf(-1)}
	apply := func(goal *pb.Goal, counts *pb.Counts, due float64, paced bool) (done float64) {
		if goal == nil {
			return 0
		}
		share := 1.0
		if paced {
			share = ahead(due)
		}
		s.Reached = s.Reached || t.Reaches(goal, counts)
		s.Room = min(s.Room, t.room(goal, counts, share, d.Total, unanswered))
		s.GoalRoom = min(s.GoalRoom, t.room(goal, counts, 1, d.Total, unanswered))
		done = progress(goal, counts)
		s.Urgency = max(s.Urgency, (due-done)/max(1-due, 0.01))
		return done
	}
	s.Done.Flight = apply(t.Goal, d.Total, plan.Flight, t.Even && t.EndMs != 0)
	s.Done.Day = apply(t.Daily, d.Today(t.Zone, nowMs), plan.Day, t.Even)
	return s
}

// Reaches reports whether the counts leave no room under a goal.
func (t *Terms) Reaches(goal *pb.Goal, counts *pb.Counts) bool {
	return goal != nil && t.room(goal, counts, 1, nil, 0) <= 0
}

func progress(goal *pb.Goal, counts *pb.Counts) float64 {
	part := func(done, target int64) float64 {
		if target == 0 {
			return 0
		}
		return float64(done) / float64(target)
	}
	return max(part(counts.GetImpressions(), goal.Impressions), part(counts.GetClicks(), goal.Clicks), part(counts.GetSpend(), goal.Spend))
}

// room turns what is left of a share of each goal into impressions. Clicks and conversions are
// turned at a rate that starts at one per impression and falls as the line item's own becomes known.
func (t *Terms) room(goal *pb.Goal, counts *pb.Counts, share float64, total *pb.Counts, unanswered int64) int64 {
	left := func(target, done int64) int64 { return min(target, int64(math.Ceil(float64(target)*share))) - done }
	impressionsFor := func(wanted, seen int64) int64 {
		perResult := max(1, float64(total.GetImpressions()-unanswered+2)/float64(seen+2))
		return int64(min(float64(wanted)*perResult, math.MaxInt32)) - unanswered
	}
	room := int64(math.MaxInt32)
	if goal.Impressions > 0 {
		room = min(room, left(goal.Impressions, counts.GetImpressions()))
	}
	if goal.Clicks > 0 {
		room = min(room, impressionsFor(left(goal.Clicks, counts.GetClicks()), total.GetClicks()))
	}
	if goal.Spend == 0 {
		return room
	}
	units := func(price int64) int64 { return (left(goal.Spend, counts.GetSpend()) + price - 1) / price }
	switch cpm, cpc, cpa := t.Price.GetCpm(), t.Price.GetCpc(), t.Price.GetCpa(); {
	case cpm > 0:
		room = min(room, units(cpm/1000), (goal.Spend-counts.GetSpend())/(cpm/1000))
	case cpc > 0:
		room = min(room, impressionsFor(units(cpc), total.GetClicks()))
	case cpa > 0:
		room = min(room, impressionsFor(units(cpa), total.GetConversions()))
	}
	return room
}
