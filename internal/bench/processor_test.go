package bench

import (
	"context"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/adloom/adloom/ingest/catalogfile"
	"github.com/adloom/adloom/internal/harness"
	"github.com/adloom/adloom/internal/progress"
	"github.com/adloom/adloom/topics"
)

// traffic is 40% page views, 20% pixels and 40% ad events, of which one in fifty is a click.
func (s *site) traffic(number, visitors, ads int) harness.Object {
	e := harness.Object{"visitor": fmt.Sprintf("%024x", s.IntN(visitors))}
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

// BenchmarkProcessors works off a backlog. Without a ClickHouse to reach, the warehouse sink takes no part.
func BenchmarkProcessors(b *testing.B) {
	const events, batch, ads = 1_000_000, 10_000, 1000
	s := newSite(b)
	s.Apply(string(catalogfile.JSON(s.Catalog(ads))))
	cluster := s.Topics()
	require.NoError(b, s.Stop())
	intake := s.node("ingest")
	var batches []string
	for first := 0; first < events; first += batch {
		lines := make([]harness.Object, batch)
		for i := range lines {
			lines[i] = s.traffic(first+i, knownVisitors, ads)
		}
		batches = append(batches, harness.NDJSON(lines...))
	}
	spent := cpu(b, func() {
		for _, body := range batches {
			intake.Admin(http.MethodPost, "/v1/events", body).Is(http.StatusOK)
		}
	}, intake.Process)
	report("POST /v1/events: %.0f events per CPU-second", events/spent.Seconds())

	board := progress.NewBoard(cluster, s.redis.Client)
	node := s.node("processors", "--clickhouse", "http://"+intake.PublicURL[len("http://"):])
	harness.Eventually(b, "the node has been given its partitions", func() bool {
		folded, _ := board.Folded(context.Background(), cluster.Beginning(topics.Events.Spec))
		return folded[topics.Partition{Topic: topics.Events.Name}] > 0
	})
	started := time.Now()
	spent = cpu(b, func() { require.NoError(b, board.AwaitDelivery(context.Background())) }, s.redis.Process)
	spent += time.Duration(node.Stat(b).CPUTime() * float64(time.Second))
	report("visitor and delivery processors: %.0f events/s; %.0f per CPU-second, Redis included", events/time.Since(started).Seconds(), events/spent.Seconds())

	require.NoError(b, node.Stop())
	s.Start().Sync()
	require.Equal(b, []string{fmt.Sprint(events)},
		s.SQL("SELECT (SELECT count() FROM pageviews) + (SELECT count() FROM pixels) + (SELECT count() FROM impressions)"))
}
