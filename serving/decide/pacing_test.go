package decide_test

import (
	"context"
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/adloom/adloom/topics/spelling"
)

// usualRequests is a minute's traffic: it follows the local clock, and is nine times as high at 15:00 as at 03:00.
func usualRequests(local time.Time) float64 {
	hour := float64(local.Hour()) + float64(local.Minute())/60
	return 15 * (1 + 0.8*math.Cos((hour-15)/24*2*math.Pi))
}

func TestPacingOverAWeek(t *testing.T) {
	t.Parallel()
	amsterdam, _ := spelling.Timezone("Europe/Amsterdam")
	at := func(day, hour int) time.Time { return time.Date(2027, 3, day, hour, 0, 0, 0, amsterdam) }
	// Daylight saving starts on Sunday the 28th. The week has about 150,000 requests, of which 90% are shown.
	start, spike, outage, end := at(24, 0), at(25, 11), at(29, 12), at(31, 0)
	w := newWorld(t, parse(t, `
- {id: large, campaign: a, priority: guaranteed, start: 2027-03-24, end: 2027-03-30, goal: {impressions: 45000}, ads: [{id: large}]}
- {id: narrow, campaign: a, priority: guaranteed, start: 2027-03-24, end: 2027-03-30, goal: {impressions: 15000},
   targeting: {segment: {include: [few]}}, ads: [{id: narrow}]}
- {id: short, campaign: a, priority: guaranteed, start: 2027-03-27, end: 2027-03-28, goal: {impressions: 5000}, ads: [{id: short}]}
- {id: office, campaign: a, priority: guaranteed, start: 2027-03-24, end: 2027-03-30, goal: {impressions: 5000},
   targeting: {daypart: {include: ["mon-fri 09:00-17:00"]}}, ads: [{id: office}]}
- {id: spend, campaign: a, price: {cpm: 5}, start: 2027-03-24, end: 2027-03-30, goal: {spend: 50}, ads: [{id: spend}]}
- {id: daily, campaign: a, priority: guaranteed, start: 2027-03-24, end: 2027-03-30, daily_goal: {impressions: 1000}, ads: [{id: daily}]}
- {id: rest, campaign: a, price: {cpm: 1}, ads: [{id: rest}]}`), at(22, 0), 1).withNodes(2)

	// A goal's plan is its share of the usual traffic in the times at which it runs.
	type goal struct {
		impressions          float64
		runs                 func(time.Time) bool
		whole, passed, stray float64
	}
	between := func(from, to time.Time) func(time.Time) bool {
		return func(now time.Time) bool { return !now.Before(from) && now.Before(to) }
	}
	week := between(start, end)
	goals := map[string]*goal{
		"large": {impressions: 45000, runs: week}, "narrow": {impressions: 15000, runs: week}, "spend": {impressions: 10000, runs: week},
		"short": {impressions: 5000, runs: between(at(27, 0), at(29, 0))},
		"office": {impressions: 5000, runs: func(now time.Time) bool {
			return week(now) && now.Weekday()%6 != 0 && now.Hour() >= 9 && now.Hour() < 17
		}},
	}
	for minute := start; minute.Before(end); minute = minute.Add(time.Minute) {
		for _, g := range goals {
			if g.runs(minute) {
				g.whole += usualRequests(minute)
			}
		}
	}

	var yesterday int64
	for minute := w.now; minute.Before(end); minute = minute.Add(time.Minute) {
		requests := usualRequests(minute)
		for id, g := range goals {
			if minute.Before(outage) {
				g.stray = max(g.stray, math.Abs(float64(w.delivered[id].GetImpressions())/g.impressions-g.passed/g.whole))
			}
			if g.runs(minute) {
				g.passed += requests
			}
		}
		if between(spike, spike.Add(4*time.Hour))(minute) {
			requests *= 5
		} else if between(outage, outage.Add(6*time.Hour))(minute) {
			continue
		}
		w.simulateMinute(minute, int(requests+w.random.Float64()))
		if next := minute.Add(time.Minute); week(minute) && next.Day() != minute.Day() {
			require.InEpsilon(t, 1000, w.delivered["daily"].Impressions-yesterday, 0.01, "the daily goal on %v", minute)
			yesterday = w.delivered["daily"].Impressions
		}
	}
	for id, g := range goals {
		t.Logf("%s: delivered %d of %.0f, and strayed by at most %.1f%%", id, w.delivered[id].Impressions, g.impressions, 100*g.stray)
		require.InEpsilon(t, g.impressions, w.delivered[id].Impressions, 0.01, id)
		require.LessOrEqual(t, g.stray, 0.05, id)
	}
	require.LessOrEqual(t, w.delivered["spend"].Spend, int64(50_000_000))
}

// simulateMinute sends requests, and tells the nodes of their impressions only at its end.
func (w *world) simulateMinute(minute time.Time, requests int) {
	for i := range requests {
		w.now = minute.Add(time.Minute * time.Duration(i) / time.Duration(requests))
		var segments []string
		if w.random.IntN(5) == 0 {
			segments = []string{"few"}
		}
		if choice := w.ask("z", segments...); w.random.IntN(10) > 0 && choice.Item.Terms != nil {
			w.show(choice, false)
		}
		w.renew()
	}
	w.now = minute.Add(time.Minute - time.Millisecond)
	w.flush()
	if minute.Minute()%10 == 9 {
		for _, n := range w.nodes {
			require.NoError(w.t, n.traffic.Share(context.Background(), w.now))
		}
	}
}
