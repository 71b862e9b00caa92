package reports

import (
	"fmt"

	"github.com/adloom/adloom/topics/spelling"
	"github.com/adloom/adloom/topics/targeting"
)

// dimension is something that rows can be grouped by. One that is not a time can also be filtered by.
type dimension struct {
	Name, Key, Shown string
	canonical        func(string) (string, error)
	// bought is true for what an advertiser buys. Every rollup has these, and an index compares within them.
	bought bool
}

func column(name string, canonical func(string) (string, error)) dimension {
	return dimension{Name: name, Key: name, Shown: "by_" + name, canonical: canonical}
}

func bought(name string) dimension {
	d := column(name, spelling.ID)
	d.bought = true
	return d
}

func anyText(text string) (string, error) { return text, nil }

var times = []dimension{
	{Name: "minute", Key: "toStartOfMinute(at, {timezone:String})", Shown: "by_minute"},
	{Name: "hour", Key: "toStartOfHour(at, {timezone:String})", Shown: "by_hour"},
	{Name: "day", Key: "toDate(at, {timezone:String})", Shown: "toString(by_day)"},
	{Name: "week", Key: "toMonday(at, {timezone:String})", Shown: "toString(by_week)"},
}

// formula is a named expression. A measure is made of sums, and a sum of one column and perhaps one type of event.
type formula struct {
	Name, Formula string
	needs         []string
}

// subject is a relation that can be grouped.
type subject struct {
	table, time    string
	dimensions     []dimension
	measures, sums []formula
}

// wilson is an end of the CTR's 95% confidence interval.
func wilson(sign string) string {
	const z = 1.959964
	return fmt.Sprintf("(n_clicks + %[2]v / 2 %[1]s %[3]v * sqrt(n_clicks * (n_impressions - n_clicks) / nullIf(n_impressions, 0) + %[2]v / 4)) / (n_impressions + %[2]v)",
		sign, z*z, z)
}

func counted(name string) formula { return formula{name, "n_" + name, []string{"n_" + name}} }

func summed(column string, types ...string) formula {
	return formula{"n_" + column, "sum(" + column + ")", append([]string{column}, types...)}
}

var clickSums = []string{"n_impressions", "n_clicks"}

var delivery = subject{
	table: "raw_counts", time: "impression_time",
	dimensions: append([]dimension{
		bought("advertiser"), bought("campaign"), bought("line_item"), bought("ad"), column("site", spelling.ID), column("zone", spelling.ID),
		column("segment", spelling.Code), column("country", targeting.Country.Canonical), column("device", targeting.Device.Canonical),
	}, times...),
	measures: []formula{
		counted("requests"), {"fill_rate", "n_filled / nullIf(n_requests, 0)", []string{"n_filled", "n_requests"}},
		counted("impressions"), counted("views"), counted("clicks"),
		{"ctr", "n_clicks / nullIf(n_impressions, 0)", clickSums},
		{"ctr_low", "abs(" + wilson("-") + ")", clickSums}, {"ctr_high", wilson("+"), clickSums},
		{"index", "100 * (n_clicks / nullIf(n_impressions, 0)) / nullIf(baseline, 0)", clickSums},
		counted("conversions"), {"value", "toDecimal128(n_value, 6) / 1000000", []string{"n_value"}},
		{"spend", "toDecimal128(n_cost, 6) / 1000000", []string{"n_cost"}},
		{"ecpm", "n_cost / 1000 / nullIf(n_impressions, 0)", []string{"n_cost", "n_impressions"}},
		counted("reach"), {"frequency", "n_known / nullIf(n_reach, 0)", []string{"n_known", "n_reach"}},
	},
	sums: []formula{
		summed("requests", "request"), summed("filled", "request"), summed("impressions", "impression"), summed("views", "view"),
		summed("clicks", "click"), summed("conversions", "conversion"), summed("value", "conversion"),
		summed("cost", "impression", "click", "conversion"),
		{"n_reach", "uniqExactIf(seer, seer != '')", []string{seer, "impression"}}, {"n_known", "countIf(seer != '')", []string{seer, "impression"}},
	},
}

// seer is the one column that no rollup has.
const seer = "if(type = 'impression', visitor, '') AS seer"

var invalid = subject{
	table: "invalid", time: "time",
	dimensions: append([]dimension{
		column("reason", spelling.Code), column("type", spelling.Code), column("zone", spelling.ID), column("ad", spelling.ID),
	}, times...),
	measures: []formula{counted("events")},
	sums:     []formula{{Name: "n_events", Formula: "count()"}},
}

var sessions = subject{
	table: "sessions", time: "started",
	dimensions: append([]dimension{
		column("country", targeting.Country.Canonical), column("device", targeting.Device.Canonical), column("entry_page", anyText),
		column("referrer", anyText), column("utm_source", anyText), column("utm_medium", anyText), column("utm_campaign", anyText),
	}, times...),
	measures: []formula{
		counted("sessions"), {"seconds", "n_ms / 1000 / n_sessions", []string{"n_ms", "n_sessions"}},
		{"pages", "n_pageviews / n_sessions", []string{"n_pageviews", "n_sessions"}},
		{"bounce_rate", "n_bounces / n_sessions", []string{"n_bounces", "n_sessions"}},
	},
	sums: []formula{
		{Name: "n_sessions", Formula: "count()"}, summed("pageviews"),
		{"n_ms", "sum(ms)", []string{"dateDiff('millisecond', started, ended) AS ms"}},
		{"n_bounces", "countIf(pageviews <= 1)", []string{"pageviews"}},
	},
}

// DeliveryWords lists the dimensions and the measures of the delivery reports.
func DeliveryWords() (dimensions, measures []string) {
	return namesOf(delivery.dimensions), namesOf(delivery.measures)
}

type named interface{ name() string }

func (d dimension) name() string { return d.Name }
func (f formula) name() string   { return f.Name }

func namesOf[T named](list []T) (names []string) {
	for _, entry := range list {
		names = append(names, entry.name())
	}
	return names
}
