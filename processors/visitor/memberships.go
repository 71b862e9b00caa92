package visitor

import (
	"slices"
	"strings"
	"time"

	"github.com/adloom/adloom/topics/event"
	"github.com/adloom/adloom/topics/pb"
	"github.com/adloom/adloom/topics/profile"
	"github.com/adloom/adloom/topics/spelling"
)

const (
	maxMemberships = 1000
	// An ended membership is kept for this long, to outrank events that arrive late.
	keepEnded = 30 * 24 * time.Hour
)

func findMembership(p *pb.Profile, segment string) (int, bool) {
	return slices.BinarySearchFunc(p.Memberships, segment, func(m *pb.Membership, segment string) int {
		return strings.Compare(m.Segment, segment)
	})
}

func dropEnded(p *pb.Profile, beforeMs int64) {
	p.Memberships = slices.DeleteFunc(p.Memberships, func(m *pb.Membership) bool {
		return m.UntilMs != 0 && m.UntilMs <= beforeMs
	})
}

func hasRoom(p *pb.Profile, segments []string) bool {
	count := len(p.Memberships)
	for _, segment := range segments {
		if _, found := findMembership(p, segment); !found {
			count++
		}
	}
	return count <= maxMemberships
}

// pixel lets the newest event about a segment decide, in whatever order events arrive.
func (f *Folder) pixel(p *pb.Profile, e *pb.Event) (invalid string) {
	dropEnded(p, e.TimeMs-keepEnded.Milliseconds())
	if !hasRoom(p, e.Join) {
		if dropEnded(p, min(e.TimeMs, e.ReceivedMs)); !hasRoom(p, e.Join) {
			return event.Limit
		}
	}
	for _, segment := range e.Join {
		f.setMembership(p, e.Visitor, segment, e.TimeMs, expiry(e))
	}
	for _, segment := range e.Leave {
		f.setMembership(p, e.Visitor, segment, e.TimeMs, e.TimeMs)
	}
	f.emit(p, e)
	return ""
}

// mergeMembership replays the events that made another visitor's membership.
func (f *Folder) mergeMembership(p *pb.Profile, m *pb.Membership, visitor string) {
	if segment, err := spelling.Code(m.Segment); err == nil {
		f.setMembership(p, visitor, segment, m.SinceMs, m.UntilMs)
		if m.UntilMs == 0 || m.UntilMs >= m.ChangedMs {
			f.setMembership(p, visitor, segment, m.ChangedMs, m.UntilMs)
		}
	}
}

// setMembership makes a membership last from atMs, or from earlier if it already holds, until untilMs.
func (f *Folder) setMembership(p *pb.Profile, visitor, segment string, atMs, untilMs int64) {
	i, found := findMembership(p, segment)
	if !found {
		if len(p.Memberships) == maxMemberships {
			return // a merge, or leaving what was never joined, with no room to note it
		}
		p.Memberships, p.Joined = slices.Insert(p.Memberships, i, &pb.Membership{Segment: segment, SinceMs: atMs, UntilMs: atMs}), true
	}
	m := p.Memberships[i]
	if atMs < m.ChangedMs {
		return
	}
	m.ChangedMs = atMs
	holds, leaving := m.UntilMs == 0 || atMs < m.UntilMs, untilMs == atMs
	switch {
	case holds && m.UntilMs == untilMs, !holds && leaving:
		return
	case !holds:
		m.SinceMs = atMs
	}
	m.UntilMs = untilMs
	f.membershipChanged(visitor, m)
}

// endMemberships announces the end of all that a profile is about to forget.
func (o *Outputs) endMemberships(p *pb.Profile, visitor string, atMs int64) {
	for _, m := range slices.Concat(p.Memberships, p.Derived) {
		if m.UntilMs == 0 || m.UntilMs > atMs || len(m.LaterMs) > 0 {
			o.membershipChanged(visitor, &pb.Membership{Segment: m.Segment, Rule: m.Rule, SinceMs: min(m.SinceMs, atMs), UntilMs: atMs, ChangedMs: atMs})
		}
	}
}

func (o *Outputs) membershipChanged(visitor string, m *pb.Membership) {
	o.Memberships = append(o.Memberships, &pb.MembershipChange{Visitor: visitor, Membership: m.CloneVT()})
}

func (f *Folder) segmentsAt(p *pb.Profile, atMs int64) (segments []string) {
	profile.Segments(p, f.catalog.Rules, atMs, func(in profile.Interval) { segments = append(segments, in.Segment) })
	slices.Sort(segments)
	return segments
}
