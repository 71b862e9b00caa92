package e2e

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/adloom/adloom/internal/harness"
	"github.com/adloom/adloom/serving/client"
	"github.com/adloom/adloom/topics/profile"
)

func about(stack *harness.Stack, visitor, query string) (me client.Profile) {
	stack.T.Helper()
	stack.Admin(http.MethodGet, "/v1/visitors/"+url.PathEscape(visitor)+"?"+query, nil).Into(&me)
	return me
}

func pageview(visitor, path string, at time.Time) object {
	return object{"type": "pageview", "visitor": visitor, "url": "https://news.example" + path, "time": at}
}

// batchSessions cuts a visitor's events, which are in order, wherever more than 30 minutes pass.
func batchSessions(events []object) (sessions []client.Session) {
	for _, e := range events {
		at := e["time"].(time.Time)
		if len(sessions) == 0 || at.Sub(sessions[len(sessions)-1].Ended) > 30*time.Minute {
			sessions = append(sessions, client.Session{Started: at, Country: e["country"].(string)})
		}
		s := &sessions[len(sessions)-1]
		if s.Ended = at; e["type"] == "impression" {
			s.Impressions++
			continue
		}
		page, source, _ := strings.Cut(e["url"].(string), "?utm_source=")
		if s.Pageviews, s.ExitPage = s.Pageviews+1, page; s.Pageviews == 1 {
			s.EntryPage, s.UTMSource, s.Referrer = page, source, e["referrer"].(string)
		}
	}
	return sessions
}

func TestSessionsEqualABatchOracle(t *testing.T) {
	t.Parallel()
	stack, random := harness.Up(t), rand.New(rand.NewPCG(4, 4))
	gaps := []time.Duration{time.Millisecond, time.Minute, 10 * time.Minute, 29 * time.Minute, 30 * time.Minute, 30*time.Minute + time.Millisecond, 3 * time.Hour}
	var all []object
	var rows []string
	latest := map[string]client.Session{}
	for number := range 40 {
		visitor, at := fmt.Sprintf("u%02d", number), time.Now().UTC().Truncate(time.Second).AddDate(0, 0, -40)
		var events []object
		for i := range 1 + random.IntN(8*number+1) {
			at = at.Add(gaps[random.IntN(len(gaps)-number%2*2)]) // every other visitor has one long session
			e := pageview(visitor, fmt.Sprintf("/%d?utm_source=s%d", i, i), at)
			if e["referrer"] = fmt.Sprint("https://search.example/", i); random.IntN(4) == 0 {
				e = object{"type": "impression", "visitor": visitor, "time": at, "decision": fmt.Sprint(i), "ad": "a"}
			}
			e["id"], e["country"] = fmt.Sprint(i), []string{"NL", "BE"}[random.IntN(2)]
			events = append(events, e)
		}
		for _, s := range batchSessions(events) {
			latest[visitor] = s
			rows = append(rows, fmt.Sprintf("%s\t%d\t%d\t%d\t%d\t%s\t%s\t%s\t%s\t%s", visitor, s.Started.UnixMilli(), s.Ended.UnixMilli(),
				s.Pageviews, s.Impressions, s.EntryPage, s.ExitPage, s.Referrer, s.UTMSource, s.Country))
		}
		all = append(append(all, events...), events[:len(events)/3]...)
	}
	random.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	for part := range slices.Chunk(all, len(all)/4) {
		stack.Send(part...)
	}
	require.Equal(t, rows, stack.SQL(`SELECT visitor, toUnixTimestamp64Milli(started), toUnixTimestamp64Milli(ended), pageviews, impressions,
		entry_page, exit_page, referrer, utm_source, country FROM sessions ORDER BY visitor, started`))
	for visitor, want := range latest {
		require.Equal(t, &want, about(stack, visitor, "").Session, visitor)
	}
}

func TestSketchesOfPages(t *testing.T) {
	t.Parallel()
	stack := harness.Up(t)
	seen := func(visitor, folder string, from, to int) (count int) {
		for first := from; first < to; first += 500 {
			query := url.Values{}
			for page := first; page < min(to, first+500); page++ {
				query.Add("url", fmt.Sprint("https://news.example/", folder, page))
			}
			count += *about(stack, visitor, query.Encode()).SeenCount
		}
		return count
	}
	for _, pages := range []int{10, 1000, 100_000} {
		visitor, events := fmt.Sprint("reads", pages), make([]object, pages+5)
		for i := range events {
			events[i] = pageview(visitor, fmt.Sprint("/story/", min(i, pages-1)), time.Now())
		}
		stack.Send(events...)
		me, recent := about(stack, visitor, ""), min(pages, profile.RecentPages)
		wrong := seen(visitor, "other/", 0, 10_000)
		t.Logf("%d pages: counted as %d; %d of 10,000 unseen ones reported as seen", pages, me.UniquePages, wrong)
		require.EqualValues(t, pages+5, me.Pageviews)
		require.InEpsilon(t, pages, me.UniquePages, 0.03)
		require.Equal(t, recent, seen(visitor, "story/", pages-recent, pages))
		require.LessOrEqual(t, wrong, 100)
	}
}

