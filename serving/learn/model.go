// Package learn estimates how often an ad is clicked, or converts, for a visitor in some segments,
// and draws from that estimate so that uncertain ads get tried (Thompson sampling).
//
// An ad's overall rate is shrunk toward the rate of all ads, and its rate in a segment toward its
// overall rate. Both are Gamma posteriors, approximated as log-normal so that they combine by addition.
package learn

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/adloom/adloom/topics/delivery"
	"github.com/adloom/adloom/topics/pb"
)

const (
	// An ad's rate in a segment starts at its overall rate, as firmly as if that had given this many results.
	strength = 1.0
	// A segment in which fewer results than this were to be expected, and none came, says nothing.
	negligible = 0.05
	// Draws take this part of a belief's variance. Plain Thompson sampling, at 1, explores more than pays.
	boldness = 0.5
)

// Key stands for a segment.
type Key uint32

// AppendKeys appends the keys under which a visitor in these segments is known.
func AppendKeys(keys []Key, segments []string) []Key {
	for _, segment := range delivery.Audience(segments) {
		keys = append(keys, keyOf(segment))
	}
	return keys
}

func keyOf(segment string) Key { return Key(xxhash.Sum64String(segment)) }

// Model is what is known of one ad. A nil Model is an ad that was never shown.
type Model struct {
	impressions, results float64
	fadedMs              int64
	cells                []cell // by key
	// unseen is the variance for a segment with no cell, and zero if the ad can keep no more cells.
	unseen float32
}

// cell is the logarithm of how many times better the ad does in a segment than overall.
type cell struct {
	key            Key
	mean, variance float32
	// weight lets the segments that matter, or that may yet, speak for a visitor who is in many.
	weight float32
}

// oddsOfMattering is how much likelier the results are if the segment has a rate of its own than if it has
// the ad's (a Bayes factor). Past certainty it grows only slowly, so that two such segments are both heard.
func oddsOfMattering(results, expected float64) float64 {
	const certain = 4
	after, _ := math.Lgamma(strength + results)
	before, _ := math.Lgamma(strength)
	logOdds := after - before + strength*math.Log(strength) - (strength+results)*math.Log(strength+expected) + expected
	return math.Exp(min(logOdds, certain)) * (1 + max(logOdds-certain, 0))
}

// NewModel summarises an ad's evidence for a line item at the given price.
func NewModel(ad *pb.AdDelivery, price *pb.Price, prior float64) *Model {
	m := &Model{impressions: ad.Overall.GetImpressions(), results: delivery.Results(ad.Overall, price), fadedMs: ad.FadedMs}
	overall := (1 + m.results) / (1/prior + m.impressions)
	for segment, seen := range ad.Segments {
		if results, expected := delivery.Results(seen, price), seen.Impressions*overall; results+expected >= negligible {
			m.cells = append(m.cells, cell{
				key:      keyOf(segment),
				mean:     float32(math.Log((strength + results) / (strength + expected))),
				variance: float32(math.Log1p(1 / (strength + results))),
				weight:   float32(oddsOfMattering(results, expected)),
			})
		}
	}
	slices.SortFunc(m.cells, func(a, b cell) int { return cmp.Compare(a.key, b.key) })
	if m.cells = slices.Clone(m.cells); len(ad.Segments) < delivery.MaxSegments*7/8 {
		m.unseen = float32(math.Log1p(1 / strength))
	}
	return m
}

// Estimate is a belief about a rate per impression.
type Estimate struct {
	Mean     float64
	variance float64 // of its logarithm
}

// Estimate is the rate for a visitor, or overall if there are no keys. prior is the rate of all ads.
func (m *Model) Estimate(keys []Key, prior float64, nowMs int64) Estimate {
	if m == nil {
		return Estimate{prior, math.Ln2}
	}
	fade := delivery.Weight(nowMs - m.fadedMs)
	results := 1 + m.results*fade
	estimate := Estimate{results / (1/prior + m.impressions*fade), math.Log1p(1 / results)}
	var weights, means, variances float32
	unseen := m.unseen
	for _, key := range keys {
		c, known := m.find(key)
		if !known {
			if unseen == 0 {
				continue
			}
			c, unseen = cell{variance: unseen, weight: 1}, 0 // all unseen segments together count as one
		}
		weights, means, variances = weights+c.weight, means+c.weight*c.mean, variances+c.weight*c.variance
	}
	if weights > 0 {
		estimate.Mean *= math.Exp(float64(means / weights))
		estimate.variance += float64(variances / weights)
	}
	estimate.Mean = min(estimate.Mean, 1)
	return estimate
}

func (m *Model) find(key Key) (cell, bool) {
	low, high := 0, len(m.cells)
	for low < high {
		if middle := (low + high) / 2; m.cells[middle].key < key {
			low = middle + 1
		} else {
			high = middle
		}
	}
	if low < len(m.cells) && m.cells[low].key == key {
		return m.cells[low], true
	}
	return cell{}, false
}

// Strengths calls each with the segments in which the ad does clearly better than overall, and by what factor.
func (m *Model) Strengths(each func(Key, float64)) {
	if m == nil {
		return
	}
	for _, c := range m.cells {
		if c.mean > 0 && c.mean*c.mean > c.variance {
			each(c.key, math.Exp(float64(c.mean)))
		}
	}
}

// Draw returns a rate at random, near the mean as far as the belief is firm.
func (e Estimate) Draw(random *rand.Rand) float64 {
	variance := boldness * e.variance
	return e.Mean * math.Exp(math.Sqrt(variance)*random.NormFloat64()-variance/2)
}

// Hopeful is the mean, raised a little for what is not yet known.
func (e Estimate) Hopeful() float64 { return e.Mean * (1 + math.Sqrt(e.variance)/2) }
