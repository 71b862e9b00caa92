// Package visitor folds each visitor's events into a profile, and checks and de-duplicates them on the way.
package visitor

import (
	"slices"
	"time"

	"github.com/axiomhq/hyperloglog"

	"github.com/adloom/adloom/processors/visitor/rules"
	"github.com/adloom/adloom/topics/catalog"
	"github.com/adloom/adloom/topics/event"
	"github.com/adloom/adloom/topics/pb"
	"github.com/adloom/adloom/topics/profile"
)

const maxEventIDs = 10_000

// Folder folds events under one revision of the catalog, with no clock and no I/O.
type Folder struct {
	Outputs
	lifetimeMs int64
	catalog    *catalog.Snapshot
	rules      *rules.Set
	sketches   map[*pb.Activity]*hyperloglog.Sketch
}

// Outputs collects what folds emit.
type Outputs struct {
	// Events are valid, and have no visitor if they are anonymous.
	Events      []*pb.Event
	Memberships []*pb.MembershipChange
	// Sessions gives the visitor of each changed session, so that one that changes often is written once.
	Sessions map[*pb.Session]string
	// Forwards are for other profiles, and go round through the log.
	Forwards []*pb.Event
	Erasures []*pb.Erasure
}

// NewFolder returns a folder whose profiles outlive their last event by lifetime.
func NewFolder(snapshot *catalog.Snapshot, lifetime time.Duration) *Folder {
	return &Folder{
		lifetimeMs: lifetime.Milliseconds(), catalog: snapshot, rules: rules.Compile(snapshot),
		sketches: map[*pb.Activity]*hyperloglog.Sketch{},
	}
}

// Use moves on to a later revision of the catalog.
func (f *Folder) Use(snapshot *catalog.Snapshot) {
	if f.catalog = snapshot; f.rules.Revision != snapshot.RulesRevision {
		f.rules = rules.Compile(snapshot)
	}
}

// Fold applies a well-formed event to its visitor's profile.
// It returns the reason if the event is invalid, and then emits nothing.
func (f *Folder) Fold(p *pb.Profile, e *pb.Event) (invalid string) {
	if e.Type == event.Erase {
		f.erase(p, e)
		return ""
	}
	if e.Anonymous = e.Anonymous || p.ErasedMs != 0; e.Anonymous {
		e.Visitor = ""
	}
	if e.Id != "" && slices.Contains(p.EventIds, profile.Hash(e.Id)) {
		return event.Duplicate
	}
	if p.LapsesMs != 0 && e.TimeMs >= p.LapsesMs {
		f.endMemberships(p, e.Visitor, p.LapsesMs)
		forgetPerson(p)
	}
	if invalid := f.dispatch(p, e); invalid != "" {
		return invalid
	}
	if e.Id != "" {
		remember(p, profile.Hash(e.Id))
	}
	if !e.Anonymous {
		p.LapsesMs = max(p.LapsesMs, e.TimeMs+f.lifetimeMs)
	}
	if !e.Anonymous || e.Id != "" || len(p.Exposures) > 0 {
		p.KeepUntilMs = max(p.KeepUntilMs, p.LapsesMs, e.ReceivedMs+2*event.DecisionWindow.Milliseconds())
	}
	return ""
}

func (f *Folder) dispatch(p *pb.Profile, e *pb.Event) (invalid string) {
	switch {
	case e.Type == event.Pageview:
		f.catalog.Minimize(e)
		f.emit(p, e)
	case e.Type == event.Conversion:
		return f.conversion(p, e)
	case event.Billable(e.Type):
		return f.adEvent(p, e)
	case p.ErasedMs != 0:
		return event.Erased
	case e.Anonymous:
		return event.NoConsent
	case e.Type == event.Pixel:
		return f.pixel(p, e)
	case e.Type == event.Data:
		return setDatum(p, datumOf(e))
	case e.Type == event.Read:
		p.Read = profile.MarkRead(p.Read, e.Name, f.notifications)
	case e.Type == event.SignIn:
		f.signIn(p, e)
	case e.Type == event.Merge:
		return f.merge(p, e)
	case e.Type == event.Order:
		return f.order(e)
	}
	return ""
}

func (f *Folder) notifications() []string { return f.catalog.IDs(catalog.Notifications) }

// emit passes a valid event on, and adds it to the profile.
func (f *Folder) emit(p *pb.Profile, e *pb.Event) {
	f.Events = append(f.Events, e)
	f.observe(p, e)
}

func (f *Folder) observe(p *pb.Profile, e *pb.Event) {
	if e.Anonymous {
		return
	}
	// A server that changes a visitor's segments says nothing of a visit.
	if e.Type != event.Pixel || e.Public {
		f.addToSessions(p, sessionOf(e), e)
		f.noteActivity(p, e)
	}
	f.rules.Apply(p, e, func(m *pb.Membership) { f.membershipChanged(e.Visitor, m) })
}

// forgetPerson leaves only what keeps events from being counted twice, and what an erasure needs.
func forgetPerson(p *pb.Profile) {
	*p = pb.Profile{
		KeepUntilMs: p.KeepUntilMs, SessionsOpened: p.SessionsOpened, Joined: p.Joined, FormerIds: p.FormerIds,
		Exposures: p.Exposures, Notes: p.Notes, ForgottenMs: p.ForgottenMs, EventIds: p.EventIds,
	}
}

func remember(p *pb.Profile, id uint64) {
	p.EventIds = last(append(p.EventIds, id), maxEventIDs)
}
