package visitor

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/adloom/adloom/internal/progress"
	"github.com/adloom/adloom/processors/internal/transaction"
	"github.com/adloom/adloom/topics"
	"github.com/adloom/adloom/topics/catalog"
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
	Lifetime time.Duration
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
	w := &worker{
		Processor: p, writer: writer,
		view:  &view{redis: p.Redis, keys: profile.NewKeys(p.Cluster), partition: partition},
		cache: newCache(cacheBytes / int(p.Cluster.Partitions(topics.Events.Spec))),
	}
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
	for {
		records, err := reader.Gather(ctx, maxBatch, progress.Heartbeat, writer.NextCommit())
		if err != nil {
			return err
		}
		if next := reader.NextIn(topics.Events.Spec, partition); next != w.view.checkpoint.Events {
			err = w.process(ctx, records, next)
		} else {
			_, err = w.view.read(ctx, nil) // notices a flushed Redis while no events arrive
		}
		if err != nil {
			return err
		}
	}
}

// process commits a batch to Kafka, and only then to Redis.
func (w *worker) process(ctx context.Context, records []*kgo.Record, next int64) error {
	b := w.sort(records)
	if err := cmp.Or(w.useCatalog(ctx, b.events), w.load(ctx, b)); err != nil {
		return err
	}
	for _, e := range b.events {
		if reason := w.folder.Fold(b.profiles[e.Visitor], e); reason != "" {
			b.invalid = append(b.invalid, setAside(e, reason))
		}
	}
	outputs, rows := w.encode(b)
	offset, err := w.writer.Commit(ctx, outputs, &pb.Checkpoint{Next: next, Stored: next})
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
}

// sort forwards what a producer with another partitioner has put in the wrong partition.
func (w *worker) sort(records []*kgo.Record) *batch {
	b, now := &batch{profiles: make(map[string]*pb.Profile, len(records))}, time.Now()
	for _, record := range records {
		switch e, invalid := admit(record, now); {
		case invalid != nil:
			b.invalid = append(b.invalid, invalid)
		case w.Cluster.PartitionOf(e.Visitor) != record.Partition:
			w.folder.Forwards = append(w.folder.Forwards, e)
		default:
			b.events = append(b.events, e)
		}
	}
	return b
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

// load also reads the profiles behind invalid events, whose visitors may have been erased.
func (w *worker) load(ctx context.Context, b *batch) error {
	var missing []string
	need := func(visitor string) {
		if _, seen := b.profiles[visitor]; !seen {
			if b.profiles[visitor] = w.cache.get(visitor); b.profiles[visitor] == nil {
				missing = append(missing, visitor)
			}
		}
	}
	for _, e := range b.events {
		need(e.Visitor)
	}
	for _, invalid := range b.invalid {
		if invalid.Visitor != "" {
			need(invalid.Visitor)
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
