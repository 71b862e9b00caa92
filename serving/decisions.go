package serving

import (
	"context"
	"log/slog"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/time/rate"

	"github.com/adloom/adloom/topics"
	"github.com/adloom/adloom/topics/pb"
)

// decisionLog writes decisions without ever making a request wait. What Kafka cannot take is dropped and counted.
type decisionLog struct {
	cluster *topics.Cluster
	client  *kgo.Client
	answer  func(*kgo.Record, error)
}

func newDecisionLog(cluster *topics.Cluster, dropped prometheus.Counter) (*decisionLog, error) {
	client, err := cluster.Client(kgo.ProducerLinger(100*time.Millisecond), kgo.MaxBufferedRecords(100_000))
	l := &decisionLog{cluster: cluster, client: client}
	rarely := &rate.Sometimes{Interval: 10 * time.Second}
	l.answer = func(_ *kgo.Record, err error) {
		if err != nil {
			dropped.Inc()
			rarely.Do(func() { slog.Warn("dropping decisions", "error", err) })
		}
	}
	return l, err
}

func (l *decisionLog) write(key string, decision *pb.Decision) {
	l.client.TryProduce(context.Background(), topics.Decisions.Record(l.cluster, key, decision), l.answer)
}

// flush waits briefly, because under load the buffer is never empty.
func (l *decisionLog) flush() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = l.client.Flush(ctx)
}

func (l *decisionLog) close() {
	l.flush()
	l.client.Close()
}
