package e2e

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/adloom/adloom/internal/harness"
	"github.com/adloom/adloom/topics"
	"github.com/adloom/adloom/topics/event"
	"github.com/adloom/adloom/topics/pb"
	"github.com/adloom/adloom/topics/profile"
)

const pastVisitors = 30

// past is some weeks of events of every kind, after which the visitor "gone" is erased.
func past(stack *harness.Stack, seed uint64) {
	random := rand.New(rand.NewPCG(seed, 0))
	var events []object
	for i := range 150 {
		visitor, at := fmt.Sprint("u", i%pastVisitors), time.Now().Add(-time.Duration(random.IntN(1000))*time.Hour)
		if i%25 == 0 {
			visitor = "gone"
		}
		events = append(events,
			object{"type": "pixel", "visitor": visitor, "time": at, "segment": fmt.Sprint("s", random.IntN(5))},
			object{"type": "pageview", "visitor": visitor, "time": at, "url": fmt.Sprint("https://news.example/é", i), "kv": object{"a": "b"}},
			object{"type": []string{"impression", "view", "click", "conversion"}[i%4], "visitor": visitor, "time": at, "decision": fmt.Sprint(seed, "-", i), "ad": "boots-a", "zone": "sidebar"})
	}
	stack.Send(append(events, events[2], object{"type": "erase", "visitor": "gone"})...)
}

func profilesOf(stack *harness.Stack) (profiles []string) {
	for i := range pastVisitors {
		var me object
		stack.Admin(http.MethodGet, fmt.Sprint("/v1/visitors/u", i), nil).Into(&me)
		profiles = append(profiles, fmt.Sprint(me["segments"], me["pageviews"], me["unique_pages"], me["session"]))
	}
	return profiles
}

// stateOf is what users see of the past.
func stateOf(stack *harness.Stack) []string {
	state := profilesOf(stack)
	for _, report := range []string{"delivery?by=day,ad&measures=impressions,views,clicks,conversions,spend", "ctr?by=segment", "segments"} {
		state = append(state, stack.Admin(http.MethodGet, "/v1/reports/"+report, nil).Is(http.StatusOK).Body)
	}
	for _, relation := range []string{"pixels", "ad_events", "memberships", "invalid", "catalog", "pageviews WHERE visitor != 'live'", "sessions WHERE visitor != 'live'"} {
		state = append(state, stack.SQL("SELECT * FROM "+relation+" ORDER BY ALL")...)
	}
	return state
}

// whileLive keeps page views coming during work, and then requires each to be counted once.
func whileLive(t *testing.T, stack *harness.Stack, work func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var sending sync.WaitGroup
	defer sending.Wait()
	defer cancel()
	sent := 0
	sending.Go(func() {
		for tick := time.Tick(100 * time.Millisecond); ctx.Err() == nil; <-tick {
			body := harness.NDJSON(object{"type": "pageview", "visitor": "live", "url": "https://news.example/live"})
			assert.Equal(t, http.StatusOK, stack.Visitor().Try(http.MethodPost, stack.AdminURL+"/v1/events", body, "Authorization", "Bearer "+stack.AdminToken).Status)
			sent++
		}
	})
	work()
	cancel()
	sending.Wait()
	stack.Sync()
	require.Equal(t, []string{fmt.Sprint(sent)}, stack.SQL("SELECT count() FROM pageviews WHERE visitor = 'live'"))
}

func TestVerifyFindsDamageAndRebuildMendsIt(t *testing.T) {
	t.Parallel()
	ctx, redis, warehouse := context.Background(), harness.RedisServer(t), harness.ClickHouseServer(t)
	stack := harness.Up(t, append(harness.RealServers(t, redis), "--clickhouse", harness.ClickHouseURL("http", warehouse.HTTP))...)
	stack.SQLURL = warehouse.SQLURL()
	stack.Apply(shop)
	past(stack, 1)
	want, cluster := stateOf(stack), stack.Topics()
	producer, err := cluster.Client()
	require.NoError(t, err)
	defer producer.Close()

	whileLive(t, stack, func() {
		keys := profile.NewKeys(cluster)
		require.NoError(t, redis.Client.Del(ctx, keys.Profile("u1")).Err())
		require.NoError(t, redis.Client.MSet(ctx, keys.Profile("u2"), "", keys.Profile("stray"), "").Err())
		require.NoError(t, producer.ProduceSync(ctx, topics.Index.Record(cluster, "line_items/tents", nil)).FirstErr())
		for _, damage := range []string{
			"ALTER TABLE raw_ad_events UPDATE cost = cost + 1 WHERE type = 'click'", "INSERT INTO raw_pixels SELECT * FROM raw_pixels LIMIT 3",
			"ALTER TABLE raw_pageviews DELETE WHERE log_offset % 7 = 0", "ALTER TABLE rollup_days DELETE WHERE key = 's1'",
			"TRUNCATE raw_sessions", "TRUNCATE raw_audiences", "TRUNCATE raw_memberships", "ALTER TABLE raw_catalog DELETE WHERE id = 'acme'",
		} {
			stack.SQL(damage)
		}
		found := stack.Try("verify")
		require.Equal(t, 1, found.Status)
		for _, difference := range []string{"redis: ", "index: 1 ", "clicks, ", "pixels, ", "pageviews, ", "rollup_days, ", "sessions, ", "profiles, ", "memberships, ", "1 rows of the catalog"} {
			require.Contains(t, found.Out, difference, found.Err)
		}
		require.NotContains(t, found.Out, "impressions, ")
		stack.SQL("DROP TABLE raw_invalid")
		for _, view := range []string{"clickhouse", "redis", "index"} {
			require.Contains(t, stack.CLI("rebuild", view), "agree with the log")
		}
	})
	require.Equal(t, want, stateOf(stack))

	require.NoError(t, redis.Client.FlushAll(ctx).Err())
	stack.SQL("DROP DATABASE adloom SYNC")
	stack.CLI("rebuild", "clickhouse")
	stack.CLI("rebuild", "redis")
	require.Equal(t, want, stateOf(stack))
	require.NotContains(t, strings.Join(want, ""), "gone")

	// Once the log has forgotten them, rows stay as they are.
	ends, err := kadm.NewClient(producer).ListEndOffsets(ctx, cluster.Name(topics.Impressions.Spec))
	require.NoError(t, err)
	_, err = kadm.NewClient(producer).DeleteRecords(ctx, ends.Offsets())
	require.NoError(t, err)
	stack.Send(object{"type": "impression", "visitor": "new", "decision": "new", "ad": "boots-a"})
	stack.SQL("ALTER TABLE raw_ad_events DELETE WHERE decision = 'new'")
	stack.CLI("rebuild", "clickhouse")
	require.Equal(t, []string{"151"}, stack.SQL("SELECT count() FROM impressions"))
}

