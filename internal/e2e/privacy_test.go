package e2e

import (
	"bytes"
	"context"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/adloom/adloom/internal/harness"
	"github.com/adloom/adloom/internal/workload"
)

func TestCookie(t *testing.T) {
	t.Parallel()
	stack := harness.Up(t, "--trusted-proxy", "127.0.0.1")
	for scheme, want := range map[string]string{"http": "; HttpOnly; SameSite=Lax", "https": "; HttpOnly; Secure; SameSite=None"} {
		visitor := stack.Visitor("X-Forwarded-Proto", scheme)
		require.Regexp(t, `^adloom_id=[\w-]{24}; Path=/; Max-Age=34560000`+want+`$`, visitor.Get("/v1/pixel.gif?segment=a").Header.Get("Set-Cookie"))
	}
	visitor := stack.Visitor().Join("a")
	require.NotContains(t, stack.CLI("tail", "events"), visitor.Cookie()[:20])
	require.Empty(t, stack.Visitor("Cookie", "adloom_id="+visitor.ID()).Segments(), "an id from the log is no cookie")
}

func TestEachPermissionGatesItsOwnPart(t *testing.T) {
	t.Parallel()
	stack := harness.Up(t)
	stack.Apply(shop)
	tcf := func(purposes ...int) string { return "&gdpr=1&gdpr_consent=" + workload.TCF(purposes...) }
	for name, c := range map[string]struct {
		query, gpc                     string
		cookie, builds, uses, measures bool
	}{
		"all":           {tcf(1, 3, 4, 7), "", true, true, true, true},
		"outside GDPR":  {"&gdpr=0", "", true, true, true, true},
		"no purpose 1":  {tcf(3, 4, 7), "", false, false, false, false},
		"no purpose 3":  {tcf(1, 4, 7), "", true, false, true, false},
		"no purpose 4":  {tcf(1, 3, 7), "", true, true, false, true},
		"no purpose 7":  {tcf(1, 3, 4), "", true, true, true, false},
		"unreadable":    {"&gdpr=1&gdpr_consent=${GDPR_CONSENT_1}", "", false, false, false, false},
		"GPC":           {"", "1", false, false, false, false},
		"GPP's opt-out": {"&gpp_sid=6&gpp=DBABTA~1YYN", "", false, false, false, false},
	} {
		newcomer := stack.Visitor("Sec-GPC", c.gpc)
		newcomer.Ad("sidebar" + c.query)
		require.Equal(t, c.cookie, newcomer.Cookie() != "", name)

		visitor := stack.Visitor().Join("hiking")
		visitor.Get("/v1/pixel.gif?segment=golf"+c.query, "Sec-GPC", c.gpc).Is(http.StatusOK)
		visitor.Get("/v1/pageview.gif?url=https://news.example/"+c.query, "Sec-GPC", c.gpc).Is(http.StatusOK)
		ad := visitor.Ad("sidebar"+c.query, "Sec-GPC", c.gpc)
		require.Equal(t, map[bool]string{true: "boots", false: "socks"}[c.uses], ad.LineItem, name)
		require.Equal(t, c.uses, strings.Contains(visitor.Get("/v1/me?"+c.query, "Sec-GPC", c.gpc).Body, "hiking"), name)
		visitor.Get(ad.ImpressionURL)
		visitor.Get(ad.ImpressionURL)
		stack.Sync()
		me := visitor.Me("")
		require.Equal(t, []bool{c.builds, c.builds}, []bool{len(me.Segments) == 2, me.Pageviews == 1}, name)
		require.Equal(t, []string{map[bool]string{true: "[" + visitor.ID() + "]", false: "[]"}[c.measures]},
			stack.SQL("SELECT '[' || visitor || ']' FROM impressions WHERE decision = '"+ad.Decision+"'"), name)
	}

	visitor := stack.Visitor().Join("hiking")
	former := visitor.ID()
	visitor.Do(http.MethodPost, "/v1/me/opt-out", nil).Is(http.StatusOK)
	require.Equal(t, "no_consent", visitor.Get("/v1/pixel.gif?segment=hiking").Header.Get("Adloom-Invalid"))
	require.Equal(t, []string{"opt-out", "socks"}, []string{visitor.Cookie(), visitor.Ad("sidebar").LineItem})
	require.Empty(t, about(stack, former, "").Segments)
	visitor.Do(http.MethodDelete, "/v1/me/opt-out", nil).Is(http.StatusOK)
	require.Equal(t, "boots", visitor.Join("hiking").Ad("sidebar").LineItem)
}

