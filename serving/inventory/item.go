// Package inventory holds, in memory, everything that a serving node can choose from.
package inventory

import (
	"strings"
	"sync/atomic"
	"time"

	"github.com/adloom/adloom/serving/budget"
	"github.com/adloom/adloom/serving/learn"
	"github.com/adloom/adloom/topics/index"
	"github.com/adloom/adloom/topics/pb"
	"github.com/adloom/adloom/topics/spelling"
)

// Item is one version of a line item. Only its State changes.
type Item struct {
	*State
	Terms      *budget.Terms // nil if it has no goal
	Caps       []*pb.ScopedCap
	Ads        []Ad
	Labels     []string
	Price      *pb.Price
	Tier       index.Tier
	Share      int64
	ByResults  bool // its ads rotate by performance
	Paused     bool
	ID         string
	Campaign   string
	Advertiser string
	Zones      []string
	StartMs    int64
	EndMs      int64
	Timezone   *time.Location
}

// State is what a line item keeps across edits.
type State struct {
	Account *budget.Account
	Learned atomic.Pointer[Learned]
}

// Learned is what the delivery topic says of a line item, beyond what its goals need.
type Learned struct {
	Reach uint64
	Ads   []LearnedAd
}

// LearnedAd is one ad's counts. It has a model only if its line item needs one.
type LearnedAd struct {
	ID    string
	Total *pb.Counts
	Model *learn.Model
}

// Model returns what is known of an ad, or nil.
func (s *State) Model(ad string) *learn.Model {
	if learned := s.Learned.Load(); learned != nil {
		for i := range learned.Ads {
			if learned.Ads[i].ID == ad {
				return learned.Ads[i].Model
			}
		}
	}
	return nil
}

// learns reports whether anything is decided by the line item's rates.
func (it *Item) learns() bool {
	return it.Tier == index.LearnedBid || (it.ByResults && len(it.Ads) > 1)
}

// Value is what a result is worth per thousand, so that times a rate it compares with a CPM.
func (it *Item) Value() float64 { return 1000 * float64(it.Price.GetCpc()+it.Price.GetCpa()) }

func newItem(indexed *pb.IndexItem, state *State) *Item {
	source := indexed.LineItem
	it := &Item{
		State: state, ID: source.Id, Campaign: source.Campaign, Advertiser: indexed.Advertiser, Zones: index.ZonesOf(source), Tier: index.TierOf(source),
		Price: source.Price, Share: source.Share, Paused: source.Paused, ByResults: source.Rotation == "performance",
		Caps: indexed.Caps, Labels: source.Labels, StartMs: indexed.StartMs, EndMs: indexed.EndMs,
	}
	it.Timezone, _ = spelling.Timezone(indexed.Timezone)
	if source.Goal != nil || source.DailyGoal != nil {
		it.Terms = &budget.Terms{
			Goal: source.Goal, Daily: source.DailyGoal, Price: source.Price, Even: source.Pacing == "even",
			StartMs: max(indexed.StartMs, indexed.CreatedMs), EndMs: indexed.EndMs, Zone: it.Timezone, Week: indexed.Week,
		}
	}
	it.Ads = make([]Ad, len(source.Ads))
	texts := []*string{&it.ID, &it.Campaign, &it.Advertiser}
	for i, ad := range source.Ads {
		it.Ads[i] = newAd(ad)
		texts = append(texts, &it.Ads[i].ID, &it.Ads[i].Size, &it.Ads[i].Creative)
	}
	pack(texts)
	return it
}

// pack moves texts together, so that serving an ad waits for memory once rather than for each.
func pack(texts []*string) {
	parts := make([]string, len(texts))
	for i, text := range texts {
		parts[i] = *text
	}
	rest := strings.Join(parts, "")
	for _, text := range texts {
		*text, rest = rest[:len(*text)], rest[len(*text):]
	}
}

// Reasons for which a line item cannot run, whatever the request.
const (
	Paused      = "paused"
	NoAds       = "no_ads"
	NotStarted  = "not_started"
	Ended       = "ended"
	GoalReached = "goal_reached"
)

// Stopped says why the line item cannot run now, or nothing.
func (it *Item) Stopped(nowMs int64) string {
	switch {
	case it.Paused:
		return Paused
	case len(it.Ads) == 0:
		return NoAds
	case nowMs < it.StartMs:
		return NotStarted
	case it.EndMs != 0 && nowMs >= it.EndMs:
		return Ended
	case it.Terms != nil && it.Terms.Reaches(it.Terms.Goal, it.Account.Delivered().Total):
		return GoalReached
	}
	return ""
}
