// Package delivery charges each ad event to its line item, and keeps the line items' running totals.
// All events of a line item pass through one worker, which is what makes a spend goal exact.
package delivery

import (
	"maps"
	"slices"
	"strings"

	"github.com/axiomhq/hyperloglog"

	"github.com/adloom/adloom/topics/delivery"
	"github.com/adloom/adloom/topics/event"
	"github.com/adloom/adloom/topics/pb"
)

const keptDays = 45

// Ledger holds the totals of some line items. Its folds use no clock and no I/O, so a replay charges the same.
type Ledger struct {
	accounts map[string]*account
	changed  []*account
}

type account struct {
	lineItem string
	row      *pb.Delivery
	reach    hyperloglog.Sketch
	changed  bool
}

// NewLedger returns an empty ledger.
func NewLedger() *Ledger {
	return &Ledger{accounts: map[string]*account{}}
}

// Load sets a line item's totals from its row.
func (l *Ledger) Load(lineItem string, row *pb.Delivery) error {
	a := &account{lineItem: lineItem, row: row}
	l.accounts[lineItem] = a
	sketch := row.ReachSketch
	if row.ReachSketch = nil; len(sketch) == 0 {
		return nil
	}
	return a.reach.UnmarshalBinary(sketch)
}

// Charge counts an event, and lowers its cost to what the line item's spend goals have left.
// It keeps none of the event's texts, which may point into a whole fetch.
func (l *Ledger) Charge(e *pb.Event) {
	budget := e.Budget
	if e.Budget = nil; e.LineItem == "" {
		return
	}
	a := l.accounts[e.LineItem]
	if a == nil {
		a = &account{lineItem: strings.Clone(e.LineItem), row: &pb.Delivery{Total: new(pb.Counts)}}
		l.accounts[a.lineItem] = a
	}
	if !a.changed {
		a.changed, l.changed = true, append(l.changed, a)
	}
	day, kept := a.day(budget.GetDay())
	if budget.GetLifetime() > 0 {
		e.Cost = min(e.Cost, max(0, budget.Lifetime-a.row.Total.Spend))
	}
	if budget.GetDaily() > 0 {
		if e.Cost = min(e.Cost, max(0, budget.Daily-day.Spend)); !kept {
			e.Cost = 0 // what that day has already cost is no longer known
		}
	}
	ad := a.row.Ads[e.Ad]
	if ad == nil {
		ad = entry(&a.row.Ads, strings.Clone(e.Ad))
		ad.Total, ad.Overall = new(pb.Counts), new(pb.Evidence)
	}
	for _, counts := range []*pb.Counts{a.row.Total, day, ad.Total} {
		count(counts, e)
	}
	learn(ad, e)
	if e.Type == event.Impression {
		if !e.Anonymous {
			a.reach.Insert([]byte(e.Visitor))
		}
		if budget.GetLimited() && e.DecidedMs != 0 {
			a.confirm(e)
		}
	}
}

// Changed returns the rows that have changed since the last call. They are valid until the next Charge.
func (l *Ledger) Changed(each func(lineItem string, row *pb.Delivery)) {
	for _, a := range l.changed {
		a.row.Reach = a.reach.Estimate()
		a.row.ReachSketch, _ = a.reach.MarshalBinary()
		each(a.lineItem, a.row)
		a.row.ReachSketch, a.changed = nil, false
	}
	l.changed = l.changed[:0]
}

// HasChanges reports whether Changed has any rows.
func (l *Ledger) HasChanges() bool { return len(l.changed) > 0 }

func entry[K comparable, V any](m *map[K]*V, key K) *V {
	if *m == nil {
		*m = map[K]*V{}
	}
	value := (*m)[key]
	if value == nil {
		value = new(V)
		(*m)[key] = value
	}
	return value
}

func (a *account) day(day int32) (counts *pb.Counts, kept bool) {
	counts = entry(&a.row.Days, day)
	if len(a.row.Days) <= keptDays {
		return counts, true
	}
	oldest := slices.Min(slices.Collect(maps.Keys(a.row.Days)))
	delete(a.row.Days, oldest)
	return counts, oldest != day
}

func (a *account) confirm(e *pb.Event) {
	period := delivery.PeriodOf(e.DecidedMs)
	if _, known := a.row.Confirmed[period]; !known {
		oldest := delivery.PeriodOf(e.ReceivedMs - delivery.ConfirmedFor.Milliseconds())
		maps.DeleteFunc(a.row.Confirmed, func(period, _ int64) bool { return period < oldest })
	}
	if a.row.Confirmed == nil {
		a.row.Confirmed = map[int64]int64{}
	}
	a.row.Confirmed[period]++
}

func count(counts *pb.Counts, e *pb.Event) {
	counts.Spend += e.Cost
	switch e.Type {
	case event.Impression:
		counts.Impressions++
	case event.View:
		counts.Views++
	case event.Click:
		counts.Clicks++
	case event.Conversion:
		counts.Conversions++
	}
}
