package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/adloom/adloom/ingest/catalogfile"
	"github.com/adloom/adloom/internal/harness"
	"github.com/adloom/adloom/internal/workload"
)

type explanation struct {
	Eligible []string `json:"eligible"`
	Rejected []struct {
		LineItem string `json:"line_item"`
		Reason   string `json:"reason"`
	} `json:"rejected"`
}

func explain(stack *harness.Stack, question object) (reasons map[string]string) {
	var answer explanation
	stack.Admin(http.MethodPost, "/v1/explain", question).Into(&answer)
	reasons = map[string]string{}
	for _, id := range answer.Eligible {
		reasons[id] = ""
	}
	for _, rejection := range answer.Rejected {
		reasons[rejection.LineItem] = rejection.Reason
	}
	return reasons
}

func TestExplainEqualsTheOracle(t *testing.T) {
	t.Parallel()
	stack := harness.Up(t)
	for seed := range uint64(4) {
		market := workload.NewMarket(100 + seed)
		catalog := market.VariedCatalog(200, time.Now())
		stack.Apply(string(catalogfile.YAML(catalog)))
		for range 40 {
			request, kv := market.VariedRequest(), object{}
			question := object{"zone": request.Zone, "kv": kv}
			for name, values := range request.Values {
				if key, custom := strings.CutPrefix(name, "kv."); custom {
					kv[key] = values
				} else {
					question[strings.Replace(name, "segment", "segments", 1)] = values
				}
			}
			var asked time.Time
			var reasons map[string]string
			for asked.Minute() != time.Now().Minute() || reasons == nil { // a daypart may have turned
				asked, reasons = time.Now(), explain(stack, question)
			}
			require.Len(t, reasons, len(catalog.LineItems))
			for id, objections := range workload.Objections(catalog, request, asked) {
				require.True(t, slices.Contains(objections, reasons[id]) || len(objections)+len(reasons[id]) == 0, "%s: %q, not %v", id, reasons[id], objections)
			}
		}
	}
}

// twoNodes is a stack and a second serving node, on Apache Kafka and redis-server.
func twoNodes(t *testing.T, hold, catalog string) [2]*harness.Stack {
	flags := append(harness.RealServers(t, harness.RedisServer(t)), "--hold", hold)
	nodes := [2]*harness.Stack{harness.Up(t, flags...)}
	nodes[1] = harness.Node(t, append(flags, "serving", "ingest")...)
	nodes[0].Apply(catalog)
	return nodes
}

func TestCapsHoldAcrossNodes(t *testing.T) {
	t.Parallel()
	nodes := twoNodes(t, "5m", `
zones: [{id: own}, {id: shared}, {id: brief}]
advertisers: [{id: acme}, {id: zenith, frequency_caps: [{max: 5, per: 7d}]}]
campaigns: [{id: spring, advertiser: acme}, {id: few, advertiser: zenith, frequency_caps: [{max: 2}]}, {id: many, advertiser: zenith}]
line_items:
  - {id: capped, campaign: spring, zones: [own], frequency_caps: [{max: 3, per: 24h}, {max: 10, per: 7d}], ads: [{id: capped}]}
  - {id: first, campaign: few, zones: [shared], price: {cpm: 2}, ads: [{id: first}]}
  - {id: second, campaign: many, zones: [shared], price: {cpm: 1}, ads: [{id: second}]}
  - {id: brief, campaign: spring, zones: [brief], frequency_caps: [{max: 1, per: 1s}], ads: [{id: brief}]}`)
	rush := func(visitor *harness.Visitor, zone string) (served []string) {
		ads := make([]string, 64)
		concurrently(len(ads), func(i int) { ads[i] = visitor.At(nodes[i%2]).See(zone).Ad })
		return slices.DeleteFunc(ads, func(ad string) bool { return ad == "" })
	}
	var visitor *harness.Visitor
	for range 5 {
		visitor = nodes[0].Visitor()
		require.Empty(t, visitor.Ad("own").Ad, "a visitor with no cookie yet gets no capped ad")
		require.Len(t, rush(visitor, "own"), 3)
		require.ElementsMatch(t, []string{"first", "first", "second", "second", "second"}, rush(visitor, "shared"))
	}
	nodes[0].Sync()
	require.Empty(t, rush(visitor, "own"))
	require.Equal(t, "frequency_cap", explain(nodes[1], object{"zone": "own", "visitor": visitor.ID()})["capped"])
	require.Equal(t, "brief", visitor.See("brief").Ad)
	harness.Eventually(t, "the cap's period has passed", func() bool { return visitor.Ad("brief").Ad == "brief" })
}

type delivery struct {
	Status      string  `json:"status"`
	Impressions int     `json:"impressions"`
	Spend       float64 `json:"spend"`
	Reach       int     `json:"reach"`
}

func deliveryOf(stack *harness.Stack, lineItem string) (d delivery) {
	stack.Sync()
	stack.Admin(http.MethodGet, "/v1/delivery/"+lineItem, nil).Into(&d)
	return d
}

