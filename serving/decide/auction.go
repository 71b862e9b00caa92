package decide

import (
	"cmp"
	"slices"

	"github.com/adloom/adloom/serving/inventory"
	"github.com/adloom/adloom/serving/learn"
	"github.com/adloom/adloom/topics/index"
	"github.com/adloom/adloom/topics/targeting"
)

// Of the CPC and CPA line items that match, a lane puts forward only so many, however many there are.
const (
	shortlistOverall   = 5
	shortlistBySegment = 4
	shortlistAtRandom  = 2
	shortlist          = shortlistOverall + shortlistBySegment + shortlistAtRandom
	// Further shortlists are drawn only if all of the last were below the floor.
	shortlistRounds = 3
	// A visitor in more segments than this is judged by the first of them.
	maxKeys = 64
)

// auction serves the highest expected revenue at or above the floor.
func (p *Page) auction() pick {
	fixed, learned := p.highestFixedBid(), p.highestLearnedBid()
	if learned.lane != nil && (fixed.lane == nil || learned.score > fixed.score) {
		return learned
	}
	return fixed
}

// highestFixedBid walks down the prices, which the index has sorted.
func (p *Page) highestFixedBid() pick {
	var spans [2]span
	for i := range p.lanes {
		spans[i].to, _ = p.lanes[i].Tier(index.FixedBid)
	}
	for {
		price := int64(-1)
		for i := range p.lanes {
			l := &p.lanes[i]
			_, end := l.Tier(index.FixedBid)
			first := l.candidates.Next(spans[i].to, end)
			if spans[i] = (span{first, first}); first < end {
				price = max(price, l.Price(first))
			}
		}
		if price < p.floor {
			return pick{}
		}
		for i := range p.lanes {
			l := &p.lanes[i]
			if _, end := l.Tier(index.FixedBid); spans[i].from < end && l.Price(spans[i].from) == price {
				spans[i].to = l.EndOfPrice(spans[i].from, end)
			}
		}
		if winner := p.anyOf(spans); winner.lane != nil {
			winner.score = float64(price)
			return winner
		}
	}
}

// highestLearnedBid draws a rate for each shortlisted line item, and takes the best revenue.
func (p *Page) highestLearnedBid() (best pick) {
	for range shortlistRounds {
		p.picks = p.picks[:0]
		for i := range p.lanes {
			p.shortlist(&p.lanes[i])
		}
		for _, c := range p.picks {
			item := c.item()
			if p.belowFloor(item) {
				c.drop()
				continue
			}
			c.ad, c.score = p.rotate(item)
			if c.score *= item.Value(); c.ad != nil && (best.lane == nil || c.score > best.score) {
				best = c
			}
		}
		if best.lane != nil || len(p.picks) == 0 {
			break
		}
	}
	return best
}

// shortlist adds to the picks the lane's leaders overall, its leaders in the visitor's segments, and some at random.
func (p *Page) shortlist(l *lane) {
	from, to := l.Tier(index.LearnedBid)
	if l.candidates.Count(from, to) <= shortlist {
		p.collect(l, index.LearnedBid, shortlist)
		return
	}
	first, ranking := len(p.picks), l.Ranking()
	p.setAsideLeaders(l, ranking.Overall, shortlistOverall)
	leaders := len(p.picks)
	for _, key := range p.segmentKeys() {
		p.setAsideLeaders(l, ranking.BySegment[key], 2)
	}
	slices.SortFunc(p.picks[leaders:], func(a, b pick) int { return cmp.Compare(b.score, a.score) })
	ranked := min(len(p.picks), leaders+shortlistBySegment)
	putBack(p.picks[ranked:])
	p.picks = p.picks[:ranked]
	p.collect(l, index.LearnedBid, shortlist-(ranked-first))
	putBack(p.picks[first:ranked])
}

// setAsideLeaders moves the best of the candidates to the picks, so that none is put forward twice.
func (p *Page) setAsideLeaders(l *lane, ranked []inventory.Ranked, most int) {
	for i := 0; i < len(ranked) && most > 0; i++ {
		c := pick{lane: l, entry: int(ranked[i].Entry), score: float64(ranked[i].Score)}
		if l.candidates.Has(c.entry) && p.admits(c) {
			c.drop()
			p.picks, most = append(p.picks, c), most-1
		}
	}
}

func putBack(picks []pick) {
	for _, c := range picks {
		c.lane.candidates.Add(c.entry)
	}
}

func (p *Page) segmentKeys() []learn.Key {
	if len(p.keys) == 0 {
		segments := p.Facts.Values(targeting.Segment)
		p.keys = learn.AppendKeys(p.keys, segments[:min(len(segments), maxKeys)])
	}
	return p.keys
}

func (p *Page) estimate(item *inventory.Item, ad *inventory.Ad) learn.Estimate {
	return item.Model(ad.ID).Estimate(p.segmentKeys(), p.prior.Rate(item.Price), p.NowMs)
}

// belowFloor judges an auction line item by what it is expected to earn, not by a draw.
func (p *Page) belowFloor(item *inventory.Item) bool {
	if p.floor == 0 || item.Tier != index.LearnedBid {
		return item.Tier == index.FixedBid && item.Price.GetCpm() < p.floor
	}
	for i := range item.Ads {
		if ad := &item.Ads[i]; p.fits(ad) && item.Value()*p.estimate(item, ad).Mean >= float64(p.floor) {
			return false
		}
	}
	return true
}

// rotate picks one of a line item's ads that fit. Where a rate decides anything, it returns one drawn for that ad.
func (p *Page) rotate(item *inventory.Item) (chosen *inventory.Ad, rate float64) {
	byResults := item.ByResults && len(item.Ads) > 1
	var weights int64
	for i := range item.Ads {
		switch ad := &item.Ads[i]; {
		case !p.fits(ad):
		case byResults:
			if drawn := p.estimate(item, ad).Draw(p.random); drawn >= rate {
				chosen, rate = ad, drawn
			}
		default:
			if weights += ad.Weight; weights == ad.Weight || p.random.Int64N(weights) < ad.Weight {
				chosen = ad
			}
		}
	}
	if chosen != nil && !byResults && item.Tier == index.LearnedBid {
		rate = p.estimate(item, chosen).Draw(p.random)
	}
	return chosen, rate
}