func TestWhatAProfileCostsInRedis(t *testing.T) {
	t.Parallel()
	const expiryEntry = 48 // which MEMORY USAGE leaves out
	redis := harness.RedisServer(t)
	stack := harness.Up(t, "--redis", redis.Address)
	for _, c := range []struct {
		pages, most int
		apart       time.Duration
	}{{1, 600, 0}, {20, 1500, time.Minute}, {20, 1500, time.Hour}, {20, 1500, 15 * 24 * time.Hour}} {
		visitor := fmt.Sprintf("%024x", rand.Uint64())
		var events []object
		for i := range c.pages {
			e := pageview(visitor, fmt.Sprint("/2027/01/a-story-with-a-headline-of-the-usual-length-", i), time.Now().Add(-c.apart*time.Duration(c.pages-i)))
			e["referrer"], e["country"], e["device"] = "https://www.search.example/", "NL", "desktop"
			events = append(events, e)
		}
		if c.pages > 1 {
			events = append(events, object{"type": "pixel", "visitor": visitor, "segment": "hiking,cooking,sports-fan,subscriber,newsletter", "expires": 86400})
		}
		stack.Send(events...)
		keys := redis.Client.Keys(context.Background(), "*"+visitor).Val()
		require.Len(t, keys, 1)
		used := redis.Client.MemoryUsage(context.Background(), keys[0]).Val() + expiryEntry
		t.Logf("%d pages, %v apart: %d bytes", c.pages, c.apart, used)
		require.LessOrEqual(t, int(used), c.most)
	}
}

func TestActivityAndSessionData(t *testing.T) {
	t.Parallel()
	const visitor, path = "ann/靴 1", "/v1/visitors/ann%2F%E9%9D%B4%201"
	stack, now := harness.Up(t), time.Now().UTC()
	stack.Apply(`sites: [{id: news, origins: ["https://news.example"], kept_parameters: [p]}]`)
	require.True(t, about(stack, visitor, "").NewVisitor)
	stack.Send(pageview(visitor, "/a?p=1&email=ann#top", now.AddDate(0, 0, -100)), pageview(visitor, "/b", now.AddDate(0, 0, -3)),
		pageview(visitor, "/c", now.Add(-5*time.Minute)), pageview(visitor, "/c?utm_source=x", now.Add(-3*time.Minute)))

	me := about(stack, visitor, "from="+now.AddDate(0, 0, -200).Format(time.DateOnly)+"&to="+now.AddDate(0, 0, -2).Format(time.DateOnly))
	require.Equal(t, []any{uint64(4), uint64(3), false, true}, []any{me.Pageviews, me.UniquePages, me.NewVisitor, me.Returning})
	require.Equal(t, []int{2, 2, 2, 1}, []int{me.Activity.MinutesLastHour, me.Activity.MinutesLastDay, *me.Activity.Days, me.Activity.DaysLastYear - me.Activity.DaysLastWeek})
	require.GreaterOrEqual(t, *me.InactiveSeconds, int64(179))
	for page, want := range map[string]bool{"HTTPS://News.Example:443/a?gclid=9&p=1": true, "https://news.example/a?p=2": false, "https://news.example/B": false} {
		require.Equal(t, want, *about(stack, visitor, "url="+url.QueryEscape(page)).Seen, page)
	}

	stack.Admin(http.MethodPut, path+"/data/name", "Ann 🥾").Is(http.StatusOK)
	stack.Admin(http.MethodPut, path+"/data/theme", "dark").Is(http.StatusOK)
	stack.Admin(http.MethodDelete, path+"/data/theme", nil).Is(http.StatusOK)
	stack.Send(object{"type": "data", "visitor": visitor, "name": "basket", "value": 3, "expires": 60, "time": now.Add(-time.Hour)})
	require.Equal(t, map[string]string{"name": "Ann 🥾"}, about(stack, visitor, "").Data)
	var last *harness.Answer
	for i := range 9 {
		last = stack.Admin(http.MethodPut, path+fmt.Sprint("/data/large", i), strings.Repeat("x", 1000))
	}
	last.Refuses(http.StatusConflict, "value")
	require.Empty(t, stack.Visitor().Me("").Data)
}
