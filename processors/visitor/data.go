package visitor

import (
	"slices"
	"strings"

	"github.com/adloom/adloom/topics/event"
	"github.com/adloom/adloom/topics/pb"
	"github.com/adloom/adloom/topics/profile"
)

const maxDataBytes = 8 << 10

func datumOf(e *pb.Event) *pb.Datum {
	return &pb.Datum{Name: e.Name, Value: e.Text, UntilMs: expiry(e), ChangedMs: e.TimeMs}
}

func expiry(e *pb.Event) (untilMs int64) {
	if e.ExpiresS == 0 {
		return 0
	}
	return e.TimeMs + e.ExpiresS*1000
}

// setDatum lets the newest value of a name stand, and drops those that have ended.
func setDatum(p *pb.Profile, d *pb.Datum) (invalid string) {
	kept, size := []*pb.Datum{d}, d.SizeVT()
	for _, old := range p.Data {
		switch {
		case old.Name == d.Name && old.ChangedMs > d.ChangedMs:
			return ""
		case old.Name != d.Name && profile.Holds(old, d.ChangedMs):
			kept, size = append(kept, old), size+old.SizeVT()
		}
	}
	if size > maxDataBytes {
		return event.Limit
	}
	slices.SortFunc(kept, func(a, b *pb.Datum) int { return strings.Compare(a.Name, b.Name) })
	p.Data = kept
	return ""
}
