// Package decide chooses the ad for each slot of a page, and explains why the others lost.
package decide

import (
	"math/rand/v2"
	"slices"

	"github.com/adloom/adloom/serving/budget"
	"github.com/adloom/adloom/serving/caps"
	"github.com/adloom/adloom/serving/inventory"
	"github.com/adloom/adloom/serving/learn"
	"github.com/adloom/adloom/serving/match"
	"github.com/adloom/adloom/topics/targeting"
)

// Reasons for which a line item that can run is not served for a request. A targeting dimension's name is one too.
const (
	OtherZone      = "zone"
	BelowFloor     = "floor"
	UnknownVisitor = "unknown_visitor"
	FrequencyCap   = "frequency_cap"
	Pacing         = "pacing"
	OnPage         = "on_page"
)

// Choice is an ad of a line item.
type Choice struct {
	Item *inventory.Item
	Ad   *inventory.Ad
}

// Page is one request for one or more slots. It keeps its memory when it is used again, and is for one goroutine.
type Page struct {
	Facts   targeting.Facts
	History caps.History
	// Known says that the visitor's history could be read. Others get no capped ad.
	Known bool
	// ImagesOnly is for a slot that can show nothing else.
	ImagesOnly bool
	NowMs      int64

	prior  *learn.Prior
	leases *budget.Leases
	random *rand.Rand

	index   *inventory.Index
	shown   []Choice
	keys    []learn.Key
	floor   int64
	lanes   [2]lane // the slot's zone, and the line items that run everywhere
	scratch match.Scratch
	picks   []pick
}

// lane is a zone's entries that are still in the running.
type lane struct {
	*inventory.Zone
	candidates match.Bits
}

// pick is an entry of a lane. The zero pick is none.
type pick struct {
	lane  *lane
	entry int
	ad    *inventory.Ad // if the choice of the entry has already settled it
	score float64
}

func (c pick) item() *inventory.Item { return c.lane.Items[c.entry] }

func (c pick) drop() { c.lane.candidates.Remove(c.entry) }

// NewPage returns a page that draws from the given source of chance.
func NewPage(prior *learn.Prior, leases *budget.Leases, source rand.Source) *Page {
	return &Page{prior: prior, leases: leases, random: rand.New(source)}
}

// Reset starts a request, with no facts and an unknown visitor.
func (p *Page) Reset(index *inventory.Index, nowMs int64) {
	p.Facts.Reset()
	p.History.Reset(nil, "", 0)
	p.ImagesOnly = false
	p.index, p.NowMs, p.Known, p.shown, p.keys = index, nowMs, false, p.shown[:0], p.keys[:0]
}

// enter sets up the lanes for a slot, with every entry that can run now. A slot that names no size has its zone's.
func (p *Page) enter(zone *inventory.Zone) {
	if len(p.Facts.Values(targeting.Size)) == 0 {
		for _, size := range zone.Config.Sizes {
			p.Facts.Add(targeting.Size, size)
		}
	}
	p.floor, p.lanes[0].Zone, p.lanes[1].Zone = zone.Config.Floor, zone, p.index.Everywhere
	for i := range p.lanes {
		l := &p.lanes[i]
		l.candidates = append(l.candidates[:0], l.Running(p.NowMs)...)
	}
}

func (p *Page) narrow(l *lane, witness func(dimension string)) {
	l.Matcher.Narrow(l.candidates, &p.Facts, &p.scratch, witness)
	l.Collapse(l.candidates)
}

// refusal says why a line item whose targeting matches cannot be served to this visitor now, or nothing.
func (p *Page) refusal(item *inventory.Item) string {
	switch {
	case len(item.Caps) > 0 && !p.Known:
		return UnknownVisitor
	case !p.History.Allows(item.Caps, p.NowMs):
		return FrequencyCap
	case (len(p.shown) > 0 || p.ImagesOnly) && p.clashes(item):
		return OnPage
	case item.Terms == nil:
		return ""
	}
	switch standing, open := p.leases.Standing(item.Account, item.Terms, p.NowMs); {
	case open:
		return ""
	case standing.Reached:
		return inventory.GoalReached
	}
	return Pacing
}

// clashes reports whether a competitor is on the page, or all of the line item's ads that fit are.
func (p *Page) clashes(item *inventory.Item) bool {
	for _, shown := range p.shown {
		for _, label := range item.Labels {
			if shown.Item.Advertiser != item.Advertiser && slices.Contains(shown.Item.Labels, label) {
				return true
			}
		}
	}
	for i := range item.Ads {
		if p.fits(&item.Ads[i]) {
			return false
		}
	}
	return true
}

func (p *Page) fits(ad *inventory.Ad) bool {
	if sizes := p.Facts.Values(targeting.Size); ad.Size != "" && len(sizes) > 0 && !slices.Contains(sizes, ad.Size) || p.ImagesOnly && !ad.IsImage {
		return false
	}
	return !slices.ContainsFunc(p.shown, func(shown Choice) bool { return shown.Ad == ad })
}
