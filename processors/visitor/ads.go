package visitor

import (
	"slices"
	"time"

	"github.com/adloom/adloom/topics/event"
	"github.com/adloom/adloom/topics/pb"
	"github.com/adloom/adloom/topics/profile"
	"github.com/adloom/adloom/topics/spelling"
)

const maxCapUses = 2500

// adEvent counts an impression, a view and a click once each for a decision.
func (f *Folder) adEvent(p *pb.Profile, e *pb.Event) (invalid string) {
	switch known := findExposure(p, profile.Hash(e.Decision)); {
	case known.GetCounted()&(1<<e.Type) != 0:
		return event.Duplicate
	case e.Type == event.Click && tooFast(p, e, event.Click, plausibleClicks):
		return event.Rate
	}
	exposure, invalid := f.expose(p, e)
	if invalid != "" {
		return invalid
	}
	exposure.Counted |= 1 << e.Type
	if f.emit(p, priced(e)); !e.Anonymous {
		f.touch(p, exposure, e)
	}
	return ""
}

// expose finds or opens an event's decision, and fills the event in from it. Any event proves the impression.
func (f *Folder) expose(p *pb.Profile, e *pb.Event) (exposure *pb.Exposure, invalid string) {
	exposure = findExposure(p, profile.Hash(e.Decision))
	first := exposure == nil
	if first {
		if exposure, invalid = f.openExposure(p, e); invalid != "" {
			return nil, invalid
		}
	} else if adOf(p, exposure) != e.Ad {
		return nil, event.Mismatch
	}
	describe(p, exposure, e)
	if item := f.addTerms(e); item != nil && first && !e.Anonymous {
		countTowardCaps(p, exposure, f.catalog.Caps(item))
	}
	if first && e.Type != event.Impression {
		implied := e.CloneVT()
		implied.Type, implied.Implied = event.Impression, true
		implied.Id, implied.Name, implied.Order, implied.Value = "", "", "", 0
		f.emit(p, priced(implied))
	}
	return exposure, ""
}

// addTerms returns the ad's line item, or nil for an ad that was never in the catalog.
func (f *Folder) addTerms(e *pb.Event) *pb.LineItem {
	item := f.catalog.Ad(e.Ad).LineItem
	if e.Site = f.catalog.Zone(e.Zone).GetSite(); item == nil {
		return nil
	}
	e.LineItem, e.Campaign = item.Id, item.Campaign
	e.Advertiser = f.catalog.Campaign(item.Campaign).GetAdvertiser()
	if e.Price == nil && e.DecidedMs == 0 {
		e.Price = item.Price
	}
	e.Budget = &pb.Budget{
		Lifetime: item.Goal.GetSpend(), Daily: item.DailyGoal.GetSpend(),
		Day:     spelling.Day(time.UnixMilli(e.ImpressionMs), f.catalog.Timezone(item)),
		Limited: item.Goal != nil || item.DailyGoal != nil,
	}
	return item
}

// priced sets the event's cost at its price. The delivery processor lowers it where a spend goal is reached.
func priced(e *pb.Event) *pb.Event {
	switch e.Type {
	case event.Impression:
		e.Cost = e.Price.GetCpm() / 1000
	case event.Click:
		e.Cost = e.Price.GetCpc()
	case event.Conversion:
		e.Cost = e.Price.GetCpa()
	}
	return e
}

// countTowardCaps keeps one use for each capped scope, for as long as its longest cap looks back.
func countTowardCaps(p *pb.Profile, exposure *pb.Exposure, caps []*pb.ScopedCap) {
	if len(caps) == 0 {
		return
	}
	now := exposure.ImpressionMs
	p.CapUses = slices.DeleteFunc(p.CapUses, func(use *pb.CapUse) bool { return use.UntilMs <= now })
	var use *pb.CapUse
	for _, limit := range caps {
		if use == nil || use.Scope != limit.Scope {
			use = &pb.CapUse{Scope: limit.Scope, Decision: exposure.Decision, TimeMs: now}
			p.CapUses = append(p.CapUses, use)
		}
		use.UntilMs = max(use.UntilMs, now+limit.PerMs)
	}
	p.CapUses = last(p.CapUses, maxCapUses)
}
