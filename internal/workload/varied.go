package workload

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/adloom/adloom/topics/pb"
	"github.com/adloom/adloom/topics/targeting"
)

// Few values for each dimension, so that random line items and requests often meet.
var vocabulary = map[string][]string{
	"country": {"NL", "NO", "US"}, "region": {"NL-NH", "US-CA"}, "city": {"oslo", "são paulo"},
	"device": devices, "os": systems[:3], "browser": {"chrome", "safari", "firefox"},
	"language": {"pt", "pt-br", "nl"}, "domain": {"news.example", "sport.news.example", "blog.example"},
	"segment": {"a", "b", "c", "d", "e"}, "size": {"300x250", "728x90"},
	"kv.section": {"home", "food", "1"}, "kv.tier": {"gold", "free"},
}

var dimensionNames = slices.Sorted(maps.Keys(vocabulary))

// dayparts gives each daypart's meaning in code of its own, for the oracle.
var dayparts = map[string]func(weekday time.Weekday, minute int) bool{
	"sat-sun":             func(d time.Weekday, _ int) bool { return d == time.Saturday || d == time.Sunday },
	"mon-fri 09:00-17:30": func(d time.Weekday, m int) bool { return d >= 1 && d <= 5 && m >= 9*60 && m < 17*60+30 },
	"00:15-12:00":         func(_ time.Weekday, m int) bool { return m >= 15 && m < 12*60 },
	"sun 22:00-02:00":     func(d time.Weekday, m int) bool { return d == 0 && m >= 22*60 || d == 1 && m < 2*60 },
}

func (m *Market) oneOf(values ...string) func() string {
	return func() string { return values[m.IntN(len(values))] }
}

// VariedCatalog makes line items that use every dimension and operator, around the given time.
func (m *Market) VariedCatalog(lineItems int, now time.Time) *pb.Catalog {
	catalog := premises(3)
	catalog.Zones[1].Floor, catalog.Zones[2].Sizes = 2_000_000, []string{"300x250"}
	catalog.Campaigns = append(catalog.Campaigns,
		&pb.Campaign{Id: "nepal", Advertiser: "advertiser", Timezone: "Asia/Kathmandu"},
		&pb.Campaign{Id: "resting", Advertiser: "advertiser", Paused: true})
	for i := range lineItems {
		item := &pb.LineItem{
			Id: fmt.Sprint("item", i), Campaign: m.oneOf("campaign", "campaign", "campaign", "nepal", "nepal", "resting")(),
			Zones: m.some(0, 2, m.oneOf("zone0", "zone1", "zone2")), Paused: m.IntN(20) == 0,
			Priority: m.oneOf("", "", "", "house", "guaranteed")(), Price: &pb.Price{Cpm: 1_000_000 * (1 + m.Int64N(4))},
			Targeting: m.variedGroup(),
		}
		for range max(0, m.IntN(8)-4) {
			item.Targeting.AnyOf = append(item.Targeting.AnyOf, m.variedGroup())
		}
		if days := m.IntN(30) - 2; days <= 2 {
			item.Start = now.AddDate(0, 0, days).Format(time.DateOnly)
		} else if days <= 7 {
			item.End = now.AddDate(0, 0, days-5).Format(time.DateOnly)
		}
		for ad := range 1 + m.IntN(2) {
			item.Ads = append(item.Ads, &pb.Ad{
				Id: fmt.Sprint(item.Id, "-", ad), Title: "An ad", Size: m.oneOf("", "", "300x250", "728x90")(), Paused: m.IntN(12) == 0,
			})
		}
		catalog.LineItems = append(catalog.LineItems, item)
	}
	return catalog
}

func (m *Market) variedGroup() *pb.Targeting {
	group := &pb.Targeting{Dimensions: map[string]*pb.Condition{}}
	for _, name := range m.some(0, 2, m.oneOf(dimensionNames...)) {
		draw := m.oneOf(vocabulary[name]...)
		group.Dimensions[name] = &pb.Condition{Include: m.some(0, 3, draw), Exclude: m.some(0, m.IntN(2), draw), All: m.some(0, 2*(m.IntN(4)/3), draw)}
	}
	if m.IntN(6) == 0 {
		draw := m.oneOf(slices.Sorted(maps.Keys(dayparts))...)
		group.Dimensions[targeting.Daypart] = &pb.Condition{Include: m.some(0, 2, draw), Exclude: m.some(0, 1, draw)}
	}
	return group
}

// Request is a zone and the values of each dimension.
type Request struct {
	Zone   string
	Values map[string][]string
}

// VariedRequest draws a request for a VariedCatalog.
func (m *Market) VariedRequest() Request {
	request := Request{Zone: fmt.Sprint("zone", m.IntN(3)), Values: map[string][]string{}}
	for _, name := range dimensionNames {
		most := 1
		if name == "segment" || name == "size" || strings.HasPrefix(name, targeting.KeyPrefix) {
			most = 3
		}
		request.Values[name] = m.some(min(1, m.IntN(4)), most, m.oneOf(vocabulary[name]...))
	}
	return request
}

// AddTo adds the request's values to facts.
func (r Request) AddTo(facts *targeting.Facts) {
	for name, values := range r.Values {
		for _, value := range values {
			if dimension, known := targeting.Named(name); known {
				facts.Add(dimension, value)
			} else {
				facts.AddKey(strings.TrimPrefix(name, targeting.KeyPrefix), value)
			}
		}
	}
}
