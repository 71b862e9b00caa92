package decide_test

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/adloom/adloom/internal/workload"
	"github.com/adloom/adloom/topics/pb"
)

var monday = time.Date(2027, 3, 22, 0, 0, 0, 0, time.UTC)

func TestExplainAndChooseEqualTheOracle(t *testing.T) {
	t.Parallel()
	reasons := map[string]bool{}
	for seed := range uint64(12) {
		market := workload.NewMarket(seed)
		document := market.VariedCatalog([]int{3, 70, 700}[seed%3], monday)
		w := newWorld(t, document, monday.AddDate(0, 0, -3), seed)
		for round := range 40 {
			if round%10 == 9 { // an index that was edited must equal one that was built whole
				fresh := market.VariedCatalog(len(document.LineItems), monday)
				document = document.CloneVT()
				copy(document.LineItems, fresh.LineItems[:2])
				document.LineItems, document.Campaigns[2].Paused = document.LineItems[:len(document.LineItems)-min(1, round%20/10)], round%20 != 9
				w.apply(document)
			}
			w.now = w.now.Add(time.Duration(market.IntN(9*60)) * time.Minute)
			request, n := market.VariedRequest(), w.nodes[0]
			objections, zone := workload.Objections(document, request, w.now), n.store.Index().Zone(request.Zone)

			request.AddTo(&n.begin(w.now).Facts)
			explanation := n.page.Explain(zone)
			require.Equal(t, len(objections), len(explanation.Eligible)+len(explanation.Rejected))
			for _, id := range explanation.Eligible {
				require.Empty(t, objections[id], "seed %d: %s", seed, id)
			}
			for _, rejection := range explanation.Rejected {
				require.Contains(t, objections[rejection.LineItem], rejection.Reason, "seed %d: %s", seed, rejection.LineItem)
				reasons[rejection.Reason] = true
			}

			best := 0
			for _, item := range document.LineItems {
				if len(objections[item.Id]) == 0 {
					best = max(best, rank(item))
				}
			}
			if choice := n.page.Choose(zone, nil); choice.Item == nil {
				require.Zero(t, best)
			} else {
				require.Empty(t, objections[choice.Item.ID])
				require.Equal(t, best, rank(w.snapshot.Ad(choice.Ad.ID).LineItem))
			}
		}
	}
	require.Equal(t, "ad_size browser city country daypart device domain ended floor kv.section kv.tier language no_ads "+
		"not_started os paused region segment size zone", strings.Join(slices.Sorted(maps.Keys(reasons)), " "))
}

func rank(item *pb.LineItem) int {
	return cmp.Or(map[string]int{"house": 1, "guaranteed": 1e9}[item.Priority], int(item.Price.Cpm))
}

func TestChoosingAllocatesNothing(t *testing.T) {
	market := workload.NewMarket(1)
	n := newWorld(t, market.VariedCatalog(2000, monday), monday, 1).nodes[0]
	for range 50 {
		request := market.VariedRequest()
		zone := n.store.Index().Zone(request.Zone)
		require.Zero(t, testing.AllocsPerRun(5, func() {
			request.AddTo(&n.begin(monday).Facts)
			n.page.Choose(zone, nil)
		}))
	}
}

func TestAnEditRebuildsOnlyItsZones(t *testing.T) {
	t.Parallel()
	document := workload.NewMarket(1).Catalog(300)
	document.LineItems[0].Zones = []string{"zone7"}
	w := newWorld(t, document, monday, 1)
	document = document.CloneVT()
	document.LineItems[0].Zones = []string{"zone9"}
	require.Equal(t, []string{"line_items/item0", "zones/zone7/0", "zones/zone7/1", "zones/zone9/0", "zones/zone9/1"},
		slices.Sorted(maps.Keys(w.apply(document))))
}
