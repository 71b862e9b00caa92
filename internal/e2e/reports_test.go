package e2e

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/adloom/adloom/internal/harness"
)

func rowsOf(stack *harness.Stack, report string) []object {
	stack.T.Helper()
	var answer struct {
		Rows []object `json:"rows"`
	}
	stack.Admin(http.MethodGet, "/v1/reports/"+report, nil).Into(&answer)
	return answer.Rows
}

// showing is one impression, with all that followed from it.
type showing struct {
	at                         time.Time
	values                     map[string][]string
	visitor                    string
	viewed, clicked, converted bool
}

func (s showing) in(dimension string, zone *time.Location) []string {
	local := s.at.In(zone)
	switch dimension {
	case "minute":
		return []string{local.Truncate(time.Minute).Format(time.RFC3339)}
	case "hour":
		return []string{local.Truncate(time.Minute).Add(-time.Duration(local.Minute()) * time.Minute).Format(time.RFC3339)}
	case "day":
		return []string{local.Format(time.DateOnly)}
	case "week":
		return []string{local.AddDate(0, 0, -(int(local.Weekday())+6)%7).Format(time.DateOnly)}
	}
	return s.values[dimension]
}

// groupBy puts each showing in every group that it belongs to.
func groupBy(all []showing, by []string, zone *time.Location, filters url.Values) map[string][]showing {
	groups := map[string][]showing{}
	for _, s := range all {
		wanted := func(dimension string) []string {
			return slices.DeleteFunc(slices.Clone(s.in(dimension, zone)), func(v string) bool { return filters.Has(dimension) && !slices.Contains(filters[dimension], v) })
		}
		keys := []string{""}
		for dimension := range filters {
			keys = keys[:min(len(keys), len(wanted(dimension)))]
		}
		for _, dimension := range by {
			var longer []string
			for _, key := range keys {
				for _, value := range wanted(dimension) {
					longer = append(longer, key+value+" ")
				}
			}
			keys = longer
		}
		for _, key := range keys {
			groups[key] = append(groups[key], s)
		}
	}
	return groups
}

// measure works out every measure but the index. Line item i0 costs 2 a thousand, i1 0.25 a click and i2 3 a conversion.
func measure(group []showing) map[string]float64 {
	m, visitors := map[string]float64{"views": 0, "clicks": 0, "conversions": 0, "spend": 0}, map[string]bool{}
	for _, s := range group {
		visitors[s.visitor] = true
		for name, happened := range map[string]bool{"impressions": true, "views": s.viewed, "clicks": s.clicked, "conversions": s.converted} {
			if happened {
				m[name]++
				m["spend"] += map[string]float64{"i0impressions": 0.002, "i1clicks": 0.25, "i2conversions": 3}[s.values["line_item"][0]+name]
			}
		}
	}
	const z = 1.959964
	n, p := m["impressions"], m["clicks"]/m["impressions"]
	middle, margin := (p+z*z/2/n)/(1+z*z/n), z*math.Sqrt(p*(1-p)/n+z*z/4/n/n)/(1+z*z/n)
	m["ctr"], m["ctr_low"], m["ctr_high"], m["ecpm"], m["value"] = p, middle-margin, middle+margin, 1000*m["spend"]/n, 9.5*m["conversions"]
	m["reach"], m["frequency"] = float64(len(visitors)), n/float64(len(visitors))
	return m
}

const threePrices = `
sites: [{id: s0}, {id: s1}]
zones: [{id: z0, site: s0}, {id: z1, site: s1}, {id: z2, site: s0}]
advertisers: [{id: v0}, {id: v1}]
campaigns: [{id: c0, advertiser: v0}, {id: c1, advertiser: v1}]
line_items:
  - {id: i0, campaign: c0, price: {cpm: 2}, ads: [{id: a0}, {id: a3}]}
  - {id: i1, campaign: c1, price: {cpc: 0.25}, ads: [{id: a1}]}
  - {id: i2, campaign: c0, price: {cpa: 3}, ads: [{id: a2}]}`

