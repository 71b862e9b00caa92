package visitor

import (
	"slices"
	"time"

	"github.com/adloom/adloom/topics/catalog"
	"github.com/adloom/adloom/topics/event"
	"github.com/adloom/adloom/topics/pb"
	"github.com/adloom/adloom/topics/profile"
	"github.com/adloom/adloom/topics/spelling"
)

const maxCapUses = 4000

// foldAdEvent counts each type of event once for a decision. Any of them proves the impression.
func foldAdEvent(p *pb.Profile, e *pb.Event, snapshot *catalog.Snapshot, out *Outputs) (invalid string) {
	exposure := findExposure(p, profile.Hash(e.Decision))
	first := exposure == nil
	if first {
		if exposure, invalid = openExposure(p, e); invalid != "" {
			return invalid
		}
	}
	if exposure.Counted&(1<<e.Type) != 0 {
		return event.Duplicate
	}
	if !describe(p, exposure, e) {
		return event.Mismatch
	}
	exposure.Counted |= 1<<e.Type | 1<<event.Impression

	item := snapshot.Ad(e.Ad).LineItem
	e.Site = snapshot.Zone(e.Zone).GetSite()
	if item != nil {
		addTerms(e, item, snapshot)
		if first {
			countTowardCaps(p, exposure, snapshot.Caps(item))
		}
	}
	if first && e.Type != event.Impression {
		implied := e.CloneVT()
		implied.Type, implied.Implied, implied.Id = event.Impression, true, ""
		out.Events = append(out.Events, priced(implied))
	}
	out.Events = append(out.Events, priced(e))
	return ""
}

func addTerms(e *pb.Event, item *pb.LineItem, snapshot *catalog.Snapshot) {
	e.LineItem, e.Campaign = item.Id, item.Campaign
	e.Advertiser = snapshot.Campaign(item.Campaign).GetAdvertiser()
	if e.Price == nil && e.DecidedMs == 0 {
		e.Price = item.Price
	}
	e.Budget = &pb.Budget{
		Lifetime: item.Goal.GetSpend(), Daily: item.DailyGoal.GetSpend(),
		Day:     spelling.Day(time.UnixMilli(e.ImpressionMs), snapshot.Timezone(item)),
		Limited: item.Goal != nil || item.DailyGoal != nil,
	}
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
	p.CapUses = p.CapUses[max(0, len(p.CapUses)-maxCapUses):]
}
