// Package workload makes the catalogs, visitors and requests of benchmarks and property tests.
package workload

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/adloom/adloom/topics/pb"
)

const zones, countries, segments, keyValues = 200, 50, 2000, 100

var (
	devices = []string{"desktop", "mobile", "tablet", "tv"}
	systems = []string{"windows", "macos", "linux", "chromeos", "android", "ios"}
)

// Market draws from the distributions of the benchmark workload. Zones, countries and segments are Zipf.
type Market struct {
	*rand.Rand
	zone, country, segment *rand.Zipf
}

// NewMarket returns the market of a seed.
func NewMarket(seed uint64) *Market {
	r := rand.New(rand.NewPCG(seed, 0))
	zipf := func(n uint64) *rand.Zipf { return rand.NewZipf(r, 1.1, 1, n-1) }
	return &Market{r, zipf(zones), zipf(countries), zipf(segments)}
}

// Zone draws a zone's id.
func (m *Market) Zone() string { return fmt.Sprint("zone", m.zone.Uint64()) }

// Country draws a country's code.
func (m *Market) Country() string {
	n := m.country.Uint64()
	return string([]byte{'A' + byte(n/26), 'A' + byte(n%26)})
}

// Segment draws a segment's code.
func (m *Market) Segment() string { return fmt.Sprint("s", m.segment.Uint64()) }

// Segments draws a visitor's segments.
func (m *Market) Segments() []string { return m.some(0, 20, m.Segment) }

// Device draws a device class.
func (m *Market) Device() string { return devices[m.IntN(len(devices))] }

// OS draws an operating system.
func (m *Market) OS() string { return systems[m.IntN(len(systems))] }

// Section draws a value of the custom key "section".
func (m *Market) Section() string { return fmt.Sprint("v", m.IntN(keyValues)) }

func (m *Market) some(least, most int, draw func() string) (values []string) {
	for range least + m.IntN(most-least+1) {
		values = append(values, draw())
	}
	slices.Sort(values)
	return slices.Compact(values)
}

// premises is a catalog with one advertiser and one campaign, and no line items.
func premises(zoneCount int) *pb.Catalog {
	catalog := &pb.Catalog{
		Advertisers: []*pb.Advertiser{{Id: "advertiser"}}, Campaigns: []*pb.Campaign{{Id: "campaign", Advertiser: "advertiser"}},
	}
	for i := range zoneCount {
		catalog.Zones = append(catalog.Zones, &pb.Zone{Id: fmt.Sprint("zone", i)})
	}
	return catalog
}

// Catalog makes auction line items at fixed prices, each with one conjunction and one ad.
func (m *Market) Catalog(lineItems int) *pb.Catalog {
	catalog := premises(zones)
	for i := range lineItems {
		id := fmt.Sprint("item", i)
		catalog.LineItems = append(catalog.LineItems, &pb.LineItem{
			Id: id, Campaign: "campaign", Zones: m.some(1, 3, m.Zone), Price: &pb.Price{Cpm: 100_000 + 10_000*m.Int64N(1000)},
			Targeting: m.targeting(),
			Ads:       []*pb.Ad{{Id: id + "-a", Title: "An offer from " + id, Url: "https://advertiser.example/" + id}},
		})
	}
	return catalog
}

func (m *Market) targeting() *pb.Targeting {
	targeting := &pb.Targeting{Dimensions: map[string]*pb.Condition{}}
	for _, d := range []struct {
		name               string
		draw               func() string
		including, exclude float64
		mostIn, mostOut    int
	}{
		{"country", m.Country, 0.6, 0.1, 5, 3}, {"device", m.Device, 0.3, 0, 2, 0}, {"os", m.OS, 0.15, 0, 2, 0},
		{"segment", m.Segment, 0.4, 0.1, 5, 2}, {"kv.section", m.Section, 0.25, 0, 3, 0},
	} {
		if chance := m.Float64(); chance < d.including {
			targeting.Dimensions[d.name] = &pb.Condition{Include: m.some(1, d.mostIn, d.draw)}
		} else if chance < d.including+d.exclude {
			targeting.Dimensions[d.name] = &pb.Condition{Exclude: m.some(1, d.mostOut, d.draw)}
		}
	}
	return targeting
}

// WithTerms gives line items every kind of term: of each ten, two are paid by the click, one is capped,
// one has a paced goal, and one has a daypart. One in a hundred is guaranteed.
func WithTerms(catalog *pb.Catalog) *pb.Catalog {
	for i, item := range catalog.LineItems {
		switch i % 10 {
		case 0, 1:
			item.Price = &pb.Price{Cpc: item.Price.Cpm / 10}
		case 2:
			item.FrequencyCaps = []*pb.FrequencyCap{{Max: 3, Per: 86400}}
		case 3:
			item.DailyGoal, item.Pacing = &pb.Goal{Impressions: 100_000}, "even"
			if i%100 == 3 {
				item.Priority = "guaranteed"
			}
		case 4:
			item.Targeting.Dimensions["daypart"] = &pb.Condition{Include: []string{"mon-fri 08:00-20:00"}}
		}
	}
	return catalog
}
