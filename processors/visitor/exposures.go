package visitor

import (
	"slices"
	"strings"

	"github.com/adloom/adloom/topics/event"
	"github.com/adloom/adloom/topics/pb"
	"github.com/adloom/adloom/topics/profile"
)

// The window of decisions refuses new ones when it is full. It never drops one early, which could count it twice.
const (
	maxExposures = 5000
	maxNoteBytes = 192 << 10
	trustedBit   = 1
)

func findExposure(p *pb.Profile, decision uint64) *pb.Exposure {
	for _, exposure := range slices.Backward(p.Exposures) {
		if exposure.Decision == decision {
			return exposure
		}
	}
	return nil
}

// openExposure starts counting the decision of an event, with the visitor's segments at that time.
func openExposure(p *pb.Profile, e *pb.Event) (exposure *pb.Exposure, invalid string) {
	expireExposures(p, e.ReceivedMs)
	exposure = &pb.Exposure{
		Decision: profile.Hash(e.Decision), ImpressionMs: e.TimeMs, UntilMs: e.DecidedMs + event.DecisionWindow.Milliseconds(),
	}
	if e.DecidedMs == 0 {
		exposure.Counted, exposure.UntilMs = trustedBit, e.ReceivedMs+event.DecisionWindow.Milliseconds()
	}
	placement := strings.Join([]string{e.Ad, e.Zone, e.Country, e.Device}, ",")
	audience := strings.Join(segmentsAt(p, e.TimeMs), ",")
	switch {
	case e.DecidedMs == 0 && slices.Contains(p.EventIds, retired(exposure)), e.DecidedMs != 0 && exposure.UntilMs <= p.ForgottenMs:
		return nil, event.Expired
	case len(p.Exposures) == maxExposures || !notesHaveRoom(p, placement, audience):
		return nil, event.Rate
	}
	exposure.Placement, exposure.Audience = note(p, placement), note(p, audience)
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
	notes := p.Notes
	p.Notes = nil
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
	for _, exposure := range p.Exposures {
		exposure.Placement, exposure.Audience = note(p, notes[exposure.Placement]), note(p, notes[exposure.Audience])
	}
}

func notesHaveRoom(p *pb.Profile, placement, audience string) bool {
	size := len(placement) + len(audience)
	for _, kept := range p.Notes {
		if kept != placement && kept != audience {
			size += len(kept)
		}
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

// describe gives an event its impression's time, segments and placement. It reports false if it names another ad.
func describe(p *pb.Profile, exposure *pb.Exposure, e *pb.Event) bool {
	ad, rest, _ := strings.Cut(p.Notes[exposure.Placement], ",")
	if ad != e.Ad {
		return false
	}
	e.Zone, rest, _ = strings.Cut(rest, ",")
	e.Country, e.Device, _ = strings.Cut(rest, ",")
	e.ImpressionMs, e.Segments = exposure.ImpressionMs, nil
	if audience := p.Notes[exposure.Audience]; audience != "" {
		e.Segments = strings.Split(audience, ",")
	}
	return true
}
