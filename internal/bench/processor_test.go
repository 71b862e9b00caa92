package bench

import (
	"context"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/adloom/adloom/internal/harness"
	"github.com/adloom/adloom/internal/progress"
	"github.com/adloom/adloom/topics"
)

// traffic is 40% page views, 20% pixels and 40% ad events, of which one in fifty is a click.
func (s *site) traffic(number, visitor, ads int) harness.Object {
	e := harness.Object{"visitor": fmt.Sprintf("%024x", visitor)}
	switch kind := s.IntN(250); {
	case kind < 100:
		e["type"], e["url"] = "pageview", fmt.Sprint("https://news.example/story/", s.IntN(5000))
	case kind < 150:
		e["type"], e["segment"] = "pixel", s.Segment()
	default:
		e["type"], e["decision"], e["zone"], e["ad"] = "impression", fmt.Sprint("d", number), s.Zone(), fmt.Sprint("item", s.IntN(ads), "-a")
		if kind < 152 {
			e["type"] = "click"
		}
	}
	return e
}

func (s *site) requireCounted(b *testing.B, events int) {
	require.Equal(b, []string{fmt.Sprint(events)},
		s.SQL("SELECT (SELECT count() FROM pageviews) + (SELECT count() FROM pixels) + (SELECT count() FROM impressions)"))
}

const measuredEvents, backlogAds = 1_000_000, 1000

// BenchmarkProcessors has Adloom, and then Kafka Streams, work off one backlog. Its first part brings in every
// visitor and warms both up, and is not measured.
func BenchmarkProcessors(b *testing.B) {
	for _, visitors := range []int{100_000, 5_000_000} {
		b.Run(fmt.Sprint(visitors), func(b *testing.B) {
			defer func(usual time.Duration) { harness.Patience = usual }(harness.Patience)
			harness.Patience = 20 * time.Minute
			s := newSite(b)
			s.apply(s.Catalog(backlogAds))
			cluster := s.Topics()
			require.NoError(b, s.Stop())
			events := s.postBacklog(b, visitors)
			ours := s.foldBacklog(b, cluster, events)
			theirs := s.streamBacklog(b, cluster, events)
			report("%d visitors: %.0f events per CPU-second, Kafka Streams %.0f, ratio %.2f", visitors, ours, theirs, ours/theirs)
			if events <= 2*measuredEvents {
				s.Start().Sync()
				s.requireCounted(b, events)
			}
		})
	}
}

func (s *site) postBacklog(b *testing.B, visitors int) (events int) {
	intake, lines := s.node("ingest", "--spool-after", "10s"), make([]harness.Object, 10_000)
	events = max(visitors, measuredEvents/2) + measuredEvents
	spent := cpu(b, func() {
		for number := 0; number < events; {
			for i := range lines {
				visitor := number
				if number >= visitors {
					visitor = s.IntN(visitors)
				}
				lines[i], number = s.traffic(number, visitor, backlogAds), number+1
			}
			intake.Admin(http.MethodPost, "/v1/events", harness.NDJSON(lines...)).Is(http.StatusOK)
		}
	}, intake.Process)
	report("POST /v1/events: %.0f events per CPU-second", float64(events)/spent.Seconds())
	require.Zero(b, intake.Metric("adloom_spooled_events_total"))
	require.NoError(b, intake.Stop())
	return events
}

// lastPart gives the events per CPU-second of the measured part of a backlog. done counts the events so far.
func lastPart(b *testing.B, events int, done func() int, finish func(), processes ...*harness.Process) float64 {
	var before int
	harness.Eventually(b, "the first part is done", func() bool {
		time.Sleep(100 * time.Millisecond)
		before = done()
		return before >= events-measuredEvents
	})
	return float64(events-before) / cpu(b, finish, processes...).Seconds()
}

// foldBacklog includes Redis and the delivery processor. Without a ClickHouse to reach, the warehouse sink takes no part.
func (s *site) foldBacklog(b *testing.B, cluster *topics.Cluster, events int) float64 {
	board, ctx := progress.NewBoard(cluster, s.redis.Client), context.Background()
	node := s.node("processors", "--clickhouse", "http://"+harness.FreeAddress(b))
	rate := lastPart(b, events, func() (sum int) {
		folded, _ := board.Folded(ctx, cluster.Beginning(topics.Events.Spec))
		for _, offset := range folded {
			sum += int(offset)
		}
		return sum
	}, func() {
		var inRedis time.Duration
		own := cpu(b, func() {
			inRedis = cpu(b, func() {
				takeProfile(b, "processors", node, func() {})
				require.NoError(b, board.AwaitDelivery(ctx))
			}, s.redis.Process)
		}, node.Process)
		report("Redis took %.0f%% of the CPU", 100*inRedis.Seconds()/(own+inRedis).Seconds())
	}, node.Process, s.redis.Process)
	require.Zero(b, node.Metric("adloom_invalid_events_total"))
	report("Adloom peaked at %d MB, and Redis at %d MB", peakMemory(b, node.Process)>>20, peakMemory(b, s.redis.Process)>>20)
	require.NoError(b, node.Stop())
	return rate
}

func (s *site) streamBacklog(b *testing.B, cluster *topics.Cluster, events int) float64 {
	client, err := cluster.Client()
	require.NoError(b, err)
	defer client.Close()
	admin, ctx, name := kadm.NewClient(client), context.Background(), s.Prefix+"streams"
	_, err = admin.CreateTopics(ctx, cluster.Partitions(topics.Events.Spec), 1, nil, name+"-valid", name+"-sessions", name+"-memberships")
	require.NoError(b, err)
	job := harness.Start(b, nil, harness.Java(b, "-Xmx4g", "Baseline", s.Kafka, s.Prefix, b.TempDir())...)
	defer job.Kill()
	done := func() (sum int) {
		require.True(b, job.Running(), job.Log())
		committed, _ := admin.FetchOffsets(ctx, name)
		committed.Each(func(o kadm.OffsetResponse) { sum += int(o.At) })
		return sum
	}
	return lastPart(b, events, done, func() {
		harness.Eventually(b, "Kafka Streams is done", func() bool {
			time.Sleep(100 * time.Millisecond)
			return done() >= events
		})
	}, job)
}
