// Package visitor folds each visitor's events into a profile, and checks and de-duplicates them on the way.
package visitor

import (
	"slices"
	"time"

	"github.com/adloom/adloom/topics/catalog"
	"github.com/adloom/adloom/topics/event"
	"github.com/adloom/adloom/topics/pb"
	"github.com/adloom/adloom/topics/profile"
)

const maxEventIDs = 10_000

// Rules are what a fold depends on besides the profile and the event.
type Rules struct {
	Catalog  *catalog.Snapshot
	Lifetime time.Duration
}

// Outputs collects what folds emit.
type Outputs struct {
	Events      []*pb.Event
	Memberships []*pb.MembershipChange
	// Sessions gives the visitor of each changed session, so that one that changes often is written once.
	Sessions map[*pb.Session]string
}

// Fold applies a well-formed event to its visitor's profile, with no clock and no I/O.
// It returns the reason if the event is invalid, and then emits nothing.
func Fold(p *pb.Profile, e *pb.Event, rules Rules, out *Outputs) (invalid string) {
	if e.Id != "" && slices.Contains(p.EventIds, profile.Hash(e.Id)) {
		return event.Duplicate
	}
	if p.LapsesMs != 0 && e.TimeMs >= p.LapsesMs {
		lapse(p)
	}
	firstOutput := len(out.Events)
	switch e.Type {
	case event.Pixel:
		invalid = foldPixel(p, e, out)
	case event.Pageview:
		out.Events = append(out.Events, e)
	default:
		invalid = foldAdEvent(p, e, rules.Catalog, out)
	}
	if invalid != "" {
		return invalid
	}
	// A server that changes a visitor's segments says nothing of a visit.
	if e.Type != event.Pixel || e.Public {
		for _, counted := range out.Events[firstOutput:] {
			foldSession(p, counted, out)
		}
	}
	if e.Id != "" {
		remember(p, profile.Hash(e.Id))
	}
	p.LapsesMs = max(p.LapsesMs, e.TimeMs+rules.Lifetime.Milliseconds())
	p.KeepUntilMs = max(p.KeepUntilMs, p.LapsesMs, e.ReceivedMs+2*event.DecisionWindow.Milliseconds())
	return ""
}

// lapse forgets who the visitor was, but not what has been counted.
func lapse(p *pb.Profile) {
	p.Memberships, p.CapUses = nil, nil
}

func remember(p *pb.Profile, id uint64) {
	p.EventIds = append(p.EventIds[max(0, len(p.EventIds)+1-maxEventIDs):], id)
}