func randomShowings(stack *harness.Stack, random *rand.Rand, around []time.Time) (all []showing) {
	var events []object
	segments := make([][]string, 60)
	for i := range segments {
		for _, n := range random.Perm(4)[:i%4] {
			segments[i] = append(segments[i], fmt.Sprint("g", n))
			events = append(events, object{"type": "pixel", "visitor": fmt.Sprint(i), "segment": fmt.Sprint("g", n), "time": around[0].AddDate(0, 0, -10)})
		}
	}
	for i := range 2500 {
		visitor, ad, zone := random.IntN(len(segments)), random.IntN(4), random.IntN(3)
		one := func(prefix string, n int) []string { return []string{fmt.Sprint(prefix, n)} }
		s := showing{
			at: around[i%len(around)].Add(time.Duration(random.IntN(96*3600)-48*3600) * time.Second), visitor: fmt.Sprint(visitor),
			viewed: random.IntN(2) == 0, clicked: random.IntN(5) == 0, converted: random.IntN(20) == 0,
			values: map[string][]string{
				"ad": one("a", ad), "line_item": one("i", ad%3), "campaign": one("c", ad%3%2), "advertiser": one("v", ad%3%2), "zone": one("z", zone), "site": one("s", zone%2),
				"segment": segments[visitor], "country": {[]string{"NL", "NP"}[random.IntN(2)]}, "device": {[]string{"tv", "mobile"}[random.IntN(2)]},
			},
		}
		for later, happened := range []bool{true, s.viewed, s.clicked, s.converted} {
			if happened {
				events = append(events, object{
					"type": []string{"impression", "view", "click", "conversion"}[later], "visitor": s.visitor, "decision": fmt.Sprint(i), "time": s.at.Add(time.Duration(later) * 25 * time.Minute),
					"ad": s.values["ad"][0], "zone": s.values["zone"][0], "country": s.values["country"][0], "device": s.values["device"][0], "value": 9.5,
				})
			}
		}
		all = append(all, s)
	}
	for part := range slices.Chunk(events, 2000) {
		stack.Send(part...)
	}
	return all
}

func TestDeliveryReportsEqualAnOracle(t *testing.T) {
	t.Parallel()
	stack, random := harness.Up(t), rand.New(rand.NewPCG(6, 6))
	stack.Apply(threePrices)
	amsterdam, _ := time.LoadLocation("Europe/Amsterdam")
	lastChange, _ := time.Now().AddDate(0, 0, -4).In(amsterdam).ZoneBounds()
	changeBefore, _ := lastChange.Add(-time.Hour).ZoneBounds()
	all := randomShowings(stack, random, []time.Time{changeBefore, lastChange})
	dimensions := strings.Fields("ad line_item campaign advertiser zone site segment segment country device minute hour hour day day week")
	for round := range 90 {
		zone, _ := time.LoadLocation([]string{"UTC", "Europe/Amsterdam", "Asia/Kathmandu"}[round%3])
		var by []string
		for range random.IntN(4) {
			if dimension := dimensions[random.IntN(len(dimensions))]; !slices.Contains(by, dimension) {
				by = append(by, dimension)
			}
		}
		filters := []url.Values{{}, {}, {}, {"campaign": {"c0"}}, {"segment": {"g1"}}, {"segment": {"g0", "g2"}}, {"country": {"NP"}, "ad": {"a1", "a2"}}}[random.IntN(7)]
		query, from, to := maps.Clone(filters), time.Time{}, time.Now()
		if round%4 > 0 {
			from, to = all[2*random.IntN(1000)].at, all[2*random.IntN(1000)+1].at
			query["from"], query["to"] = []string{from.Format(time.RFC3339)}, []string{to.Format(time.RFC3339)}
		}
		measures := "impressions,views,clicks,ctr,ctr_low,ctr_high,conversions,value,spend,ecpm" + []string{",reach,frequency", "", ""}[random.IntN(3)]
		query["by"], query["timezone"], query["measures"] = []string{strings.Join(by, ",")}, []string{zone.String()}, []string{measures + ",index"}

		inPeriod := slices.DeleteFunc(slices.Clone(all), func(s showing) bool { return s.at.Before(from) || !s.at.Before(to) })
		groups, rows := groupBy(inPeriod, by, zone, filters), rowsOf(stack, "delivery?"+query.Encode())
		require.Len(t, rows, len(groups), query)
		bought := slices.DeleteFunc(slices.Clone(by), func(d string) bool { return !slices.Contains(dimensions[:4], d) })
		maps.DeleteFunc(filters, func(d string, _ []string) bool { return !slices.Contains(dimensions[:4], d) })
		baselines := map[string]float64{}
		for key, group := range groupBy(inPeriod, bought, zone, filters) {
			baselines[key] = measure(group)["ctr"]
		}
		for _, row := range rows {
			key := func(by []string) (text string) {
				for _, dimension := range by {
					text += row[dimension].(string) + " "
				}
				return text
			}
			want := measure(groups[key(by)])
			for name := range strings.SplitSeq(measures, ",") {
				require.InDelta(t, want[name], row[name], 1e-6, "%s of %v in %v", name, row, query)
			}
			require.InDelta(t, 100*want["ctr"]/baselines[key(bought)], row["index"], 1e-6, query)
		}
		if query.Set("source", "raw"); round%5 == 0 {
			require.Equal(t, rows, rowsOf(stack, "delivery?"+query.Encode()))
		}
	}
	top := rowsOf(stack, "best-segments?ad=a1&limit=3")
	require.Len(t, top, 3)
	require.GreaterOrEqual(t, top[0]["ctr_low"], top[1]["ctr_low"])

	for _, zone := range []string{"z0", "z0", "z0"} {
		stack.Visitor().Ad(zone)
	}
	stack.Apply("zones: [{id: z0}]")
	stack.Visitor().Ad("z0")
	stack.Sync()
	require.Equal(t, "zone,requests,fill_rate\nz0,4,0.75\n", stack.CLI("report", "delivery", "--by", "zone", "--measures", "requests,fill_rate", "--format", "csv"))
	stack.Admin(http.MethodGet, "/v1/reports/ctr?campaigns=c0", nil).Refuses(http.StatusBadRequest, "campaigns")
}

