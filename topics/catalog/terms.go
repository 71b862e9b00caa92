package catalog

import (
	"cmp"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/adloom/adloom/topics/pb"
	"github.com/adloom/adloom/topics/spelling"
)

// The priorities of line items, from the highest.
const (
	Sponsorship = "sponsorship"
	Guaranteed  = "guaranteed"
	Auction     = "auction"
	House       = "house"
)

// Timezone is the zone of a line item's campaign.
func (s *Snapshot) Timezone(item *pb.LineItem) *time.Location {
	zone, _ := spelling.Timezone(s.Campaign(item.Campaign).GetTimezone())
	return zone
}

// Paused reports whether a line item, its campaign or its advertiser is paused.
func (s *Snapshot) Paused(item *pb.LineItem) bool {
	campaign := s.Campaign(item.Campaign)
	return item.Paused || campaign.GetPaused() || s.Advertiser(campaign.GetAdvertiser()).GetPaused()
}

// Flight is a line item's start and end in Unix milliseconds. Zero means no limit.
func (s *Snapshot) Flight(item *pb.LineItem) (startMs, endMs int64) {
	return Period(item.Start, item.End, s.Timezone(item))
}

// Period reads a start and an end, either of which may be empty, as Unix milliseconds or zero.
func Period(start, end string, zone *time.Location) (startMs, endMs int64) {
	if start != "" {
		at, _, _ := spelling.Time(start, zone)
		startMs = at.UnixMilli()
	}
	if end != "" {
		at, _ := spelling.End(end, zone)
		endMs = at.UnixMilli()
	}
	return startMs, endMs
}

// Caps lists the frequency caps on a line item, its campaign and its advertiser.
func (s *Snapshot) Caps(item *pb.LineItem) (caps []*pb.ScopedCap) {
	const noEnd = 10 * 366 * 86400
	add := func(kind Kind, id string, declared []*pb.FrequencyCap) {
		for _, limit := range declared {
			caps = append(caps, &pb.ScopedCap{
				Scope: xxhash.Sum64String(string(kind) + "/" + id), Max: limit.Max, PerMs: cmp.Or(limit.Per, noEnd) * 1000,
			})
		}
	}
	campaign := s.Campaign(item.Campaign)
	add(LineItems, item.Id, item.FrequencyCaps)
	add(Campaigns, item.Campaign, campaign.GetFrequencyCaps())
	add(Advertisers, campaign.GetAdvertiser(), s.Advertiser(campaign.GetAdvertiser()).GetFrequencyCaps())
	return caps
}

// AdType is an ad's type, stated or implied by its content.
func AdType(ad *pb.Ad) string {
	switch {
	case ad.Type != "":
		return ad.Type
	case ad.Html != "":
		return "html"
	case ad.Image != "" && ad.Title == "" && ad.Text == "":
		return "image"
	}
	return "native"
}
