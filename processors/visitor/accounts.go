package visitor

import (
	"cmp"
	"slices"

	"github.com/adloom/adloom/topics"
	"github.com/adloom/adloom/topics/event"
	"github.com/adloom/adloom/topics/pb"
	"github.com/adloom/adloom/topics/profile"
)

const maxFormerIDs = 100

// forward sends an event that another one has caused to some visitor's profile.
func (f *Folder) forward(cause *pb.Event, e *pb.Event) {
	e.TimeMs, e.ReceivedMs, e.CatalogRevision = cause.TimeMs, cause.ReceivedMs, cause.CatalogRevision
	f.Forwards = append(f.Forwards, e)
}

// signIn moves the profile to the account. What has moved cannot move again, so a repeat adds nothing.
func (f *Folder) signIn(p *pb.Profile, e *pb.Event) {
	if e.Account == e.Visitor || p.LapsesMs == 0 {
		return
	}
	f.Seal()
	moved := &pb.Profile{
		Memberships: p.Memberships, CapUses: p.CapUses, Tallies: p.Tallies, Activity: p.Activity, Data: p.Data,
		Read: p.Read, Touches: p.Touches, Notes: p.Notes, FormerIds: append(p.FormerIds, e.Visitor),
	}
	latest := profile.LatestSession(p)
	if latest != nil {
		moved.Sessions = []*pb.Session{latest}
	}
	carried, _ := moved.MarshalVT()
	f.forward(e, &pb.Event{Type: event.Merge, Visitor: e.Account, Carried: carried})
	if latest != nil {
		f.retire(latest, e.Visitor)
	}
	f.endMemberships(p, e.Visitor, e.TimeMs)
	forgetPerson(p)
	p.FormerIds = nil
}

func (f *Folder) merge(p *pb.Profile, e *pb.Event) (invalid string) {
	other, err := topics.Profiles.Decode(e.Carried)
	if err != nil {
		return event.Undecodable
	}
	for _, m := range other.Memberships {
		f.mergeMembership(p, m, e.Visitor)
	}
	for _, d := range other.Data {
		setDatum(p, d) // what does not fit is left out
	}
	for _, session := range other.Sessions {
		f.addToSessions(p, session, e)
	}
	for _, touch := range other.Touches {
		if int(max(touch.Placement, touch.Audience)) < len(other.Notes) && setNotes(p, touch, other.Notes[touch.Placement], other.Notes[touch.Audience]) {
			keepTouch(p, touch, e.ReceivedMs)
		}
	}
	if other.Read != nil {
		p.Read = profile.MergeRead(f.notifications(), p.Read, other.Read)
	}
	p.CapUses = append(p.CapUses, other.CapUses...)
	slices.SortStableFunc(p.CapUses, func(a, b *pb.CapUse) int { return cmp.Compare(a.TimeMs, b.TimeMs) })
	p.CapUses = last(p.CapUses, maxCapUses)
	for _, id := range other.FormerIds {
		if !slices.Contains(p.FormerIds, id) && event.CheckID(id) == nil {
			p.FormerIds = last(append(p.FormerIds, id), maxFormerIDs)
		}
	}
	f.mergeActivity(p, other.Activity)
	f.rules.Merge(p, other, e, func(m *pb.Membership) { f.membershipChanged(e.Visitor, m) })
	return ""
}

func last[T any](list []T, most int) []T { return list[max(0, len(list)-most):] }

// erase leaves a profile that says nothing of the visitor, but still counts their ads once and keeps late events anonymous.
func (f *Folder) erase(p *pb.Profile, e *pb.Event) {
	for _, id := range p.FormerIds {
		f.forward(e, &pb.Event{Type: event.Erase, Visitor: id})
	}
	forgetPerson(p)
	rewriteNotes(p, func(string) string { return "" })
	p.FormerIds, p.Joined, p.ErasedMs, p.KeepUntilMs = nil, false, e.ReceivedMs, e.ReceivedMs+max(f.lifetimeMs, profile.DefaultLifetime.Milliseconds())
	f.Erasures = append(f.Erasures, &pb.Erasure{Visitor: e.Visitor, TimeMs: e.ReceivedMs})
}