func TestAudienceReportsEqualAnOracle(t *testing.T) {
	t.Parallel()
	stack, random := harness.Up(t), rand.New(rand.NewPCG(7, 7))
	kathmandu, _ := time.LoadLocation("Asia/Kathmandu")
	now, codes := time.Now().Truncate(time.Second), []string{"a", "b", "c"}
	var events []object
	byVisitor := map[string][]object{}
	for at := now.AddDate(0, 0, -6); at.Before(now.Add(-2 * time.Hour)); at = at.Add(time.Duration(1+random.IntN(600)) * time.Second) {
		visitor := fmt.Sprint(random.IntN(1 + random.IntN(80)))
		e := pageview(visitor, "/", at)
		if e["country"] = "NP"; random.IntN(3) == 0 {
			e = object{"type": "pixel", "visitor": visitor, "time": at, []string{"segment", "segment", "remove"}[random.IntN(3)]: codes[random.IntN(3)]}
			if e["expires"] = random.IntN(3) * 100_000; now.Sub(at.Add(time.Duration(e["expires"].(int))*time.Second)).Abs() < time.Hour {
				continue // it could end while the test runs
			}
		} else {
			e["referrer"], byVisitor[visitor] = "", append(byVisitor[visitor], e)
		}
		events = append(events, e)
	}
	stack.Send(events...)
	membersAt := func(at time.Time) map[string]map[string]bool {
		members := map[string]map[string]bool{}
		for _, e := range events {
			if visitor := e["visitor"].(string); e["type"] == "pixel" && !e["time"].(time.Time).After(at) {
				if members[visitor] == nil {
					members[visitor] = map[string]bool{}
				}
				if code, joins := e["segment"].(string); joins {
					members[visitor][code] = e["expires"] == 0 || at.Sub(e["time"].(time.Time)).Seconds() < float64(e["expires"].(int))
				} else {
					members[visitor][e["remove"].(string)] = false
				}
			}
		}
		return members
	}
	count := func(at time.Time, test func(in map[string]bool) bool) (n float64) {
		for _, in := range membersAt(at) {
			if (in["a"] || in["b"] || in["c"]) && test(in) {
				n++
			}
		}
		return n
	}
	for of, test := range map[string]func(map[string]bool) bool{
		"a or b and not c": func(in map[string]bool) bool { return in["a"] || in["b"] && !in["c"] }, "NOT(a OR b)": func(in map[string]bool) bool { return !in["a"] && !in["b"] },
	} {
		require.Equal(t, []object{{"visitors": count(now, test)}}, rowsOf(stack, "audience?of="+url.QueryEscape(of)))
	}
	for _, of := range []string{"a b", "a') or (1", "(a", "and"} {
		stack.Admin(http.MethodGet, "/v1/reports/audience?of="+url.QueryEscape(of), nil).Refuses(http.StatusBadRequest, "of")
	}
	for report, c := range map[string]struct {
		rows int
		test func(row object, in map[string]bool) bool
	}{
		"segments": {3, func(row object, in map[string]bool) bool { return in[row["segment"].(string)] }},
		"overlap?segment=a,b,c": {9, func(row object, in map[string]bool) bool {
			return in[row["segment"].(string)] && in[row["other"].(string)]
		}},
		"segments-per-visitor": {3, func(row object, in map[string]bool) bool {
			return float64(len(slices.DeleteFunc(slices.Clone(codes), func(code string) bool { return !in[code] }))) == row["segments"]
		}},
		"segment-history?segment=a,b&timezone=Asia/Kathmandu&from=" + now.AddDate(0, 0, -4).In(kathmandu).Format(time.DateOnly): {10, func(row object, in map[string]bool) bool { return in[row["segment"].(string)] }},
	} {
		rows := rowsOf(stack, report)
		require.GreaterOrEqual(t, len(rows), c.rows, report)
		for _, row := range rows {
			at := now
			if day, err := time.ParseInLocation(time.DateOnly, fmt.Sprint(row["day"]), kathmandu); err == nil && day.AddDate(0, 0, 1).Before(now) {
				at = day.AddDate(0, 0, 1).Add(-time.Millisecond)
			}
			require.Equal(t, count(at, func(in map[string]bool) bool { return c.test(row, in) }), row["visitors"], "%s: %v", report, row)
		}
	}

	days := map[string][4]float64{}
	for _, views := range byVisitor {
		for _, s := range batchSessions(views) {
			day := s.Started.In(kathmandu).Format(time.DateOnly)
			sums := days[day]
			days[day] = [4]float64{sums[0] + 1, sums[1] + s.Ended.Sub(s.Started).Seconds(), sums[2] + float64(s.Pageviews), sums[3] + float64(1/s.Pageviews)}
		}
	}
	rows := rowsOf(stack, "sessions?by=day&timezone=Asia/Kathmandu")
	require.Len(t, rows, len(days))
	for _, row := range rows {
		sums := days[row["day"].(string)]
		require.InDeltaSlice(t, []float64{sums[0], sums[1] / sums[0], sums[2] / sums[0], sums[3] / sums[0]}, []any{row["sessions"], row["seconds"], row["pages"], row["bounce_rate"]}, 1e-9)
	}
}

