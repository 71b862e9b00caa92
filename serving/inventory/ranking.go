package inventory

import (
	"cmp"
	"slices"

	"github.com/adloom/adloom/serving/learn"
	"github.com/adloom/adloom/topics/index"
)

// leadersPerSegment bounds the list of each segment, and so the work of a request.
const leadersPerSegment = 32

// Ranking orders a zone's CPC and CPA entries by what they are hoped to earn. It is made in the
// background, so that a request samples a few promising entries rather than all that match.
type Ranking struct {
	Overall []Ranked
	// BySegment lists those that do clearly better in a segment than overall.
	BySegment map[learn.Key][]Ranked
}

// Ranked is an entry and its hoped-for revenue per thousand impressions.
type Ranked struct {
	Entry int32
	Score float32
}

var unranked = new(Ranking)

// Ranking returns the latest ranking, which may be empty, and asks for it to be kept fresh.
func (z *Zone) Ranking() *Ranking {
	if !z.wanted.Load() {
		z.wanted.Store(true)
	}
	return cmp.Or(z.ranking.Load(), unranked)
}

// Rerank renews the rankings that requests have used.
func (s *Store) Rerank(nowMs int64) {
	for _, zone := range s.Index().zones {
		if zone.wanted.Swap(false) {
			zone.rank(&s.Prior, nowMs)
		}
	}
}

func (z *Zone) rank(prior *learn.Prior, nowMs int64) {
	ranking := &Ranking{BySegment: map[learn.Key][]Ranked{}}
	from, to := z.Tier(index.LearnedBid)
	for entry := from; entry < to; entry++ {
		item := z.Items[entry]
		if entry > from && item == z.Items[entry-1] {
			continue
		}
		best := Ranked{Entry: int32(entry)}
		for _, ad := range item.Ads {
			model := item.Model(ad.ID)
			score := item.Value() * model.Estimate(nil, prior.Rate(item.Price), nowMs).Hopeful()
			best.Score = max(best.Score, float32(score))
			model.Strengths(func(segment learn.Key, factor float64) {
				ranking.BySegment[segment] = append(ranking.BySegment[segment], Ranked{int32(entry), float32(score * factor)})
			})
		}
		ranking.Overall = append(ranking.Overall, best)
	}
	bestFirst := func(a, b Ranked) int { return cmp.Compare(b.Score, a.Score) }
	slices.SortFunc(ranking.Overall, bestFirst)
	for segment, leaders := range ranking.BySegment {
		slices.SortFunc(leaders, bestFirst)
		ranking.BySegment[segment] = slices.Clone(leaders[:min(len(leaders), leadersPerSegment)])
	}
	z.ranking.Store(ranking)
}
