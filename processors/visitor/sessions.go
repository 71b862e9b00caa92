package visitor

import (
	"slices"
	"sort"
	"time"

	"github.com/adloom/adloom/topics/event"
	"github.com/adloom/adloom/topics/pb"
)

const (
	sessionGapMs = int64(30 * time.Minute / time.Millisecond)
	// An event that belongs to a session which is no longer kept starts another. The warehouse joins such pieces.
	maxSessions = 32
)

// foldSession counts an event in the session that its time falls in, and joins two sessions that it bridges.
func foldSession(p *pb.Profile, e *pb.Event, out *Outputs) {
	i := sort.Search(len(p.Sessions), func(i int) bool { return e.TimeMs <= p.Sessions[i].EndedMs+sessionGapMs })
	if i == len(p.Sessions) || e.TimeMs < p.Sessions[i].StartedMs-sessionGapMs {
		// The count tells apart sessions that open in one millisecond; the time, those of a profile that began anew.
		const countBits = 20
		p.SessionsOpened++
		id := uint64(e.TimeMs)<<countBits | uint64(p.SessionsOpened)%(1<<countBits)
		p.Sessions = slices.Insert(p.Sessions, i, &pb.Session{Id: id, StartedMs: e.TimeMs, EndedMs: e.TimeMs})
	}
	session := p.Sessions[i]
	absorb(session, sessionOf(e))
	out.sessionChanged(session, e.Visitor)
	if i+1 < len(p.Sessions) && p.Sessions[i+1].StartedMs <= session.EndedMs+sessionGapMs {
		next := p.Sessions[i+1]
		absorb(session, next)
		*next = pb.Session{Id: next.Id, StartedMs: next.StartedMs, EndedMs: next.EndedMs, Merged: true}
		out.sessionChanged(next, e.Visitor)
		p.Sessions = slices.Delete(p.Sessions, i+1, i+2)
	}
	p.Sessions = p.Sessions[max(0, len(p.Sessions)-maxSessions):]
}

func sessionOf(e *pb.Event) *pb.Session {
	session := &pb.Session{StartedMs: e.TimeMs, EndedMs: e.TimeMs}
	switch e.Type {
	case event.Pageview:
		session.Pageviews = 1
	case event.Impression:
		session.Impressions = 1
	case event.Click:
		session.Clicks = 1
	case event.Conversion:
		session.Conversions = 1
	}
	return session
}

func absorb(session, other *pb.Session) {
	session.StartedMs = min(session.StartedMs, other.StartedMs)
	session.EndedMs = max(session.EndedMs, other.EndedMs)
	session.Pageviews += other.Pageviews
	session.Impressions += other.Impressions
	session.Clicks += other.Clicks
	session.Conversions += other.Conversions
}

func (o *Outputs) sessionChanged(session *pb.Session, visitor string) {
	if o.Sessions == nil {
		o.Sessions = map[*pb.Session]string{}
	}
	o.Sessions[session] = visitor
}
