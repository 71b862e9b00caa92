package delivery

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/adloom/adloom/internal/metrics"
	"github.com/adloom/adloom/internal/progress"
	"github.com/adloom/adloom/processors/internal/transaction"
	"github.com/adloom/adloom/topics"
	"github.com/adloom/adloom/topics/pb"
)

const (
	maxBatch = 10_000
	// Rows are large, so they are stored less often than events are passed on: at about rowBytesPerSecond.
	rowBytesPerSecond = 1 << 20
	shortestRowPause  = 50 * time.Millisecond
	longestRowPause   = 5 * time.Second
)

// Processor runs a Ledger over a partition of `unbilled`.
type Processor struct {
	Cluster  *topics.Cluster
	Progress *progress.Board
	Metrics  *metrics.Set
}

type worker struct {
	*Processor
	partition  int32
	writer     *transaction.Writer
	ledger     *Ledger
	checkpoint *pb.Checkpoint
	rowsDue    time.Time
}

// Run takes over a partition and charges its events until an error.
func (p *Processor) Run(ctx context.Context, partition int32) error {
	writer, err := transaction.Open(ctx, p.Cluster, topics.Delivery.Spec, partition)
	if err != nil {
		return err
	}
	defer writer.Close()
	w := &worker{Processor: p, partition: partition, writer: writer, ledger: NewLedger(), checkpoint: new(pb.Checkpoint)}
	if err := p.Cluster.Replay(ctx, topics.Delivery.At(partition, 0), w.restore); err != nil {
		return err
	}
	reader, err := p.Cluster.Read(ctx, topics.Unbilled.At(partition, w.checkpoint.Stored))
	if err != nil {
		return err
	}
	defer reader.Close()
	for {
		// Redis is not needed for charging, so a failure here only delays those who wait for progress.
		_ = p.Progress.Post(ctx, progress.Delivery, topics.Unbilled.At(partition, w.checkpoint.Stored))
		patience := progress.Heartbeat
		if w.ledger.HasChanges() {
			patience = max(time.Until(w.rowsDue), time.Millisecond)
		}
		records, err := reader.Gather(ctx, maxBatch, patience, writer.NextCommit())
		if err != nil {
			return err
		}
		if err := w.process(ctx, records, reader.NextIn(topics.Unbilled.Spec, partition)); err != nil {
			return err
		}
		p.Metrics.Stored("billing", records)
	}
}

func (w *worker) restore(records []*kgo.Record) error {
	for _, record := range records {
		if checkpoint := topics.CheckpointOf(record); checkpoint != nil {
			w.checkpoint = checkpoint
			continue
		}
		row, err := topics.Delivery.Decode(record.Value)
		if err == nil {
			err = w.ledger.Load(string(record.Key), row)
		}
		if err != nil {
			return fmt.Errorf("restore the delivery of %q: %w", record.Key, err)
		}
	}
	return nil
}

// process charges a batch. After a restart, events that were passed on but are not in the stored rows
// are charged again without being passed on again.
func (w *worker) process(ctx context.Context, records []*kgo.Record, next int64) error {
	outputs, arena, e := make([]*kgo.Record, 0, len(records)+1), w.Cluster.NewArena(), new(pb.Event)
	for _, record := range records {
		*e = pb.Event{}
		err := e.UnmarshalVTUnsafe(record.Value)
		topic, known := topics.ByEventType[e.Type]
		if err != nil || !known {
			slog.Warn("skipping a record that Adloom did not write", "topic", record.Topic, "offset", record.Offset)
			continue
		}
		if w.ledger.Charge(e); record.Offset >= w.checkpoint.Next {
			outputs = append(outputs, topic.Append(arena, cmp.Or(e.Visitor, e.Decision), e))
		}
	}
	checkpoint := &pb.Checkpoint{Next: max(next, w.checkpoint.Next), Stored: w.checkpoint.Stored}
	if !w.ledger.HasChanges() || !time.Now().Before(w.rowsDue) {
		checkpoint.Stored, outputs = next, w.appendRows(outputs)
	}
	if checkpoint.EqualVT(w.checkpoint) {
		return nil
	}
	if _, err := w.writer.Commit(ctx, outputs, checkpoint); err != nil {
		return err
	}
	arena.Release()
	w.checkpoint = checkpoint
	return nil
}

func (w *worker) appendRows(records []*kgo.Record) []*kgo.Record {
	size := 0
	w.ledger.Changed(func(lineItem string, row *pb.Delivery) {
		record := topics.Delivery.Record(w.Cluster, lineItem, row)
		records, size = append(records, record), size+len(record.Value)
	})
	if size > 0 {
		pause := time.Second * time.Duration(size) / rowBytesPerSecond
		w.rowsDue = time.Now().Add(min(max(pause, shortestRowPause), longestRowPause))
	}
	return records
}