func TestRedisCluster(t *testing.T) {
	t.Parallel()
	nodes := harness.RedisCluster(t)
	stack := harness.Up(t, "--redis", nodes[0].Address, "--partitions", "4")
	stack.Apply(strings.Replace(shop, "price: {cpm: 2.50}", "price: {cpm: 2.50}\n    frequency_caps: [{max: 1, per: 1h}]\n    goal: {impressions: 1000}", 1))
	past(stack, 1)
	visitor := stack.Visitor().Join("hiking")
	harness.Eventually(t, "the goal is leased", func() bool { return visitor.See("sidebar").LineItem == "boots" })
	require.Equal(t, "socks", visitor.See("sidebar").LineItem)
	want := profilesOf(stack)
	for _, node := range nodes {
		require.NotEmpty(t, node.Client.Keys(context.Background(), "*}p*").Val())
		require.NoError(t, node.Client.FlushAll(context.Background()).Err())
	}
	require.Contains(t, stack.CLI("rebuild", "redis"), "profiles in Redis agree")
	require.Equal(t, want, profilesOf(stack))
}

func TestLapsedProfilesLeaveTheLogAndRedis(t *testing.T) {
	t.Parallel()
	redis := harness.RedisServer(t)
	stack := harness.Up(t, "--redis", redis.Address, "--profile-lifetime", "7d")
	cluster := stack.Topics()
	producer, err := cluster.Client()
	require.NoError(t, err)
	defer producer.Close()
	var records []*kgo.Record
	for visitor, days := range map[string]int{"lapsed": 8, "kept": 6} {
		e := &pb.Event{Type: event.Pixel, Visitor: visitor, Join: []string{"a"}, ReceivedMs: time.Now().AddDate(0, 0, -days).UnixMilli()}
		records = append(records, topics.Events.Record(cluster, visitor, e))
	}
	require.NoError(t, producer.ProduceSync(context.Background(), records...).FirstErr())
	stack.Sync()
	require.NoError(t, redis.Client.FlushAll(context.Background()).Err()) // which brings the daily sweep forward
	harness.Eventually(t, "the profile is deleted", func() bool { return strings.Contains(stack.CLI("tail", "profiles"), `"key":"lapsed","value":null`) })
	require.NotContains(t, stack.CLI("tail", "profiles"), `"key":"kept","value":null`)
	stored := func(visitor string) bool {
		return len(redis.Client.Keys(context.Background(), "*}p"+visitor).Val()) > 0
	}
	harness.Eventually(t, "Redis has only the other", func() bool { return !stored("lapsed") && stored("kept") })
	stack.CLI("verify")
}

func TestBackupAndRestore(t *testing.T) {
	t.Parallel()
	stack, file := harness.Up(t), filepath.Join(t.TempDir(), "backup.tar.gz")
	stack.Apply(shop)
	past(stack, 1)
	want := stateOf(stack)
	whileLive(t, stack, func() {
		harness.Eventually(t, "the warehouse is busy", func() bool { return len(stack.SQL("SELECT 1 FROM pageviews WHERE visitor = 'live'")) > 0 })
		stack.CLI("backup", file)
	})
	require.Contains(t, harness.Command(t, nil, "up", "--data", stack.Data).Err, "another adloom is running")
	require.Contains(t, stack.Try("restore", file).Err, "is not empty")
	require.NoError(t, stack.Stop())
	require.NoError(t, os.RemoveAll(stack.Data))

	whole, err := os.ReadFile(file)
	require.NoError(t, err)
	restored := harness.New(t)
	require.Contains(t, harness.Command(t, nil, "restore", harness.File(t, "cut", string(whole[:len(whole)-4])), "--data", restored.Data).Err, "not a whole backup")
	require.Zero(t, harness.Command(t, nil, "restore", file, "--data", restored.Data).Status)
	restored.Start().CLI("verify")
	require.True(t, slices.Equal(want, stateOf(restored)))
}
