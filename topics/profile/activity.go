package profile

import (
	"math/big"
	"math/bits"
	"time"

	"github.com/axiomhq/hyperloglog"

	"github.com/adloom/adloom/topics/pb"
)

// SessionGapMs is the idle time after which a session has ended.
const SessionGapMs = int64(30 * time.Minute / time.Millisecond)

// Scale is a kind of calendar: its unit, and how many of them it keeps.
type Scale struct{ unitMs, kept int64 }

// The calendars of an Activity.
var (
	Minutes = Scale{time.Minute.Milliseconds(), 24 * 60}
	Days    = Scale{24 * time.Hour.Milliseconds(), 366}
)

var onlyLatest = []byte{1}

// Mark returns the calendar with an instant in it.
func (s Scale) Mark(c *pb.Calendar, atMs int64) *pb.Calendar {
	if c.GetLatest() == atMs/s.unitMs {
		return c
	}
	return s.Merge(c, &pb.Calendar{Latest: atMs / s.unitMs, Bits: onlyLatest})
}

// Merge returns a calendar with the marks of two.
func (s Scale) Merge(one, other *pb.Calendar) *pb.Calendar {
	latest := max(one.GetLatest(), other.GetLatest())
	var marks, part big.Int
	for _, c := range [...]*pb.Calendar{one, other} {
		if age := uint64(latest - c.GetLatest()); age < uint64(s.kept) {
			marks.Or(&marks, part.Lsh(part.SetBytes(c.GetBits()), uint(age)))
		}
	}
	if int64(marks.BitLen()) > s.kept {
		marks.Xor(&marks, part.Lsh(part.Rsh(&marks, uint(s.kept)), uint(s.kept)))
	}
	return &pb.Calendar{Latest: latest, Bits: marks.Bytes()}
}

// Count is the number of marked units from the one of fromMs to the one of toMs.
func (s Scale) Count(c *pb.Calendar, fromMs, toMs int64) int {
	marks := new(big.Int).SetBytes(c.GetBits())
	upTo := func(unit int64) (count int) {
		for _, word := range new(big.Int).Rsh(marks, uint(min(max(c.GetLatest()-unit, 0), s.kept))).Bits() {
			count += bits.OnesCount(uint(word))
		}
		return count
	}
	return max(0, upTo(toMs/s.unitMs)-upTo(fromMs/s.unitMs-1))
}

// CountLast is Count for the last n units, the present one among them.
func (s Scale) CountLast(c *pb.Calendar, n, nowMs int64) int {
	return s.Count(c, nowMs-(n-1)*s.unitMs, nowMs)
}

// Pages decodes the sketch of a visitor's pages.
func Pages(a *pb.Activity) *hyperloglog.Sketch {
	sketch := new(hyperloglog.Sketch)
	if len(a.GetPages()) == 0 || sketch.UnmarshalBinary(a.Pages) != nil {
		return hyperloglog.New14()
	}
	return sketch
}

// LatestSession is the visitor's latest session, which may have ended, or nil.
func LatestSession(p *pb.Profile) *pb.Session {
	if len(p.Sessions) == 0 {
		return nil
	}
	return p.Sessions[len(p.Sessions)-1]
}

// Returned reports whether the visitor has begun a second session.
func Returned(p *pb.Profile) bool { return LatestSession(p).GetStartedMs() > p.Activity.GetFirstMs() }

// Holds reports whether a value of session data is set at an instant.
func Holds(d *pb.Datum, atMs int64) bool {
	return d.Value != "" && (d.UntilMs == 0 || atMs < d.UntilMs)
}