// mentions lists the Redis keys and ClickHouse tables that hold a text.
func mentions(stack *harness.Stack, redis *harness.Redis, text string) (places []string) {
	ctx := context.Background()
	for _, key := range redis.Client.Keys(ctx, "*").Val() {
		if strings.Contains(key+redis.Client.Get(ctx, key).Val(), text) {
			places = append(places, key)
		}
	}
	for _, table := range stack.SQL("SELECT name FROM system.tables WHERE database = 'adloom' AND engine LIKE '%MergeTree'") {
		if strings.Contains(strings.Join(stack.SQL("SELECT * FROM "+table), ""), text) {
			places = append(places, table)
		}
	}
	return places
}

func filesWith(t *testing.T, dir, text string) (paths []string) {
	require.NoError(t, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
		if content, _ := os.ReadFile(path); bytes.Contains(content, []byte(text)) {
			paths = append(paths, path)
		}
		return nil
	}))
	return paths
}

func TestExportAndErasure(t *testing.T) {
	t.Parallel()
	const account = "Zq7-account-Xw9"
	redis := harness.RedisServer(t)
	stack := harness.Up(t, "--redis", redis.Address)
	stack.Apply(strings.Replace(shop, "price: {cpm: 2.50}", "price: {cpm: 2.50}\n    frequency_caps: [{max: 9}]", 1))
	browse := func() (*harness.Visitor, harness.Ad) {
		visitor := stack.Visitor().Join("hiking")
		visitor.Get("/v1/pageview.gif?url=https://news.example/a")
		ad := visitor.See("sidebar")
		visitor.Get(ad.ImpressionURL)
		visitor.Get(ad.ClickURL)
		visitor.Get("/v1/conversion.gif?value=5&order=" + ad.Decision)
		return visitor, ad
	}
	leaver, ad := browse()
	member, _ := browse()
	stayer, _ := browse()
	gone, cookie := []string{leaver.ID(), member.ID(), account}, leaver.Cookie()
	stack.Admin(http.MethodPost, "/v1/sign-in", object{"account": account, "cookie": member.Cookie()}).Is(http.StatusOK)
	stack.Send(pageview(account, "/b", time.Now()))

	for _, export := range []*harness.Answer{leaver.Get("/v1/me/export", "Sec-GPC", "1"), stack.Admin(http.MethodGet, "/v1/visitors/"+account+"/export", nil)} {
		for _, part := range []string{`"url":"https://news.example/a"`, `"value_micros":5000000`, `"segment":"hiking"`, `"reason":"duplicate"`} {
			require.Contains(t, export.Is(http.StatusOK).Body, part)
		}
		require.NotContains(t, export.Body, stayer.ID())
	}
	totals := func() string {
		return stack.CLI("report", "ctr", "--by", "ad,segment", "--format", "csv") + stack.SQL("SELECT count(), sum(cost_micros), sum(value_micros) FROM ad_events")[0]
	}
	before, firstURL := totals(), stack.PublicURL
	require.NotEmpty(t, filesWith(t, filepath.Join(stack.Data, "clickhouse"), gone[0]))

	leaver.Do(http.MethodDelete, "/v1/me", nil).Is(http.StatusOK)
	require.Empty(t, leaver.Cookie())
	stack.Admin(http.MethodDelete, "/v1/visitors/"+account, nil).Is(http.StatusOK)
	requireErased := func() {
		t.Helper()
		stale := stack.Visitor("Cookie", "adloom_id="+cookie)
		stale.Get("/v1/pixel.gif?segment=hiking").Is(http.StatusOK)
		stale.Get(strings.TrimPrefix(ad.ImpressionURL, firstURL), "Purpose", "prefetch")
		stale.Get(strings.TrimPrefix(ad.ClickURL, firstURL)).Is(http.StatusFound)
		stack.Send(pageview(account, "/late", time.Now().Add(-time.Hour)))
		for _, id := range gone {
			require.Empty(t, mentions(stack, redis, id))
		}
		require.NotEmpty(t, mentions(stack, redis, stayer.ID()))
		require.Equal(t, before, totals())
	}
	requireErased()
	require.Equal(t, 3, strings.Count(stack.CLI("tail", "erasures"), "\n"))
	require.Contains(t, stack.CLI("tail", "profiles"), `"key":"`+account+`","value":null`)
	harness.Eventually(t, "ClickHouse has dropped its old parts", func() bool { return filesWith(t, filepath.Join(stack.Data, "clickhouse"), gone[0]) == nil })

	require.NoError(t, stack.Stop())
	require.NoError(t, os.RemoveAll(filepath.Join(stack.Data, "clickhouse")))
	require.NoError(t, redis.Client.FlushAll(context.Background()).Err())
	stack.Start()
	requireErased()
}
