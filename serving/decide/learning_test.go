package decide_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

var seedFlag = flag.Uint64("seed", 1, "the seed of the learner's simulation")

// tastes is each ad's true click rate in each of six segments.
type tastes map[string][6]float64

// newTastes gives each ad a base rate of 1-2%, and each segment two ads that it likes two to four times as much.
func newTastes(random *rand.Rand, ads []string) tastes {
	rates := tastes{}
	for _, ad := range ads {
		base := 0.01 + 0.01*random.Float64()
		rates[ad] = [6]float64{base, base, base, base, base, base}
	}
	for segment := range 6 {
		for _, liked := range random.Perm(len(ads))[:2] {
			row := rates[ads[liked]]
			row[segment] *= 2 + 2*random.Float64()
			rates[ads[liked]] = row
		}
	}
	return rates
}

// score is expected clicks: of the learner, of a policy that knows the rates, and of one that knows them but
// not the visitor's segments.
type score struct{ won, best, blind float64 }

// visit sends 58,000 requests a day. Each visitor is also in two segments that say nothing of their taste.
func (w *world) visit(rates tastes, requests int) (s score) {
	var best, blind [6]float64
	sum := func(row [6]float64) float64 { return row[0] + row[1] + row[2] + row[3] + row[4] + row[5] }
	for _, row := range rates {
		for segment, rate := range row {
			best[segment] = max(best[segment], rate)
		}
		if sum(row) > sum(blind) {
			blind = row
		}
	}
	for i := range requests {
		w.now = w.now.Add(1500 * time.Millisecond)
		taste := w.random.IntN(6)
		segments := []string{fmt.Sprint("age", w.random.IntN(4)), fmt.Sprint("city", w.random.IntN(8)), fmt.Sprint("taste", taste)}
		choice := w.ask("z", segments...)
		rate := rates[choice.Ad.ID][taste]
		w.show(choice, w.random.Float64() < rate, segments...)
		s = score{s.won + rate, s.best + best[taste], s.blind + blind[taste]}
		if i%200 == 0 {
			w.flush()
		}
	}
	return s
}

func TestLearner(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ lineItems, adsEach, requests int }{
		"between line items": {8, 1, 200_000}, "within a line item": {1, 8, 200_000}, "from a shortlist": {16, 1, 300_000},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var ads []string
			var text strings.Builder
			for item := range c.lineItems {
				fmt.Fprintf(&text, "\n- id: item%d\n  campaign: a\n  price: {cpc: 1}\n  ads:", item)
				for range c.adsEach {
					ads = append(ads, fmt.Sprint("ad", len(ads)))
					fmt.Fprintf(&text, "\n  - id: %s", ads[len(ads)-1])
				}
			}
			seed := *seedFlag
			random := rand.New(rand.NewPCG(seed, 3))
			rates := newTastes(random, ads)
			w := newWorld(t, parse(t, text.String()), monday, seed)
			first := w.visit(rates, c.requests)

			slices.Reverse(ads)
			rates = newTastes(random, ads)
			adapting, adapted := w.visit(rates, c.requests), w.visit(rates, c.requests/4)
			t.Logf("of the best policy's clicks: learner %.3f, blind %.3f; after a change %.3f, and then %.3f",
				first.won/first.best, first.blind/first.best, adapting.won/adapting.best, adapted.won/adapted.best)
			require.GreaterOrEqual(t, first.won/first.best, 0.9)
			require.Greater(t, first.won, 1.1*first.blind)
			require.GreaterOrEqual(t, adapted.won/adapted.best, 0.9)
		})
	}
}
