package e2e

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/require"

	"github.com/adloom/adloom/internal/harness"
)

func requireGone(t *testing.T, processes []procfs.ProcStat) {
	t.Helper()
	require.NotEmpty(t, processes)
	harness.Eventually(t, "no child is left", func() bool {
		live := harness.LiveProcesses(t)
		return !slices.ContainsFunc(processes, func(p procfs.ProcStat) bool { return live[p.PID].Starttime == p.Starttime })
	})
}

func TestKillUnderLoadLosesAndRepeatsNothing(t *testing.T) {
	t.Parallel()
	const rounds, senders = 4, 16
	stack := harness.Up(t)
	stack.Apply(shop)
	var mutex sync.Mutex
	pages, decisions := map[string]bool{}, map[string]bool{}
	for round := range rounds {
		visitors, ads := make([]*harness.Visitor, senders), make([][]harness.Ad, senders)
		for i := range visitors {
			visitors[i] = stack.Visitor()
			for range 40 {
				ads[i] = append(ads[i], visitors[i].Ad("sidebar"))
			}
		}
		var sent atomic.Int64
		var load sync.WaitGroup
		for i, visitor := range visitors {
			load.Go(func() {
				for n := 0; ; n++ {
					page, ad := fmt.Sprintf("https://news.example/%d/%d/%d", round, i, n), ads[i][n/3%len(ads[i])]
					viewed, shown := visitor.Acknowledged("/v1/pageview.gif?url="+page), visitor.Acknowledged(ad.ImpressionURL)
					mutex.Lock()
					pages[page], decisions[ad.Decision] = viewed, shown || decisions[ad.Decision]
					mutex.Unlock()
					if sent.Add(1); !viewed || !shown {
						return
					}
				}
			})
		}
		children := stack.Descendants(t)
		harness.Eventually(t, "the warehouse is taking this round's load", func() bool {
			return sent.Load() > int64(300+137*round) && stack.SQL(fmt.Sprintf("SELECT count() FROM pageviews WHERE url LIKE '%%.example/%d/%%'", round))[0] != "0"
		})
		stack.Kill()
		load.Wait()
		requireGone(t, children)
		stack.Start()
	}
	stack.Sync()
	requireOnce(t, pages, stack.SQL("SELECT url FROM pageviews"))
	requireOnce(t, decisions, stack.SQL("SELECT decision FROM impressions"))
	require.Equal(t, stack.SQL("SELECT count() FROM pageviews"), stack.SQL("SELECT sum(pageviews) FROM sessions"))
	for _, rollup := range []string{"rollup_quarters", "rollup_days WHERE breakdown = 'zone'"} {
		require.Equal(t, stack.SQL("SELECT count() FROM impressions"), stack.SQL("SELECT sum(impressions) FROM "+rollup))
	}
	require.Len(t, stack.SQL("SELECT 1 FROM impressions"), strings.Count(stack.CLI("tail", "impressions"), "\n"))
}

// requireOnce checks rows against what was sent: once if it was acknowledged, and otherwise at most once.
func requireOnce(t *testing.T, acknowledged map[string]bool, rows []string) {
	t.Helper()
	missing := maps.Clone(acknowledged)
	for _, row := range rows {
		_, expected := missing[row]
		require.True(t, expected, "%s is stored twice, or was never sent", row)
		delete(missing, row)
	}
	maps.DeleteFunc(missing, func(_ string, acknowledged bool) bool { return !acknowledged })
	require.Empty(t, missing)
}

func TestChildrenAreRestarted(t *testing.T) {
	t.Parallel()
	stack := harness.Up(t)
	stack.Apply(shop)
	visitor := stack.Visitor().Join("hiking")
	stack.Sync()
	stack.KillChildren()
	visitor.Get("/v1/pixel.gif?segment=golf")
	stack.Sync()
	require.Equal(t, []string{"golf", "hiking"}, visitor.Segments())
	require.Equal(t, []string{"2"}, stack.SQL("SELECT count() FROM memberships"))
}

func TestFlushedRedisIsRefilled(t *testing.T) {
	t.Parallel()
	redis := harness.RedisServer(t)
	stack := harness.Up(t, "--redis", redis.Address)
	visitor := stack.Visitor().Join("hiking")
	require.NoError(t, redis.Client.FlushAll(context.Background()).Err())
	stack.Sync()
	require.Equal(t, []string{"hiking"}, visitor.Segments())
}

func TestEvictingRedisIsRefused(t *testing.T) {
	t.Parallel()
	redis := harness.RedisServer(t, "--maxmemory-policy", "allkeys-lru")
	require.Contains(t, harness.Command(t, nil, "up", "--redis", redis.Address).Err, "set it to noeviction")
}
