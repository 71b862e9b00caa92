package ingest

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/adloom/adloom/ingest/spool"
	"github.com/adloom/adloom/internal/metrics"
	"github.com/adloom/adloom/internal/retry"
	"github.com/adloom/adloom/internal/web"
	"github.com/adloom/adloom/topics"
	"github.com/adloom/adloom/topics/pb"
)

// Intake makes events durable: in Kafka or, if that does not answer in time, in the spool.
// An event that was given up on may reach Kafka both ways, so each is numbered for the visitor processor.
type Intake struct {
	cluster *topics.Cluster
	log     *logWriter
	spool   *spool.Spool
	metrics *metrics.Set
	within  time.Duration

	sender    uint64
	sequences []atomic.Uint64 // by partition
	// away spares requests the wait, from a failure until Kafka has taken a part of the spool.
	away atomic.Bool
}

func newIntake(d Dependencies, log *logWriter) (*Intake, error) {
	opened, err := spool.Open(d.SpoolDir, d.SpoolLimit)
	if err != nil {
		return nil, fmt.Errorf("cannot write the spool (%w); choose another folder with --data", err)
	}
	d.Metrics.SpoolLimit.Set(float64(d.SpoolLimit))
	return &Intake{
		cluster: d.Cluster, log: log, spool: opened, metrics: d.Metrics, within: d.SpoolAfter,
		sender: rand.Uint64() | 1, sequences: make([]atomic.Uint64, d.Cluster.Partitions(topics.Events.Spec)),
	}, nil
}

// Ready says why events cannot be taken, or nothing.
func (in *Intake) Ready(ctx context.Context) error {
	full := in.spool.Room()
	if full == nil || !in.away.Load() && in.cluster.Ping(ctx) == nil {
		return nil
	}
	return full
}

// Spooled is the number of bytes that Kafka does not have yet.
func (in *Intake) Spooled() int64 { return in.spool.Bytes() }

// take returns once the events are durable. After an error some may still be stored.
func (in *Intake) take(events ...*pb.Event) error {
	away := in.away.Load()
	if away && errors.Is(in.spool.Room(), spool.ErrFull) { // before they are numbered, which would leave a gap
		return web.Unavailable("Kafka is away, and the spool is full", spool.ErrFull)
	}
	records, entries := make([]*kgo.Record, 0, 1), make([]spool.Entry, 0, 1)
	for _, e := range events {
		partition := in.cluster.PartitionOf(e.Visitor)
		e.Sender, e.Sequence = in.sender, in.sequences[partition].Add(1)
		record := topics.Events.RecordIn(in.cluster, partition, e.Visitor, e)
		records, entries = append(records, record), append(entries, spool.EntryOf(record))
	}
	if !away {
		// A large batch may well take longer.
		err := in.log.produce(in.within*time.Duration(1+len(records)/1000), records...)
		if err == nil {
			return nil
		}
		if !in.away.Swap(true) {
			slog.Warn("spooling events, because Kafka did not acknowledge one", "error", err)
		}
	}
	if err := in.spool.Append(entries...); err != nil {
		return web.Unavailable("Kafka did not acknowledge the write, and the spool cannot take it", err)
	}
	in.metrics.Spooled.Add(float64(len(entries)))
	return nil
}

// SendSpooled keeps sending on what is in the spool, until an error.
func (in *Intake) SendSpooled(ctx context.Context) error {
	return retry.Every(ctx, 500*time.Millisecond, in.drain)
}

func (in *Intake) drain(ctx context.Context) error {
	defer func() { in.metrics.SpoolBytes.Set(float64(in.Spooled())) }()
	err := in.spool.Drain(func(entries []spool.Entry) error {
		in.metrics.SpoolBytes.Set(float64(in.Spooled()))
		records := make([]*kgo.Record, len(entries))
		for i, entry := range entries {
			records[i] = &kgo.Record{Topic: in.cluster.Name(topics.Events.Spec), Partition: entry.Partition, Key: entry.Key, Value: entry.Value}
		}
		sent := make(chan error, 1)
		go func() { sent <- in.log.produce(acknowledgeWithin, records...) }()
		select {
		case err := <-sent:
			if err == nil {
				in.away.Store(false)
			}
			return err
		case <-ctx.Done():
			return ctx.Err()
		}
	})
	if err == nil { // also if another process has sent it, or if nothing could be spooled
		in.away.Store(false)
	}
	return err
}
