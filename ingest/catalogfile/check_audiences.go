package catalogfile

import (
	"slices"
	"time"

	"github.com/adloom/adloom/topics/catalog"
	"github.com/adloom/adloom/topics/pb"
)

// ruleSize is what rules add up to.
type ruleSize struct{ rules, tests, counts int64 }

func (s *ruleSize) add(tests, counts int64) {
	s.tests, s.counts = s.tests+tests, s.counts+max(counts, 1)
}

func (c *checker) audiences(document *pb.Catalog) {
	var size ruleSize
	for _, segment := range document.Segments {
		if segment.Rule == nil {
			continue
		}
		at := c.at(catalog.Segments, segment)
		at.rule(segment.Rule, &size)
		if size.rules++; size.rules > catalog.MaxRules || size.tests > catalog.MaxRuleTests || size.counts > catalog.MaxRuleCounts {
			at.fault("rule", "is past the limit of %d rules, with %d tests whose at_least adds up to %d",
				catalog.MaxRules, catalog.MaxRuleTests, catalog.MaxRuleCounts)
			break
		}
	}
	for i, notification := range document.Notifications {
		at := c.at(catalog.Notifications, notification)
		if at.period(notification.Start, notification.End, time.UTC); i == catalog.MaxNotifications {
			at.fault("id", "is past the limit of %d notifications; delete some that have ended", catalog.MaxNotifications)
		}
	}
}

func (p place) rule(rule *pb.Rule, size *ruleSize) {
	if rule.SizeVT() == 0 {
		p.fault("rule", "must have a test in each of its parts")
	}
	if test := rule.Pageviews; test != nil {
		if size.add(1, test.AtLeast); test.Key == "" && test.Values != nil {
			p.fault("rule", "has values without a key")
		}
	}
	if test := rule.Cluster; test != nil {
		pages := int64(len(test.Pages))
		if size.add(pages, pages); max(test.AtLeast, 1) > pages {
			p.fault("rule", "asks for more pages than its cluster has")
		}
	}
	for _, test := range []*pb.CampaignTest{rule.Saw, rule.Clicked, rule.Converted} {
		if test != nil {
			size.add(1, test.AtLeast)
			p.refer("rule", catalog.Campaigns, test.Campaign)
		}
	}
	if rule.Visitor != "" || rule.Inactive != 0 {
		size.add(1, 1)
	}
	for _, part := range slices.Concat(rule.And, rule.Or, []*pb.Rule{rule.Not}) {
		if part != nil {
			p.rule(part, size)
		}
	}
}
