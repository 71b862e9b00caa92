package topics

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// ErrAhead marks a stored offset past the end of its partition.
var ErrAhead = errors.New("a store is ahead of the log, so it was filled from another one")

// Reader reads the committed records of some partitions. It is for one goroutine.
type Reader struct {
	cluster *Cluster
	client  *kgo.Client
	next    Offsets
	ends    Offsets
	// behind says that the broker had more than the last poll returned.
	behind bool
}

// Read opens a reader at the given offsets, or at the oldest record where retention has passed them.
func (c *Cluster) Read(ctx context.Context, from Offsets) (*Reader, error) {
	starts, err := c.Starts(ctx, from)
	if err != nil {
		return nil, err
	}
	ends, err := c.Ends(ctx, from)
	if err != nil {
		return nil, err
	}
	r := &Reader{cluster: c, next: Offsets{}, ends: ends}
	assigned := map[string]map[int32]kgo.Offset{}
	for partition, offset := range from {
		if offset > ends[partition] {
			return nil, fmt.Errorf("%w: offset %d in partition %d of %s, which ends at %d",
				ErrAhead, offset, partition.Number, partition.Topic, ends[partition])
		}
		r.next[partition] = max(offset, starts[partition])
		name := c.Prefix() + partition.Topic
		if assigned[name] == nil {
			assigned[name] = map[int32]kgo.Offset{}
		}
		assigned[name][partition.Number] = kgo.NewOffset().At(r.next[partition])
	}
	// Transaction markers take offsets, so a reader that skipped them could not tell that it is at the end.
	r.client, err = c.Client(kgo.ConsumePartitions(assigned), kgo.KeepControlRecords())
	return r, err
}

// Close releases the reader's connections.
func (r *Reader) Close() { r.client.Close() }

// Next is the place after everything that Poll has returned.
func (r *Reader) Next() Offsets { return maps.Clone(r.next) }

// NextIn is Next for one partition.
func (r *Reader) NextIn(topic *Spec, partition int32) int64 {
	return r.next[Partition{topic.Name, partition}]
}

// CaughtUp reports whether Poll has returned all that was written before the reader was opened.
func (r *Reader) CaughtUp() bool { return r.next.Reached(r.ends) }

// Poll waits for up to limit records (zero: as many as have arrived). It returns none if only
// transaction markers arrived, or if patience is not zero and has run out.
func (r *Reader) Poll(ctx context.Context, limit int, patience time.Duration) ([]*kgo.Record, error) {
	waiting := ctx
	if patience != 0 {
		var cancel context.CancelFunc
		waiting, cancel = context.WithTimeout(ctx, patience)
		defer cancel()
	}
	fetches := r.client.PollRecords(waiting, limit)
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	for _, failure := range fetches.Errors() {
		if !errors.Is(failure.Err, context.DeadlineExceeded) {
			return nil, fmt.Errorf("read partition %d of %s: %w", failure.Partition, failure.Topic, failure.Err)
		}
	}
	r.behind = false
	records := make([]*kgo.Record, 0, fetches.NumRecords())
	fetches.EachPartition(func(fetched kgo.FetchTopicPartition) {
		for _, record := range fetched.Records {
			if !record.Attrs.IsControl() {
				records = append(records, record)
			}
		}
		if count := len(fetched.Records); count > 0 {
			last := fetched.Records[count-1]
			r.next[Partition{r.cluster.SpecOf(last).Name, last.Partition}] = last.Offset + 1
			r.behind = r.behind || last.Offset+1 < fetched.LastStableOffset
		}
	})
	return records, nil
}

// Gather is Poll for a batch: after the first records it keeps collecting until the deadline or the limit.
func (r *Reader) Gather(ctx context.Context, limit int, patience time.Duration, deadline time.Time) ([]*kgo.Record, error) {
	records, err := r.Poll(ctx, limit, patience)
	if err != nil || len(records) == 0 {
		return nil, err
	}
	return r.More(ctx, records, limit, deadline)
}

// More adds to a batch until the limit, or until the deadline has passed and there is no backlog.
func (r *Reader) More(ctx context.Context, records []*kgo.Record, limit int, deadline time.Time) (_ []*kgo.Record, err error) {
	// A trickle is fetched in a few steps rather than record by record.
	const trickle, steps, fetchWithin = 500, 4, 200 * time.Millisecond
	pause, polled := time.Until(deadline)/steps, len(records)
	for err == nil && len(records) < limit && (r.behind || time.Now().Before(deadline)) {
		patience := fetchWithin
		if !r.behind {
			if polled < trickle {
				time.Sleep(min(pause, time.Until(deadline)))
			}
			patience = max(time.Until(deadline), time.Millisecond)
		}
		var more []*kgo.Record
		more, err = r.Poll(ctx, limit-len(records), patience)
		records, polled = append(records, more...), len(more)
	}
	return records, err
}

// Replay hands over, in batches, what the partitions hold from the given offsets to their present end.
func (c *Cluster) Replay(ctx context.Context, from Offsets, each func([]*kgo.Record) error) error {
	return c.ReplayTo(ctx, from, nil, each)
}

// ReplayTo is Replay up to given offsets, unless they are nil.
func (c *Cluster) ReplayTo(ctx context.Context, from, to Offsets, each func([]*kgo.Record) error) error {
	reader, err := c.Read(ctx, from)
	if err != nil {
		return err
	}
	defer reader.Close()
	if to != nil {
		reader.ends = to.Only(from)
	}
	for !reader.CaughtUp() {
		records, err := reader.Poll(ctx, 0, 0)
		if err != nil {
			return err
		}
		if to != nil {
			records = slices.DeleteFunc(records, func(r *kgo.Record) bool { return r.Offset >= to[Partition{c.SpecOf(r).Name, r.Partition}] })
		}
		if err := each(records); err != nil {
			return err
		}
	}
	return nil
}
