package visitor

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/adloom/adloom/topics"
	"github.com/adloom/adloom/topics/event"
	"github.com/adloom/adloom/topics/pb"
	"github.com/adloom/adloom/topics/profile"
)

const (
	maxTouches                            = 100
	defaultClickWindow, defaultViewWindow = 30 * 86400, 86400
)

// byCredit orders touches: any click outranks any view, which outranks any impression.
func byCredit(a, b *pb.Exposure) int {
	return cmp.Or(cmp.Compare(a.Type, b.Type), cmp.Compare(a.TimeMs, b.TimeMs))
}

// touch remembers an ad event for as long as a conversion can be credited to it.
func (f *Folder) touch(p *pb.Profile, exposure *pb.Exposure, e *pb.Event) {
	campaign := f.catalog.Campaign(e.Campaign)
	windowS := cmp.Or(campaign.GetViewWindow(), defaultViewWindow)
	if e.Type == event.Click {
		windowS = cmp.Or(campaign.GetClickWindow(), defaultClickWindow)
	}
	keepTouch(p, &pb.Exposure{
		Id: e.Decision, Type: e.Type, TimeMs: e.TimeMs, UntilMs: e.TimeMs + windowS*1000, Advertiser: profile.Hash(e.Advertiser),
		Cpa: e.Price.GetCpa(), ImpressionMs: exposure.ImpressionMs, Placement: exposure.Placement, Audience: exposure.Audience,
	}, min(e.TimeMs, e.ReceivedMs))
}

// keepTouch keeps only an advertiser's touches that can still win: those that no better one outlasts.
func keepTouch(p *pb.Profile, touch *pb.Exposure, nowMs int64) {
	outlasts := func(a, b *pb.Exposure) bool {
		return a.Advertiser == b.Advertiser && byCredit(a, b) >= 0 && a.UntilMs >= b.UntilMs
	}
	p.Touches = slices.DeleteFunc(p.Touches, func(old *pb.Exposure) bool { return old.UntilMs <= nowMs || outlasts(touch, old) })
	if slices.ContainsFunc(p.Touches, func(old *pb.Exposure) bool { return outlasts(old, touch) }) {
		return
	}
	place, _ := slices.BinarySearchFunc(p.Touches, touch, byCredit)
	p.Touches = last(slices.Insert(p.Touches, place, touch), maxTouches)
}

func bestTouch(p *pb.Profile, e *pb.Event) *pb.Exposure {
	for _, touch := range slices.Backward(p.Touches) {
		if touch.TimeMs <= e.TimeMs && e.TimeMs < touch.UntilMs && (e.Advertiser == "" || touch.Advertiser == profile.Hash(e.Advertiser)) {
			return touch
		}
	}
	return nil
}

// conversion credits a conversion to an ad, if one has earned it, and counts it once.
func (f *Folder) conversion(p *pb.Profile, e *pb.Event) (invalid string) {
	order := profile.Hash("order\x00" + e.Advertiser + "\x00" + e.Order)
	if e.Order != "" && slices.Contains(p.EventIds, order) {
		return event.Duplicate
	}
	if invalid := f.credit(p, e); invalid != "" {
		return invalid
	}
	if e.Order == "" {
		once := profile.Hash("conversion\x00" + e.Name + "\x00" + e.Decision)
		if e.Decision != "" && slices.Contains(p.EventIds, once) {
			return event.Duplicate
		}
		remember(p, once)
		f.emit(p, priced(e))
		return ""
	}
	// Another browser may report the same order, so it is counted where all of that order's reports meet.
	remember(p, order)
	f.observe(p, priced(e))
	carried, _ := e.MarshalVT()
	key := fmt.Sprintf("order:%016x", profile.Hash(e.Advertiser+"\x00"+e.Order))
	f.forward(e, &pb.Event{Type: event.Order, Visitor: key, Id: key, Carried: carried})
	return ""
}

func (f *Folder) credit(p *pb.Profile, e *pb.Event) (invalid string) {
	touch := bestTouch(p, e)
	if e.Decision != "" { // a trusted server has named the ad
		i := slices.IndexFunc(p.Touches, func(touch *pb.Exposure) bool { return touch.Id == e.Decision })
		if i < 0 {
			_, invalid := f.expose(p, e)
			e.Attribution = event.TypeName(event.Impression)
			return invalid
		}
		touch = p.Touches[i]
	}
	if e.ImpressionMs = e.TimeMs; touch == nil {
		return ""
	}
	e.Decision, e.Attribution, e.Price = touch.Id, event.TypeName(touch.Type), &pb.Price{Cpa: touch.Cpa}
	describe(p, touch, e)
	f.addTerms(e)
	return ""
}

// order passes on the conversion that an order's first report carries. Later reports have its id, and so are repeats.
func (f *Folder) order(e *pb.Event) (invalid string) {
	conversion, err := topics.Events.Decode(e.Carried)
	if err != nil || conversion.Type != event.Conversion {
		return event.Undecodable
	}
	f.Events = append(f.Events, conversion)
	return ""
}
