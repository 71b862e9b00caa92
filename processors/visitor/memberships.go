package visitor

import (
	"slices"
	"strings"
	"time"

	"github.com/adloom/adloom/topics/event"
	"github.com/adloom/adloom/topics/pb"
	"github.com/adloom/adloom/topics/profile"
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

// foldPixel lets the newest event about a segment decide, in whatever order events arrive.
func foldPixel(p *pb.Profile, e *pb.Event, out *Outputs) (invalid string) {
	dropEnded(p, e.TimeMs-keepEnded.Milliseconds())
	if !hasRoom(p, e.Join) {
		if dropEnded(p, min(e.TimeMs, e.ReceivedMs)); !hasRoom(p, e.Join) {
			return event.Limit
		}
	}
	var untilMs int64
	if e.ExpiresS > 0 {
		untilMs = e.TimeMs + e.ExpiresS*1000
	}
	for _, segment := range e.Join {
		setMembership(p, e, segment, untilMs, out)
	}
	for _, segment := range e.Leave {
		setMembership(p, e, segment, e.TimeMs, out)
	}
	out.Events = append(out.Events, e)
	return ""
}

// setMembership makes a membership last from the event, or from earlier if it already holds, until untilMs.
func setMembership(p *pb.Profile, e *pb.Event, segment string, untilMs int64, out *Outputs) {
	i, found := findMembership(p, segment)
	if !found {
		if len(p.Memberships) == maxMemberships {
			return // leaving what was never joined, with no room to note it
		}
		p.Memberships = slices.Insert(p.Memberships, i, &pb.Membership{Segment: segment, SinceMs: e.TimeMs, UntilMs: e.TimeMs})
	}
	m := p.Memberships[i]
	if e.TimeMs < m.ChangedMs {
		return
	}
	m.ChangedMs = e.TimeMs
	holds, leaving := m.UntilMs == 0 || e.TimeMs < m.UntilMs, untilMs == e.TimeMs
	switch {
	case holds && m.UntilMs == untilMs, !holds && leaving:
		return
	case !holds:
		m.SinceMs = e.TimeMs
	}
	m.UntilMs = untilMs
	out.Memberships = append(out.Memberships, &pb.MembershipChange{Visitor: e.Visitor, Membership: m.CloneVT()})
}

func segmentsAt(p *pb.Profile, atMs int64) (segments []string) {
	for _, m := range p.Memberships {
		if profile.Active(m, p.LapsesMs, atMs) {
			segments = append(segments, m.Segment)
		}
	}
	return segments
}
