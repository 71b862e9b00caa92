package catalogfile

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/adloom/adloom/topics/catalog"
	"github.com/adloom/adloom/topics/pb"
	"github.com/adloom/adloom/topics/spelling"
)

// maxSuggestions bounds the work on a file with very many wrong references.
const maxSuggestions = 50

// Check lists the faults that no single field shows: references, repeated ids, and fields that contradict.
// It passes over empty values, which decoding has either allowed or reported.
func Check(document *pb.Catalog, source *Source) spelling.Faults {
	c := &checker{source: source, known: map[catalog.Kind]map[string]catalog.Resource{}, ads: map[string]string{}}
	for _, kind := range catalog.Kinds {
		c.known[kind] = map[string]catalog.Resource{}
		for _, resource := range kind.In(document) {
			at := c.at(kind, resource)
			if c.known[kind][resource.GetId()] != nil && resource.GetId() != "" {
				at.fault("id", "is used twice")
			}
			if resource.SizeVT() > catalog.MaxResourceBytes {
				at.fault("id", "names a resource of more than %d KB", catalog.MaxResourceBytes>>10)
			}
			c.known[kind][resource.GetId()] = resource
		}
	}
	for _, zone := range document.Zones {
		c.at(catalog.Zones, zone).refer("site", catalog.Sites, zone.Site)
	}
	for _, campaign := range document.Campaigns {
		at := c.at(catalog.Campaigns, campaign)
		at.refer("advertiser", catalog.Advertisers, campaign.Advertiser)
		if _, err := url.ParseQuery(campaign.LandingParameters); err != nil {
			at.fault("landing_parameters", "must be a query string such as utm_source=news&utm_medium=banner")
		}
	}
	for _, item := range document.LineItems {
		c.at(catalog.LineItems, item).lineItem(item)
	}
	c.audiences(document)
	return c.faults
}

type checker struct {
	source *Source
	known  map[catalog.Kind]map[string]catalog.Resource
	ads    map[string]string // line item by ad
	faults spelling.Faults
}

// place is a message that is being checked.
type place struct {
	*checker
	message proto.Message
	name    func() string
}

func (c *checker) at(kind catalog.Kind, resource catalog.Resource) place {
	return place{c, resource, func() string { return fmt.Sprintf("%s[%s]", kind, resource.GetId()) }}
}

func (p place) within(message proto.Message, field, id string) place {
	return place{p.checker, message, func() string { return fmt.Sprintf("%s.%s[%s]", p.name(), field, id) }}
}

func (p place) fault(field, rule string, args ...any) {
	if len(p.faults) < maxFaults {
		p.faults = append(p.faults, spelling.Fault{
			Line: p.source.line(p.message, field), Field: p.name() + "." + field, Rule: fmt.Sprintf(rule, args...),
		})
	}
}

func (p place) refer(field string, kind catalog.Kind, id string) {
	if id == "" || p.known[kind][id] != nil {
		return
	}
	suggestion := ""
	if len(p.faults) < maxSuggestions {
		suggestion = spelling.Suggest(id, slices.Sorted(maps.Keys(p.known[kind])))
	}
	p.fault(field, "names %q, which is not in %s%s", id, kind, suggestion)
}

func (p place) lineItem(item *pb.LineItem) {
	p.refer("campaign", catalog.Campaigns, item.Campaign)
	for _, zone := range item.Zones {
		p.refer("zones", catalog.Zones, zone)
	}
	p.terms(item)
	p.flight(item)
	for _, alternative := range item.Targeting.GetAnyOf() {
		if alternative.AnyOf != nil {
			p.fault("targeting", "must not nest any_of within any_of")
		}
	}
	for _, ad := range item.Ads {
		at := p.within(ad, "ads", ad.Id)
		if owner, taken := p.ads[ad.Id]; taken && ad.Id != "" {
			at.fault("id", "is also used in line item %q", owner)
		}
		p.ads[ad.Id] = item.Id
		switch kind := catalog.AdType(ad); {
		case kind == "image" && ad.Image == "" && !at.written("image"):
			at.fault("image", "is required for an image ad")
		case kind == "html" && ad.Html == "" && !at.written("html"):
			at.fault("html", "is required for an html ad")
		}
	}
}

// written reports whether the file gave a value for a field, which decoding may have refused.
func (p place) written(field string) bool {
	if p.source == nil || p.source.nodes[p.message] == nil {
		return false
	}
	value := valueOf(p.source.nodes[p.message], field)
	return value != nil && !isNull(value) && value.Value != ""
}

func (p place) terms(item *pb.LineItem) {
	prices := 0
	for _, price := range []int64{item.Price.GetCpm(), item.Price.GetCpc(), item.Price.GetCpa()} {
		if price > 0 {
			prices++
		}
	}
	if prices > 1 {
		p.fault("price", "must have only one of cpm, cpc and cpa")
	}
	if item.Price.GetCpm()%1000 != 0 {
		p.fault("price", "must have a cpm with at most three decimals, so that an impression costs whole micro-units")
	}
	if item.Share != 0 && item.Priority != catalog.Sponsorship {
		p.fault("share", "applies only to the priority sponsorship")
	}
	for _, goal := range []struct {
		field string
		*pb.Goal
	}{{"goal", item.Goal}, {"daily_goal", item.DailyGoal}} {
		switch {
		case goal.GetSpend() > 0 && prices == 0:
			p.fault(goal.field, "limits spend, so the line item needs a price")
		case goal.Goal != nil && goal.Spend == 0 && p.within(goal.Goal, "", "").isZero("spend"):
			p.fault(goal.field, "must have a spend above 0; to stop a line item, set paused")
		}
	}
}

// isZero reports an amount that was written as zero, which would otherwise mean "no limit".
func (p place) isZero(field string) bool {
	if !p.written(field) {
		return false
	}
	amount, err := spelling.Money(valueOf(p.source.nodes[p.message], field).Value)
	return err == nil && amount == 0
}

func (p place) flight(item *pb.LineItem) {
	if item.Pacing == "even" && item.End == "" && !p.written("end") && item.DailyGoal == nil && item.Goal != nil {
		p.fault("pacing", "can be even only with an end or a daily_goal")
	}
	campaign, _ := p.known[catalog.Campaigns][item.Campaign].(*pb.Campaign)
	zone, _ := spelling.Timezone(campaign.GetTimezone())
	p.period(item.Start, item.End, zone)
}

func (p place) period(start, end string, zone *time.Location) {
	if startMs, endMs := catalog.Period(start, end, zone); end != "" && endMs <= startMs {
		p.fault("end", "must be after the start")
	}
}
