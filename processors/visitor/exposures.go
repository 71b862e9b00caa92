package visitor

import (
	"slices"
	"strings"
	"time"

	"github.com/adloom/adloom/topics/event"
	"github.com/adloom/adloom/topics/pb"
	"github.com/adloom/adloom/topics/profile"
)

// The window of decisions refuses new ones when it is full. It never drops one early, which could count it twice.
const (
	maxExposures = 5000
	maxNoteBytes = 128 << 10
	trustedBit   = 1
	// No person sees or clicks more ads than this in a minute.
	plausibleImpressions, plausibleClicks = 1000, 100
)

func findExposure(p *pb.Profile, decision uint64) *pb.Exposure {
	for _, exposure := range slices.Backward(p.Exposures) {
		if exposure.Decision == decision {
			return exposure
		}
	}
	return nil
}

// tooFast reports whether a browser's event would pass the most of its type for the impressions of a minute.
func tooFast(p *pb.Profile, e *pb.Event, kind pb.EventType, most int) bool {
	if !e.Public || len(p.Exposures) < most {
		return false
	}
	for _, exposure := range slices.Backward(p.Exposures) {
		if exposure.ImpressionMs <= e.TimeMs-time.Minute.Milliseconds() {
			break
		}
		if exposure.Counted&(1<<kind) != 0 {
			most--
		}
	}
	return most <= 0
}

// openExposure starts counting the decision of an event, with the visitor's segments at that time.
func (f *Folder) openExposure(p *pb.Profile, e *pb.Event) (exposure *pb.Exposure, invalid string) {
	expireExposures(p, e.ReceivedMs)
	exposure = &pb.Exposure{
		Decision: profile.Hash(e.Decision), Counted: 1 << event.Impression,
		ImpressionMs: e.TimeMs, UntilMs: e.DecidedMs + event.DecisionWindow.Milliseconds(),
	}
	if e.DecidedMs == 0 {
		exposure.Counted, exposure.UntilMs = exposure.Counted|trustedBit, e.ReceivedMs+event.DecisionWindow.Milliseconds()
	}
	switch {
	case e.DecidedMs == 0 && slices.Contains(p.EventIds, retired(exposure)), e.DecidedMs != 0 && exposure.UntilMs <= p.ForgottenMs:
		return nil, event.Expired
	case len(p.Exposures) == maxExposures || tooFast(p, e, event.Impression, plausibleImpressions),
		!setNotes(p, exposure, e.Ad+","+e.Zone+","+e.Country+","+e.Device, strings.Join(f.segmentsAt(p, e.TimeMs), ",")):
		return nil, event.Rate
	}
	p.Exposures = append(p.Exposures, exposure)
	return exposure, ""
}

// retired is what stays of a trusted server's decision among the event ids. Adloom's own need nothing:
// their events carry the time of the decision.
func retired(exposure *pb.Exposure) uint64 { return ^exposure.Decision }

func expireExposures(p *pb.Profile, nowMs int64) {
	// Waiting until the oldest is well past its time lets many leave at once.
	const slackMs = 60 * 60 * 1000
	if len(p.Exposures) == 0 || p.Exposures[0].UntilMs+slackMs > nowMs {
		return
	}
	p.Exposures = slices.DeleteFunc(p.Exposures, func(exposure *pb.Exposure) bool {
		switch {
		case exposure.UntilMs > nowMs:
			return false
		case exposure.Counted&trustedBit != 0:
			remember(p, retired(exposure))
		default:
			p.ForgottenMs = max(p.ForgottenMs, exposure.UntilMs)
		}
		return true
	})
	rewriteNotes(p, func(audience string) string { return audience })
}

// rewriteNotes keeps only the notes that are in use, each audience through a function.
func rewriteNotes(p *pb.Profile, audience func(string) string) {
	notes := p.Notes
	p.Notes = nil
	for _, exposure := range slices.Concat(p.Exposures, p.Touches) {
		exposure.Placement, exposure.Audience = note(p, notes[exposure.Placement]), note(p, audience(notes[exposure.Audience]))
	}
}

// setNotes reports false if there is no room for them.
func setNotes(p *pb.Profile, exposure *pb.Exposure, placement, audience string) bool {
	size := len(placement) + len(audience)
	for _, kept := range p.Notes {
		if kept != placement && kept != audience {
			size += len(kept)
		}
	}
	if size <= maxNoteBytes {
		exposure.Placement, exposure.Audience = note(p, placement), note(p, audience)
	}
	return size <= maxNoteBytes
}

func note(p *pb.Profile, text string) uint32 {
	i := slices.Index(p.Notes, text)
	if i < 0 {
		i, p.Notes = len(p.Notes), append(p.Notes, text)
	}
	return uint32(i)
}

func adOf(p *pb.Profile, exposure *pb.Exposure) string {
	ad, _, _ := strings.Cut(p.Notes[exposure.Placement], ",")
	return ad
}

// describe gives an event its impression's time, segments and placement.
func describe(p *pb.Profile, exposure *pb.Exposure, e *pb.Event) {
	rest := p.Notes[exposure.Placement]
	for _, field := range [...]*string{&e.Ad, &e.Zone, &e.Country, &e.Device} {
		*field, rest, _ = strings.Cut(rest, ",")
	}
	e.ImpressionMs, e.Segments = exposure.ImpressionMs, nil
	if audience := p.Notes[exposure.Audience]; audience != "" {
		e.Segments = strings.Split(audience, ",")
	}
}