func TestGoalsHoldAcrossNodes(t *testing.T) {
	t.Parallel()
	nodes := twoNodes(t, "5m", `
zones: [{id: large}, {id: small}, {id: cpm}, {id: cpc}]
advertisers: [{id: acme}]
campaigns: [{id: spring, advertiser: acme}]
line_items:
  - {id: large, campaign: spring, zones: [large], goal: {impressions: 2000}, ads: [{id: large}]}
  - {id: small, campaign: spring, zones: [small], goal: {impressions: 10}, ads: [{id: small}]}
  - {id: cpm, campaign: spring, zones: [cpm], price: {cpm: 7}, goal: {spend: 1}, ads: [{id: cpm}]}
  - {id: cpc, campaign: spring, zones: [cpc], price: {cpc: 0.3}, goal: {spend: 10}, ads: [{id: cpc, url: "https://acme.example"}]}`)
	for _, zone := range []string{"large", "small", "cpm", "cpc"} {
		harness.Eventually(t, zone+" has reached its goal", func() bool {
			concurrently(64, func(i int) {
				visitor := nodes[i%2].Visitor()
				for ad := visitor.See(zone); ad.Ad != ""; ad = visitor.See(zone) {
					if zone == "cpc" {
						visitor.Get(ad.ClickURL).Is(http.StatusFound)
					}
				}
			})
			return deliveryOf(nodes[1], zone).Status == "goal_reached"
		})
	}
	counted := func(query string) int {
		number, err := strconv.Atoi(nodes[0].SQL(query)[0])
		require.NoError(t, err)
		t.Log(query, "=", number)
		return number
	}
	require.InDelta(t, 2000, counted("SELECT count() FROM impressions WHERE line_item = 'large'"), 20)
	require.InDelta(t, 10, counted("SELECT count() FROM impressions WHERE line_item = 'small'"), 2)
	require.Contains(t, []int{994_000, 1_000_000}, counted("SELECT sum(cost_micros) FROM impressions WHERE line_item = 'cpm'"))
	require.Equal(t, 10_000_000, counted("SELECT sum(cost_micros) FROM clicks"))
	require.InEpsilon(t, counted("SELECT uniqExact(visitor) FROM impressions WHERE line_item = 'large'"), deliveryOf(nodes[0], "large").Reach, 0.03)
}

func TestDecisionsThatAreNeverShownUseUpNothing(t *testing.T) {
	t.Parallel()
	nodes := twoNodes(t, "2s", premises+`
line_items:
  - {id: goal, campaign: spring, zones: [sidebar], goal: {impressions: 20}, ads: [{id: goal}]}
  - {id: capped, campaign: spring, zones: [top], frequency_caps: [{max: 1}], ads: [{id: capped}]}`)
	visitor := nodes[0].Visitor().Join("any")
	require.Equal(t, "capped", visitor.Ad("top").Ad)
	var unshown atomic.Int64
	harness.Eventually(t, "twice the goal was decided and not shown", func() bool {
		concurrently(8, func(i int) {
			if visitor.At(nodes[i%2]).Ad("sidebar").Ad != "" {
				unshown.Add(1)
			}
		})
		return unshown.Load() >= 40
	})
	require.Zero(t, deliveryOf(nodes[0], "goal").Impressions)
	harness.Eventually(t, "the goal is delivered all the same", func() bool {
		concurrently(8, func(i int) { visitor.At(nodes[i%2]).See("sidebar") })
		return deliveryOf(nodes[0], "goal").Status == "goal_reached"
	})
	require.InDelta(t, 20, deliveryOf(nodes[0], "goal").Impressions, 2)
	harness.Eventually(t, "the cap's hold has lapsed", func() bool { return visitor.Ad("top").Ad == "capped" })
}

func TestSeveralSlots(t *testing.T) {
	t.Parallel()
	stack := harness.Up(t)
	stack.Apply(shop)
	served := func(answer *harness.Answer) (lineItems []string) {
		var page struct {
			Ads []harness.Ad `json:"ads"`
		}
		answer.Into(&page)
		for _, ad := range page.Ads {
			lineItems = append(lineItems, ad.LineItem)
		}
		return lineItems
	}
	sidebar := object{"zone": "sidebar"}
	visitor := stack.Visitor().Join("hiking")
	slots := []object{sidebar, {"zone": "sidebar", "kv": object{"section": "Outdoors"}}, sidebar, sidebar}
	require.Equal(t, []string{"boots", "tents", "socks", ""}, served(visitor.Do(http.MethodPost, "/v1/ads", object{"slots": slots})))
	visitor.Do(http.MethodPost, "/v1/ads", object{"slots": []object{sidebar, {"zone": "nowhere"}}}).Refuses(http.StatusNotFound, "slots.1.zone")
	visitor.Do(http.MethodPost, "/v1/ads", object{"slots": slots, "visitor": "u1"}).Refuses(http.StatusBadRequest, "visitor")

	stack.Send(object{"type": "pixel", "visitor": "u1", "segment": "hiking"})
	require.Equal(t, []string{"boots"}, served(stack.Admin(http.MethodPost, "/v1/ads", object{"visitor": "u1", "slots": slots[:1]})))
	require.Equal(t, "line_item,eligible,reason\nboots,true,\nsocks,true,\ntents,false,kv.section\n",
		stack.CLI("explain", "sidebar", "kv.section=food", "--visitor", "u1", "--format", "csv"))
}

func TestClicksTeachTheAuction(t *testing.T) {
	t.Parallel()
	stack := harness.Up(t)
	stack.Apply(premises + `
line_items:
  - {id: boots, campaign: spring, price: {cpc: 1}, ads: [{id: boots}]}
  - {id: pans, campaign: spring, price: {cpc: 1}, ads: [{id: pans}]}`)
	likes := map[string]string{"hiking": "boots", "cooking": "pans"}
	var history []object
	for segment, liked := range likes {
		history = append(history, object{"type": "pixel", "visitor": segment, "segment": segment})
		for i := range 1000 {
			e := object{"type": "impression", "visitor": segment, "decision": fmt.Sprint(i), "ad": []string{"boots", "pans"}[i%2], "zone": "top"}
			if i%100 < 2 || e["ad"] == liked && i%100 < 30 {
				e["type"] = "click"
			}
			history = append(history, e)
		}
	}
	stack.Send(history...)
	for segment, liked := range likes {
		visitor := stack.Visitor().Join(segment)
		for range 20 {
			require.Equal(t, liked, visitor.Ad("top").Ad)
		}
	}
}
