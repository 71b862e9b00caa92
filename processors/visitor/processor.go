package visitor

import (
	"context"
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

// These are shared out among the partitions. A batch is this large only behind a backlog, where
// a visitor with several events in it then costs one write.
const (
	batchRecords, leastBatch = 150_000, 10_000
	cacheBytes               = 256 << 20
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
	writer   *transaction.Writer
	view     *view
	cache    *cache
	folder   *Folder
	maxBatch int
	// Each visitor's profile and first events are decoded into these, which then stay in the processor's cache.
	profile pb.Profile
	events  [16]pb.Event
}

// Run takes over a partition, brings Redis up to the log, and folds until an error.
func (p *Processor) Run(ctx context.Context, partition int32) error {
	writer, err := transaction.Open(ctx, p.Cluster, topics.Profiles.Spec, partition)
	if err != nil {
		return err
	}
	defer writer.Close()
	partitions := int(p.Cluster.Partitions(topics.Events.Spec))
	w := &worker{Processor: p, writer: writer, view: p.viewOf(partition), cache: newCache(cacheBytes / partitions), maxBatch: max(batchRecords/partitions, leastBatch)}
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
		records, err := reader.Gather(ctx, w.maxBatch, progress.Heartbeat, w.writer.NextCommit())
		if err != nil {
			return err
		}
		if next := reader.NextIn(topics.Events.Spec, w.view.partition); next != w.view.checkpoint.Events {
			err = w.process(ctx, records, next)
		} else {
			_, err = w.view.current(ctx, nil) // notices a flushed Redis while no events arrive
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
	w.cache.age()
	b, err := w.sort(ctx, records)
	if err != nil {
		return err
	}
	snapshot := w.Catalog.Snapshot()
	if b.newCatalog {
		if snapshot, err = w.Catalog.Current(ctx); err != nil {
			return err
		}
	}
	w.folder.Use(snapshot)
	out, now := newOutput(w.Cluster, w.view.partition, len(records)), time.Now()
	for _, part := range b.visitors {
		if err := w.fold(part, out, now); err != nil {
			return err
		}
	}
	for sender, receipts := range b.receipts {
		w.cache.put(profile.SenderKey(sender), out.addRow(profile.SenderKey(sender), receipts))
	}
	if err := w.commit(ctx, out, next); err != nil {
		return err
	}
	for kind, count := range out.valid {
		w.Metrics.Events.WithLabelValues(event.TypeName(kind)).Add(count)
	}
	for reason, count := range out.invalid {
		w.Metrics.Invalid.WithLabelValues(event.KnownReason(reason)).Add(count)
	}
	w.Metrics.Stored("profiles", records)
	return nil
}

// fold forwards what a producer with another partitioner has put in the wrong partition.
func (w *worker) fold(part *pending, out *output, now time.Time) error {
	p := &w.profile
	if err := decodeProfile(p, part.stored); err != nil {
		return err
	}
	var refused []*pb.Invalid
	misplaced, folded := w.Cluster.PartitionOf(part.visitor) != w.view.partition, false
	for i, record := range part.records {
		e := w.roomFor(i)
		switch invalid := admit(e, record, now); {
		case invalid != nil:
			refused = append(refused, invalid)
		case misplaced:
			w.folder.Forwards = append(w.folder.Forwards, e)
		default:
			if reason := w.folder.Fold(p, e); reason != "" {
				refused = append(refused, setAside(e, reason))
			} else {
				out.valid[e.Type]++
			}
			folded = true
		}
	}
	w.folder.Seal()
	out.addFolded(&w.folder.Outputs)
	out.addInvalid(refused, p.ErasedMs != 0)
	switch {
	case !folded:
	case p.ErasedMs != 0:
		w.cache.put(part.visitor, out.addRow(profile.ErasedKey(part.visitor), p))
	case p.KeepUntilMs != 0: // or else no event of a new visitor has left anything to keep
		w.cache.put(part.visitor, out.addRow(part.visitor, p))
	}
	return nil
}

func (w *worker) roomFor(i int) *pb.Event {
	if i < len(w.events) {
		return &w.events[i]
	}
	return new(pb.Event)
}

// commit writes to Kafka, and only then to Redis.
func (w *worker) commit(ctx context.Context, out *output, next int64) error {
	offset, err := w.writer.Commit(ctx, out.records, &pb.Checkpoint{Next: next, Stored: next})
	if err != nil {
		return err
	}
	defer out.arena.Release()
	return w.view.write(ctx, out.rows, profile.Checkpoint{Profiles: offset + 1, Events: next})
}
