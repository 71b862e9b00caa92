package visitor

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"github.com/adloom/adloom/internal/metrics"
	"github.com/adloom/adloom/internal/progress"
	"github.com/adloom/adloom/processors/internal/transaction"
	"github.com/adloom/adloom/topics"
	"github.com/adloom/adloom/topics/catalog"
	"github.com/adloom/adloom/topics/event"
	"github.com/adloom/adloom/topics/pb"
	"github.com/adloom/adloom/topics/profile"
)

const (
	maxBatch = 10_000
	// cacheBytes is shared out among the partitions.
	cacheBytes = 512 << 20
)

// Processor runs a Folder over a partition of `events`.
type Processor struct {
	Cluster  *topics.Cluster
	Catalog  *catalog.Follower
	Redis    redis.UniversalClient
	Progress *progress.Board
	Metrics  *metrics.Set
	Lifetime time.Duration
}

func (p *Processor) viewOf(partition int32) *view {
	return &view{redis: p.Redis, keys: profile.NewKeys(p.Cluster), partition: partition}
}

type worker struct {
	*Processor
	writer *transaction.Writer
	view   *view
	cache  *cache
	folder *Folder
}

// Run takes over a partition, brings Redis up to the log, and folds until an error.
func (p *Processor) Run(ctx context.Context, partition int32) error {
	writer, err := transaction.Open(ctx, p.Cluster, topics.Profiles.Spec, partition)
	if err != nil {
		return err
	}
	defer writer.Close()
	w := &worker{Processor: p, writer: writer, view: p.viewOf(partition), cache: newCache(cacheBytes / int(p.Cluster.Partitions(topics.Events.Spec)))}
	if err := w.view.restore(ctx, p.Cluster); err != nil {
		return err
	}
	snapshot, err := p.Catalog.Current(ctx)
	if err != nil {
		return err
	}
	w.folder = NewFolder(snapshot, p.Lifetime)
	reader, err := p.Cluster.Read(ctx, topics.Events.At(partition, w.view.checkpoint.Events))
	if err != nil {
		return err
	}
	defer reader.Close()
	lapsed := make(chan []string)
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return w.findLapsed(ctx, lapsed) })
	group.Go(func() error { return w.follow(ctx, reader, lapsed) })
	return group.Wait()
}

func (w *worker) follow(ctx context.Context, reader *topics.Reader, lapsed <-chan []string) error {
	for {
		records, err := reader.Gather(ctx, maxBatch, progress.Heartbeat, w.writer.NextCommit())
		if err != nil {
			return err
		}
		if next := reader.NextIn(topics.Events.Spec, w.view.partition); next != w.view.checkpoint.Events {
			err = w.process(ctx, records, next)
		} else {
			_, err = w.view.read(ctx, nil) // notices a flushed Redis while no events arrive
		}
		if err != nil {
			return err
		}
		select {
		case keys := <-lapsed:
			if err := w.deleteLapsed(ctx, keys); err != nil {
				return err
			}
		default:
		}
	}
}

func (w *worker) process(ctx context.Context, records []*kgo.Record, next int64) error {
	b, err := w.sort(ctx, records)
	if err == nil {
		err = cmp.Or(w.useCatalog(ctx, b.events), w.load(ctx, b, b.visitors))
	}
	if err != nil {
		return err
	}
	valid := map[pb.EventType]float64{}
	for _, e := range b.events {
		if reason := w.folder.Fold(b.profiles[e.Visitor], e); reason != "" {
			b.invalid = append(b.invalid, setAside(e, reason))
		} else {
			valid[e.Type]++
		}
	}
	outputs, rows := w.encode(b)
	if err := w.commit(ctx, outputs, rows, next); err != nil {
		return err
	}
	for kind, count := range valid {
		w.Metrics.Events.WithLabelValues(event.TypeName(kind)).Add(count)
	}
	for _, invalid := range b.invalid {
		w.Metrics.Invalid.WithLabelValues(event.KnownReason(invalid.Reason)).Inc()
	}
	w.Metrics.Stored("profiles", records)
	return nil
}

// commit writes to Kafka, and only then to Redis.
func (w *worker) commit(ctx context.Context, records []*kgo.Record, rows []row, next int64) error {
	offset, err := w.writer.Commit(ctx, records, &pb.Checkpoint{Next: next, Stored: next})
	if err != nil {
		return err
	}
	return w.view.write(ctx, rows, profile.Checkpoint{Profiles: offset + 1, Events: next})
}

// batch is the events that are committed together.
type batch struct {
	events   []*pb.Event
	invalid  []*pb.Invalid
	profiles map[string]*pb.Profile
	senders  map[uint64]*pb.Profile // which are among the profiles too
}

// visitors includes those of invalid events, who may have been erased.
func (b *batch) visitors(yield func(string) bool) {
	for _, e := range b.events {
		yield(e.Visitor)
	}
	for _, invalid := range b.invalid {
		if invalid.Visitor != "" {
			yield(invalid.Visitor)
		}
	}
}

// sort drops copies, and forwards what a producer with another partitioner has put in the wrong partition.
func (w *worker) sort(ctx context.Context, records []*kgo.Record) (*batch, error) {
	b, now := &batch{profiles: make(map[string]*pb.Profile, len(records)), senders: map[uint64]*pb.Profile{}}, time.Now()
	for _, record := range records {
		e, err := topics.Events.Decode(record.Value)
		if err != nil {
			b.invalid = append(b.invalid, refuse(record, nil, event.Undecodable, err.Error()))
			continue
		}
		copied, err := w.isCopy(ctx, b, e)
		if err != nil {
			return nil, err
		}
		switch invalid := admit(record, e, now); {
		case copied:
		case invalid != nil:
			b.invalid = append(b.invalid, invalid)
		case w.Cluster.PartitionOf(e.Visitor) != record.Partition:
			w.folder.Forwards = append(w.folder.Forwards, e)
		default:
			b.events = append(b.events, e)
		}
	}
	return b, nil
}

func (w *worker) useCatalog(ctx context.Context, events []*pb.Event) (err error) {
	snapshot := w.Catalog.Snapshot()
	// An event with no revision, from another producer, may name an ad that was only just made.
	if slices.ContainsFunc(events, func(e *pb.Event) bool {
		return e.CatalogRevision > snapshot.Revision || (e.CatalogRevision == 0 && e.Ad != "" && snapshot.Ad(e.Ad).Ad == nil)
	}) {
		if snapshot, err = w.Catalog.Current(ctx); err != nil {
			return err
		}
	}
	w.folder.Use(snapshot)
	return nil
}

// load adds profiles to the batch, from the cache or else from Redis.
func (w *worker) load(ctx context.Context, b *batch, visitors iter.Seq[string]) error {
	var missing []string
	for visitor := range visitors {
		if _, seen := b.profiles[visitor]; !seen {
			if b.profiles[visitor] = w.cache.get(visitor); b.profiles[visitor] == nil {
				missing = append(missing, visitor)
			}
		}
	}
	if missing == nil {
		return nil
	}
	stored, err := w.view.read(ctx, missing)
	for i, p := range stored {
		b.profiles[missing[i]] = p
	}
	return err
}