func TestAnalystsAreReadOnly(t *testing.T) {
	t.Parallel()
	stack := harness.Up(t)
	secret := harness.File(t, "secret", "the content")
	for _, path := range []string{secret, stack.Data + "/adloom.json", "/etc/passwd", fmt.Sprint("/proc/", stack.PID, "/environ")} {
		require.Contains(t, stack.Visitor().Do(http.MethodPost, stack.SQLURL, "SELECT file('"+path+"')").Body, "Permission denied")
	}
	require.NotContains(t, stack.SQL("SELECT file('/proc/self/environ')")[0], stack.AdminToken)
	for _, query := range []string{
		"INSERT INTO raw_pixels (visitor) VALUES ('x')", "DROP VIEW clicks", "CREATE TABLE t (x Int8) ENGINE = Memory", "SYSTEM SHUTDOWN",
		"SELECT * FROM file('users.xml', 'LineAsString')", "SELECT * FROM url('" + stack.AdminURL + "/healthz', 'LineAsString')",
		"SELECT 1 SETTINGS max_execution_time = 0", "SELECT 1 SETTINGS max_memory_usage = 0", "SELECT 1 SETTINGS readonly = 0",
		"SELECT 1 FORMAT Template SETTINGS format_template_row = '" + secret + "'", "SELECT * FROM filesystem('" + stack.Data + "')",
	} {
		require.Regexp(t, "ACCESS_DENIED|READONLY|SETTING_CONSTRAINT_VIOLATION", stack.Visitor().Do(http.MethodPost, stack.SQLURL, query).Body, query)
	}
	anonymous, _, _ := strings.Cut(stack.SQLURL, "?")
	require.NotEqual(t, http.StatusOK, stack.Visitor().Do(http.MethodPost, anonymous, "SELECT 1").Status)
	require.Empty(t, stack.SQL("SELECT table, name FROM system.columns WHERE database = 'adloom' AND NOT match(table, '^(raw|rollup)_') AND comment = ''"))
}
