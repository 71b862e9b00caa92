package visitor

import (
	"cmp"
	"context"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/twmb/franz-go/pkg/kgo"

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

// Processor runs Fold over a partition of `events`.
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
	if _, err := p.Catalog.Current(ctx); err != nil {
		return err
	}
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
	events, outputs := w.sort(records)
	rules, err := w.rulesFor(ctx, events)
	if err != nil {
		return err
	}
	profiles, err := w.load(ctx, events)
	if err != nil {
		return err
	}
	var out Outputs
	for _, e := range events {
		if reason := Fold(profiles[e.Visitor], e, rules, &out); reason != "" {
			outputs = append(outputs, topics.Invalid.Record(w.Cluster, e.Visitor, setAside(e, reason)))
		}
	}
	outputs = w.appendOutputs(outputs, &out)
	rows := make([]row, 0, len(profiles))
	for visitor, p := range profiles {
		if p.KeepUntilMs == 0 {
			continue // none of a new visitor's events was valid
		}
		record := topics.Profiles.Record(w.Cluster, visitor, p)
		outputs, rows = append(outputs, record), append(rows, row{record, p.KeepUntilMs})
		w.cache.put(visitor, p, len(record.Value))
	}
	offset, err := w.writer.Commit(ctx, outputs, &pb.Checkpoint{Next: next, Stored: next})
	if err != nil {
		return err
	}
	return w.view.write(ctx, rows, profile.Checkpoint{Profiles: offset + 1, Events: next})
}

// sort returns the events to fold here, and records for the rest: what is invalid, and what
// a producer with another partitioner put in the wrong partition.
func (w *worker) sort(records []*kgo.Record) (events []*pb.Event, outputs []*kgo.Record) {
	now := time.Now()
	for _, record := range records {
		switch e, invalid := admit(record, now); {
		case invalid != nil:
			outputs = append(outputs, topics.Invalid.Record(w.Cluster, invalid.Visitor, invalid))
		case w.Cluster.PartitionOf(e.Visitor) != record.Partition:
			outputs = append(outputs, topics.Events.Record(w.Cluster, e.Visitor, e))
		default:
			events = append(events, e)
		}
	}
	return events, outputs
}

func (w *worker) rulesFor(ctx context.Context, events []*pb.Event) (rules Rules, err error) {
	rules = Rules{Catalog: w.Catalog.Snapshot(), Lifetime: w.Lifetime}
	for _, e := range events {
		// An event with no revision, from another producer, may name an ad that was only just made.
		if e.CatalogRevision > rules.Catalog.Revision || (e.CatalogRevision == 0 && e.Ad != "" && rules.Catalog.Ad(e.Ad).Ad == nil) {
			rules.Catalog, err = w.Catalog.Current(ctx)
			break
		}
	}
	return rules, err
}

func (w *worker) load(ctx context.Context, events []*pb.Event) (map[string]*pb.Profile, error) {
	profiles := make(map[string]*pb.Profile, len(events))
	var missing []string
	for _, e := range events {
		if _, seen := profiles[e.Visitor]; !seen {
			p := w.cache.get(e.Visitor)
			if profiles[e.Visitor] = p; p == nil {
				missing = append(missing, e.Visitor)
			}
		}
	}
	if missing == nil {
		return profiles, nil
	}
	stored, err := w.view.read(ctx, missing)
	for i, p := range stored {
		profiles[missing[i]] = p
	}
	return profiles, err
}

func (w *worker) appendOutputs(records []*kgo.Record, out *Outputs) []*kgo.Record {
	for _, e := range out.Events {
		if e.Type == event.Pixel || e.Type == event.Pageview {
			records = append(records, topics.ByEventType[e.Type].Record(w.Cluster, e.Visitor, e))
		} else {
			records = append(records, topics.Unbilled.Record(w.Cluster, cmp.Or(e.LineItem, e.Visitor), e))
		}
	}
	for _, change := range out.Memberships {
		records = append(records, topics.Memberships.Record(w.Cluster, change.Visitor, change))
	}
	for session, visitor := range out.Sessions {
		session.Visitor = visitor
		records = append(records, topics.Sessions.Record(w.Cluster, visitor, session))
		session.Visitor = "" // the profile's copy does without
	}
	return records
}
