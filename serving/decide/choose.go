package decide

import (
	"github.com/adloom/adloom/serving/inventory"
	"github.com/adloom/adloom/topics/index"
)

// guaranteedSample bounds how many guaranteed line items are compared for one slot.
const guaranteedSample = 16

// Holder takes a hold under a capped winner's caps, and reports whether it got one.
type Holder interface{ Hold(*inventory.Item) bool }

// Choose picks the ad for a slot and reserves it. The Choice is zero if there is none.
func (p *Page) Choose(zone *inventory.Zone, holder Holder) Choice {
	p.enter(zone)
	for i := range p.lanes {
		l := &p.lanes[i]
		if !p.Known && l.Capped != nil {
			l.candidates.RemoveAll(l.Capped)
		}
		p.narrow(l, nil)
	}
	for _, best := range [...]func(*Page) pick{(*Page).sponsorship, (*Page).guaranteed, (*Page).auction, (*Page).house} {
		for winner := best(p); winner.lane != nil; winner = best(p) {
			item := winner.item()
			if winner.ad == nil {
				winner.ad, _ = p.rotate(item)
			}
			if winner.ad != nil && p.reserve(item, holder) {
				p.shown = append(p.shown, Choice{item, winner.ad})
				return Choice{item, winner.ad}
			}
			winner.drop()
		}
	}
	return Choice{}
}

func (p *Page) reserve(item *inventory.Item, holder Holder) bool {
	if item.Terms != nil && !p.leases.Take(item.Account, item.Terms, p.NowMs) {
		return false
	}
	if len(item.Caps) == 0 || holder.Hold(item) {
		return true
	}
	if item.Terms != nil {
		item.Account.Return(p.NowMs)
	}
	return false
}

// admits drops a pick that cannot be served.
func (p *Page) admits(c pick) bool {
	if p.refusal(c.item()) != "" {
		c.drop()
		return false
	}
	return true
}

// collect adds to the picks up to most entries of a tier that can be served, from a random place on.
func (p *Page) collect(l *lane, tier index.Tier, most int) {
	from, to := l.Tier(tier)
	if from == to {
		return
	}
	start := from + p.random.IntN(to-from)
	for _, span := range [2][2]int{{start, to}, {from, start}} {
		for entry := l.candidates.Next(span[0], span[1]); entry < span[1] && most > 0; entry = l.candidates.Next(entry+1, span[1]) {
			if c := (pick{lane: l, entry: entry}); p.admits(c) {
				p.picks, most = append(p.picks, c), most-1
			}
		}
	}
}

// sponsorship gives each its share of the requests. Shares that add up to more than all of them shrink alike.
func (p *Page) sponsorship() pick {
	p.picks = p.picks[:0]
	for i := range p.lanes {
		p.collect(&p.lanes[i], index.Sponsorship, len(p.lanes[i].Items))
	}
	if len(p.picks) == 0 {
		return pick{}
	}
	var sold int64
	for _, c := range p.picks {
		sold += c.item().Share
	}
	draw := p.random.Int64N(max(sold, 100))
	for _, c := range p.picks {
		if draw -= c.item().Share; draw < 0 {
			return c
		}
	}
	return pick{}
}

// guaranteed serves the one that is furthest behind its plan.
func (p *Page) guaranteed() (best pick) {
	p.picks = p.picks[:0]
	for i := range p.lanes {
		p.collect(&p.lanes[i], index.Guaranteed, guaranteedSample)
	}
	ties := 0
	for _, c := range p.picks {
		if item := c.item(); item.Terms != nil {
			standing, _ := p.leases.Standing(item.Account, item.Terms, p.NowMs)
			c.score = standing.Urgency
		}
		if ties == 0 || c.score > best.score {
			best, ties = c, 1
		} else if c.score == best.score {
			if ties++; p.random.IntN(ties) == 0 {
				best = c
			}
		}
	}
	return best
}

func (p *Page) house() pick {
	var spans [2]span
	for i := range p.lanes {
		spans[i].from, spans[i].to = p.lanes[i].Tier(index.House)
	}
	return p.anyOf(spans)
}

// span is a range of a lane's entries.
type span struct{ from, to int }

// anyOf picks one that can be served from a range of each lane, all with the same chance.
func (p *Page) anyOf(spans [2]span) pick {
	var counts [2]int
	for i, s := range spans {
		counts[i] = p.lanes[i].candidates.Count(s.from, s.to)
	}
	for counts[0]+counts[1] > 0 {
		i, n := 0, p.random.IntN(counts[0]+counts[1])
		if n >= counts[0] {
			i, n = 1, n-counts[0]
		}
		l := &p.lanes[i]
		if c := (pick{lane: l, entry: l.candidates.Nth(spans[i].from, spans[i].to, n)}); p.admits(c) {
			return c
		}
		counts[i]--
	}
	return pick{}
}
