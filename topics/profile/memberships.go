package profile

import (
	"iter"

	"github.com/adloom/adloom/topics/pb"
)

// Interval is a time in a segment. UntilMs is zero if it has no end.
type Interval struct {
	Segment          string
	SinceMs, UntilMs int64
}

// Holds reports whether an instant is in the interval.
func (i Interval) Holds(atMs int64) bool {
	return i.SinceMs <= atMs && (i.UntilMs == 0 || atMs < i.UntilMs)
}

// Intervals yields a membership's intervals in order.
func Intervals(m *pb.Membership) iter.Seq[Interval] {
	return func(yield func(Interval) bool) {
		for next, later := (Interval{m.Segment, m.SinceMs, m.UntilMs}), m.LaterMs; yield(next) && len(later) >= 2; later = later[2:] {
			next.SinceMs, next.UntilMs = later[0], later[1]
		}
	}
}

// Member is a Profile or a ServingProfile.
type Member interface {
	GetLapsesMs() int64
	GetMemberships() []*pb.Membership
	GetDerived() []*pb.Membership
}

// Segments calls each for every segment that a visitor is in at an instant: first those that were joined, then those
// of rules. rules gives the revision of each segment's present rule, which alone decides who is in it.
func Segments(p Member, rules map[string]uint64, atMs int64, each func(Interval)) {
	if atMs >= p.GetLapsesMs() {
		return
	}
	for _, list := range [...][]*pb.Membership{p.GetMemberships(), p.GetDerived()} {
		for _, m := range list {
			for interval := range Intervals(m) {
				if interval.Holds(atMs) && m.Rule == rules[m.Segment] {
					each(interval)
				}
			}
		}
	}
}
