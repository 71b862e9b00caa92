// Package processors folds topics into other topics, Redis and ClickHouse.
// Kafka's consumer group deals out partition numbers, and each number stands for a set of workers.
package processors

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/redis/go-redis/v9"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/adloom/adloom/internal/metrics"
	"github.com/adloom/adloom/internal/progress"
	"github.com/adloom/adloom/internal/retry"
	"github.com/adloom/adloom/processors/delivery"
	"github.com/adloom/adloom/processors/indexer"
	"github.com/adloom/adloom/processors/visitor"
	"github.com/adloom/adloom/processors/warehouse"
	"github.com/adloom/adloom/topics"
	"github.com/adloom/adloom/topics/catalog"
)

// Service is the processors role.
type Service struct {
	Cluster    *topics.Cluster
	Catalog    *catalog.Follower
	Progress   *progress.Board
	Redis      redis.UniversalClient
	ClickHouse clickhouse.Conn
	Schema     warehouse.Schema
	Metrics    *metrics.Set
	// Replicated says that ClickHouse's tables are.
	Replicated bool
	// ProfileLifetime is how long a profile outlives its last event.
	ProfileLifetime time.Duration
	// Instance, if set, lets a restarted process take back its partitions without waiting for the old one to time out.
	Instance string
}

type worker func(ctx context.Context, partition int32) error

func (s *Service) visitor() *visitor.Processor {
	return &visitor.Processor{Cluster: s.Cluster, Catalog: s.Catalog, Redis: s.Redis, Progress: s.Progress, Metrics: s.Metrics, Lifetime: s.ProfileLifetime}
}

func (s *Service) indexer() *indexer.Processor {
	return &indexer.Processor{Cluster: s.Cluster, Catalog: s.Catalog}
}

func (s *Service) sink() *warehouse.Sink {
	return &warehouse.Sink{
		Cluster: s.Cluster, Catalog: s.Catalog, Progress: s.Progress, Metrics: s.Metrics,
		ClickHouse: s.ClickHouse, Schema: s.Schema, Replicated: s.Replicated,
	}
}

func (s *Service) workers(partition int32) map[string]worker {
	sink, workers := s.sink(), map[string]worker{
		"visitor processor":  s.visitor().Run,
		"delivery processor": (&delivery.Processor{Cluster: s.Cluster, Progress: s.Progress, Metrics: s.Metrics}).Run,
	}
	if partition == 0 {
		workers["index processor"] = s.indexer().Run
		workers["catalog sink"], workers["eraser"] = sink.CopyCatalog, sink.Erase
	}
	if partition < warehouse.Shards(s.Cluster) {
		workers["warehouse sink"] = sink.Run
	}
	return workers
}

// start runs a partition's workers. Each recovers from its stores whenever it starts, so after any
// error it is simply run again, and a worker that has lost its partition without knowing does no harm.
func (s *Service) start(ctx context.Context, partition int32) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	for name, work := range s.workers(partition) {
		running.Go(func() {
			_ = retry.Until(ctx, fmt.Sprint(name, " ", partition), func(ctx context.Context) error {
				err := work(ctx, partition)
				if ctx.Err() == nil {
					s.Metrics.Restarts.WithLabelValues(name).Inc()
				}
				return err
			})
		})
	}
	return func() {
		cancel()
		running.Wait()
	}
}

// Run works on the partitions that the group gives this process, until the context ends.
func (s *Service) Run(ctx context.Context) error {
	events := s.Cluster.Name(topics.Events.Spec)
	var owned sync.Map // a stop function for each partition
	release := func(_ context.Context, _ *kgo.Client, partitions map[string][]int32) {
		for _, partition := range partitions[events] {
			if stop, ok := owned.LoadAndDelete(partition); ok {
				stop.(func())()
			}
		}
	}
	options := []kgo.Opt{
		kgo.ConsumerGroup(s.Cluster.Prefix() + "processors"),
		kgo.ConsumeTopics(events),
		kgo.DisableAutoCommit(),
		kgo.SessionTimeout(10 * time.Second),
		kgo.HeartbeatInterval(time.Second),
		kgo.OnPartitionsAssigned(func(_ context.Context, client *kgo.Client, partitions map[string][]int32) {
			client.PauseFetchTopics(events) // the workers read for themselves
			for _, partition := range partitions[events] {
				if _, running := owned.Load(partition); !running {
					owned.Store(partition, s.start(ctx, partition))
				}
			}
		}),
		kgo.OnPartitionsRevoked(release),
		kgo.OnPartitionsLost(release),
	}
	if s.Instance != "" {
		options = append(options, kgo.InstanceID(s.Instance))
	}
	member, err := s.Cluster.Client(options...)
	if err != nil {
		return err
	}
	defer member.Close()
	for ctx.Err() == nil {
		if err := member.PollFetches(ctx).Err(); err != nil && ctx.Err() == nil {
			return fmt.Errorf("join the processors' group: %w", err)
		}
	}
	return ctx.Err()
}
