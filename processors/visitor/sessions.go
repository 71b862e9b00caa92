package visitor

import (
	"cmp"
	"slices"
	"sort"

	"github.com/adloom/adloom/topics/event"
	"github.com/adloom/adloom/topics/pb"
	"github.com/adloom/adloom/topics/profile"
)

// Earlier sessions are kept only for late events, so a visitor who has had none lately keeps few.
// An event that belongs to one which is no longer kept starts another, and the warehouse joins the pieces.
const (
	maxSessions       = 64
	usualSessionBytes = 600
	mostSessionBytes  = 24 << 10
)

// addToSessions counts a piece in the session that its time falls in, and joins the sessions that it bridges.
func (f *Folder) addToSessions(p *pb.Profile, piece *pb.Session, e *pb.Event) {
	if piece.StartedMs < profile.LatestSession(p).GetStartedMs() {
		p.LateMs = e.ReceivedMs
	}
	i := sort.Search(len(p.Sessions), func(i int) bool { return piece.StartedMs <= p.Sessions[i].EndedMs+profile.SessionGapMs })
	opens := i == len(p.Sessions) || piece.EndedMs < p.Sessions[i].StartedMs-profile.SessionGapMs
	if opens {
		// The count tells apart sessions that open in one millisecond; the time, those of a profile that began anew.
		const countBits = 20
		p.SessionsOpened++
		id := uint64(piece.StartedMs)<<countBits | uint64(p.SessionsOpened)%(1<<countBits)
		p.Sessions = slices.Insert(p.Sessions, i, &pb.Session{Id: id, StartedMs: piece.StartedMs})
	}
	session := p.Sessions[i]
	absorb(session, piece)
	f.sessionChanged(session, e.Visitor)
	for i+1 < len(p.Sessions) && p.Sessions[i+1].StartedMs <= session.EndedMs+profile.SessionGapMs {
		absorb(session, p.Sessions[i+1])
		f.retire(p.Sessions[i+1], e.Visitor)
		p.Sessions = slices.Delete(p.Sessions, i+1, i+2)
	}
	if opens || i < len(p.Sessions)-1 {
		trimSessions(p, e.ReceivedMs)
	}
}

func trimSessions(p *pb.Profile, nowMs int64) {
	room := usualSessionBytes
	if nowMs < p.LateMs+event.DecisionWindow.Milliseconds() {
		room = mostSessionBytes
	}
	first := len(p.Sessions) - 1
	for ; first > 0 && len(p.Sessions)-first < maxSessions; first-- {
		if room -= p.Sessions[first-1].SizeVT(); room < 0 {
			break
		}
	}
	p.Sessions = slices.Delete(p.Sessions, 0, first)
}

func sessionOf(e *pb.Event) *pb.Session {
	session := &pb.Session{StartedMs: e.TimeMs, EndedMs: e.TimeMs, Country: e.Country, Device: e.Device}
	switch e.Type {
	case event.Pageview:
		session.Pageviews, session.Entry = 1, &pb.Page{TimeMs: e.TimeMs, Url: e.Url, Referrer: e.Referrer, Utm: e.Utm}
	case event.Impression:
		session.Impressions = 1
	case event.Click:
		session.Clicks = 1
	case event.Conversion:
		session.Conversions = 1
	}
	return session
}

// absorb gives the same result in any order, so ties of time are broken by value.
func absorb(session, other *pb.Session) {
	if cmp.Or(cmp.Compare(session.StartedMs, other.StartedMs), cmp.Compare(other.Country, session.Country), cmp.Compare(other.Device, session.Device)) > 0 {
		session.StartedMs, session.Country, session.Device = other.StartedMs, other.Country, other.Device
	}
	session.EndedMs = max(session.EndedMs, other.EndedMs)
	session.Pageviews += other.Pageviews
	session.Impressions += other.Impressions
	session.Clicks += other.Clicks
	session.Conversions += other.Conversions
	switch {
	case session.Entry == nil:
		session.Entry, session.Exit = other.Entry, other.Exit
	case other.Entry != nil:
		byTime := func(a, b *pb.Page) int { return cmp.Or(cmp.Compare(a.TimeMs, b.TimeMs), cmp.Compare(a.Url, b.Url)) }
		exit := slices.MaxFunc([]*pb.Page{cmp.Or(session.Exit, session.Entry), cmp.Or(other.Exit, other.Entry)}, byTime)
		session.Entry, session.Exit = slices.MinFunc([]*pb.Page{session.Entry, other.Entry}, byTime), &pb.Page{TimeMs: exit.TimeMs, Url: exit.Url}
	}
}

// retire empties a session whose counts another now holds.
func (o *Outputs) retire(session *pb.Session, visitor string) {
	*session = pb.Session{Id: session.Id, StartedMs: session.StartedMs, EndedMs: session.EndedMs, Merged: true}
	o.sessionChanged(session, visitor)
}

func (o *Outputs) sessionChanged(session *pb.Session, visitor string) {
	if o.Sessions == nil {
		o.Sessions = map[*pb.Session]string{}
	}
	o.Sessions[session] = visitor
}
