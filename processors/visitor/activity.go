package visitor

import (
	"cmp"

	"github.com/axiomhq/hyperloglog"

	"github.com/adloom/adloom/topics/event"
	"github.com/adloom/adloom/topics/pb"
	"github.com/adloom/adloom/topics/profile"
)

func widenActivity(p *pb.Profile, firstMs, lastMs int64) *pb.Activity {
	if p.Activity == nil {
		p.Activity = new(pb.Activity)
	}
	a := p.Activity
	a.FirstMs, a.LastMs = min(cmp.Or(a.FirstMs, firstMs), firstMs), max(a.LastMs, lastMs)
	return a
}

func (f *Folder) noteActivity(p *pb.Profile, e *pb.Event) {
	a := widenActivity(p, e.TimeMs, e.TimeMs)
	a.Minutes, a.Days = profile.Minutes.Mark(a.Minutes, e.TimeMs), profile.Days.Mark(a.Days, e.TimeMs)
	if e.Type == event.Pageview {
		a.Pageviews++
		profile.See(a, e.Url)
		f.pages(a).Insert([]byte(e.Url))
	}
}

func (f *Folder) mergeActivity(p *pb.Profile, other *pb.Activity) {
	if other == nil {
		return
	}
	a := widenActivity(p, other.FirstMs, other.LastMs)
	a.Minutes, a.Days = profile.Minutes.Merge(a.Minutes, other.Minutes), profile.Days.Merge(a.Days, other.Days)
	a.Pageviews += other.Pageviews
	profile.SeeAll(a, other)
	_ = f.pages(a).Merge(profile.Pages(other)) // which fails only for a sketch that Adloom did not make
}

func (f *Folder) pages(a *pb.Activity) *hyperloglog.Sketch {
	if f.sketches[a] == nil {
		f.sketches[a] = profile.Pages(a)
	}
	return f.sketches[a]
}

// Seal must be called before profiles are stored. Until then their sketches stay decoded, which spares a busy visitor's.
func (f *Folder) Seal() {
	for a, sketch := range f.sketches {
		a.Pages, _ = sketch.MarshalBinary()
	}
	clear(f.sketches)
}
