package index

import (
	"cmp"
	"slices"

	"github.com/adloom/adloom/topics/catalog"
	"github.com/adloom/adloom/topics/pb"
)

// BuildItem works out what a line item inherits, and fills in its defaults.
func BuildItem(snapshot *catalog.Snapshot, entry *catalog.Entry) *pb.IndexItem {
	source := entry.Resource.(*pb.LineItem)
	campaign := snapshot.Campaign(source.Campaign)
	advertiser := snapshot.Advertiser(campaign.GetAdvertiser())
	labels := slices.Concat(source.Labels, campaign.GetLabels(), advertiser.GetLabels())
	slices.Sort(labels)
	item := &pb.LineItem{
		Id: source.Id, Campaign: source.Campaign, Zones: source.Zones, Price: source.Price,
		Goal: ifSet(source.Goal), DailyGoal: ifSet(source.DailyGoal),
		Priority: cmp.Or(source.Priority, catalog.Auction),
		Share:    cmp.Or(source.Share, 100),
		Paused:   snapshot.Paused(source),
		Pacing:   cmp.Or(source.Pacing, choose(source.End != "", "even", "asap")),
		Rotation: cmp.Or(source.Rotation, choose(paidByResult(source), "performance", "weight")),
		Labels:   slices.Compact(labels),
	}
	for _, ad := range source.Ads {
		if !ad.Paused {
			served := ad.CloneVT()
			served.Name, served.Type, served.Weight = "", catalog.AdType(ad), cmp.Or(ad.Weight, 1)
			item.Ads = append(item.Ads, served)
		}
	}
	built := &pb.IndexItem{
		LineItem: item, Advertiser: campaign.GetAdvertiser(), Timezone: campaign.GetTimezone(),
		CreatedMs: entry.CreatedMs, Caps: snapshot.Caps(source), Week: anyWeek(source.Targeting),
	}
	built.StartMs, built.EndMs = snapshot.Flight(source)
	return built
}

func choose(condition bool, then, otherwise string) string {
	if condition {
		return then
	}
	return otherwise
}

func ifSet(goal *pb.Goal) *pb.Goal {
	if goal.SizeVT() == 0 {
		return nil
	}
	return goal
}
