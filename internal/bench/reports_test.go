package bench

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/adloom/adloom/internal/harness"
	"github.com/adloom/adloom/processors/warehouse"
)

// The events span 14 days. There are 200 ads in 20 campaigns,
// each in 10 of 200 zones, and a visitor is in up to 3 of 200 segments.
const fillEvents = `INSERT INTO raw_ad_events (impression_time, time, type, visitor, ad, line_item, campaign, advertiser, zone, site, segments, country, device, cost, batch)
WITH intHash64(number + %[1]d) AS h, toString(h %% 200) AS n, toUInt64(bitShiftRight(h, 20) %% 2000000) AS person
SELECT toStartOfDay(now('UTC')) - 13 * 86400 + intDiv(number * 14 * 86400, %[2]d) AS at, at, '%[3]s', toString(person), 'a' || n, 'i' || n,
	'c' || toString(h %% 20), 'v' || toString(h %% 5), 'z' || toString((h %% 200 + bitShiftRight(h, 10) %% 10) %% 200), 'site',
	arraySlice(['s' || toString(person %% 20), 's' || toString(20 + person %% 61), 's' || toString(81 + person %% 119)], 1, intDiv(person, 7) %% 4),
	'C' || toString(person %% 50), ['desktop', 'mobile', 'tablet'][1 + person %% 3], %[4]d, 0
FROM numbers_mt(%[2]d) SETTINGS max_insert_threads = 2`

const fillAudiences = `INSERT INTO raw_audiences (visitor, lapses, segments, since, until, rules)
SELECT hex(intHash64(number)), now() + 86400, arrayMap(i -> 's' || toString(i * 200 + intHash64(number + i) % (10 + 20 * i)), range(1 + number % 9)) AS codes,
	arrayMap(c -> 1, codes), arrayMap(c -> 0, codes), arrayMap(c -> 0, codes) FROM numbers(2000000)`

// asOwner restarts a stack's embedded ClickHouse with an analyst who may write, which is how the rows get in.
func asOwner(b *testing.B, stack *harness.Stack) {
	path := filepath.Join(stack.Data, "clickhouse", "users.xml")
	users, err := os.ReadFile(path)
	require.NoError(b, err)
	widened := strings.NewReplacer("<profile>analyst", "<profile>default", "GRANT SELECT ON adloom.*", "GRANT ALL ON *.*").Replace(string(users))
	require.NoError(b, os.WriteFile(path, []byte(widened), 0o600))
	stack.KillChildren()
	harness.Eventually(b, "ClickHouse is back", func() bool { return stack.Visitor().Acknowledged(stack.SQLURL + "&query=SELECT+1") })
}

func BenchmarkReports(b *testing.B) {
	const impressions = 100_000_000
	harness.Patience = 20 * time.Minute
	stack := harness.Up(b)
	asOwner(b, stack)
	stack.SQL("SYSTEM STOP MERGES raw_ad_events")
	for kind, c := range map[string][2]int{"impression": {impressions, 2000}, "click": {impressions / 100, 0}} {
		stack.SQL(fmt.Sprintf(fillEvents, *seed, c[0], kind, c[1]))
	}
	for _, rollup := range warehouse.Rollups {
		stack.SQL("INSERT INTO " + rollup + " SELECT * EXCEPT month FROM " + rollup + "_source")
	}
	stack.SQL(fillAudiences)
	stack.SQL("OPTIMIZE TABLE raw_audiences FINAL")
	timed := func(path string, times int) (median time.Duration, body string) {
		took := make([]time.Duration, times)
		for i := range took {
			started := time.Now()
			body = stack.Admin(http.MethodGet, "/v1/reports/"+path, nil).Is(http.StatusOK).Body
			took[i] = time.Since(started)
		}
		slices.Sort(took)
		return took[times/2].Round(time.Millisecond), body
	}
	today := time.Now().UTC()
	period := "&from=" + today.AddDate(0, 0, -13).Format(time.DateOnly) + "&to=" + today.Format(time.DateOnly)
	for _, path := range []string{
		"delivery?by=&measures=impressions,clicks,ctr,conversions,spend,fill_rate", "delivery?by=day&measures=impressions,clicks,spend",
		"delivery?by=campaign&measures=impressions,clicks,ctr,spend", "delivery?by=zone&measures=requests,fill_rate,impressions,ecpm",
		"delivery?campaign=c3&by=day&measures=impressions,clicks,ctr", "delivery?campaign=c3&by=ad&measures=impressions,clicks,ctr,conversions,spend",
		"best-segments?campaign=c3&limit=15", "delivery?by=day&measures=impressions,clicks,spend&timezone=Asia/Kathmandu",
		"best-segments?campaign=c3&limit=15&timezone=Asia/Kathmandu", "delivery?by=zone&measures=impressions,ecpm&timezone=Asia/Kathmandu",
	} {
		rolled, answer := timed(path+period, 7)
		raw, same := timed(path+period+"&source=raw", 1)
		require.Equal(b, same, answer)
		report("%s: %v, on raw rows %v (%.0fx)", path, rolled, raw, float64(raw)/float64(rolled))
	}
	require.Equal(b, []string{"9999993"}, stack.SQL("SELECT count() FROM memberships"))
	for _, path := range []string{"segments", "segments-per-visitor", "overlap?segment=s0,s1,s200,s400", "audience?of=s0+and+not+s200"} {
		took, _ := timed(path, 3)
		report("%s, 10 million memberships: %v", path, took)
	}
}
