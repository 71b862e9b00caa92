package workload

import (
	"slices"
	"strings"
	"time"

	"github.com/adloom/adloom/topics/pb"
)

// Objections tests each line item of a VariedCatalog on its own, with none of the product's code.
// It lists every reason for which each could be rejected: none for one that is eligible.
func Objections(catalog *pb.Catalog, request Request, now time.Time) map[string][]string {
	zone := catalog.Zones[slices.IndexFunc(catalog.Zones, func(z *pb.Zone) bool { return z.Id == request.Zone })]
	values := func(name string) []string {
		if name == "size" && len(request.Values[name]) == 0 {
			return zone.Sizes
		}
		return request.Values[name]
	}
	objections := map[string][]string{}
	for _, item := range catalog.LineItems {
		campaign := catalog.Campaigns[slices.IndexFunc(catalog.Campaigns, func(c *pb.Campaign) bool { return c.Id == item.Campaign })]
		location, _ := time.LoadLocation(campaign.Timezone)
		local := now.In(location)
		reasons := failedDimensions(item.Targeting, values, local)
		for reason, holds := range map[string]bool{
			"paused":      item.Paused || campaign.Paused,
			"not_started": item.Start > local.Format(time.DateOnly),
			"ended":       item.End != "" && item.End < local.Format(time.DateOnly),
			"zone":        len(item.Zones) > 0 && !slices.Contains(item.Zones, zone.Id),
			"floor":       item.Priority == "" && item.Price.Cpm < zone.Floor,
			"no_ads":      !slices.ContainsFunc(item.Ads, func(ad *pb.Ad) bool { return !ad.Paused }),
			"ad_size": !slices.ContainsFunc(item.Ads, func(ad *pb.Ad) bool {
				return !ad.Paused && (ad.Size == "" || len(values("size")) == 0 || slices.Contains(values("size"), ad.Size))
			}),
		} {
			if holds {
				reasons = append(reasons, reason)
			}
		}
		objections[item.Id] = reasons
	}
	return objections
}

func failedDimensions(group *pb.Targeting, values func(string) []string, local time.Time) (failed []string) {
	for name, condition := range group.GetDimensions() {
		has := func(wanted string) bool {
			if name == "daypart" {
				return dayparts[wanted](local.Weekday(), local.Hour()*60+local.Minute())
			}
			return slices.ContainsFunc(values(name), func(value string) bool {
				return value == wanted || name == "language" && strings.HasPrefix(value, wanted+"-") ||
					name == "domain" && strings.HasSuffix(value, "."+wanted)
			})
		}
		lacks := func(wanted string) bool { return !has(wanted) }
		if len(condition.Include) > 0 && !slices.ContainsFunc(condition.Include, has) ||
			slices.ContainsFunc(condition.Exclude, has) || slices.ContainsFunc(condition.All, lacks) {
			failed = append(failed, name)
		}
	}
	var ofAlternatives []string
	for _, alternative := range group.GetAnyOf() {
		more := failedDimensions(alternative, values, local)
		if len(more) == 0 {
			return failed
		}
		ofAlternatives = append(ofAlternatives, more...)
	}
	return append(failed, ofAlternatives...)
}
