// Package transaction commits a processor's outputs, table rows and checkpoint as one.
package transaction

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/adloom/adloom/topics"
	"github.com/adloom/adloom/topics/pb"
)

const (
	timeout = 20 * time.Second
	// stopGrace lets a commit finish during shutdown, so that it does not hold up readers until it times out.
	stopGrace = 3 * time.Second
	// Under load, commits are spaced so that batches grow and the cost of each is shared.
	longestSpacing = 25 * time.Millisecond
)

// Writer is the only writer of one partition of a table. After any error it must be closed.
type Writer struct {
	cluster    *topics.Cluster
	client     *kgo.Client
	table      *topics.Spec
	partition  int32
	nextCommit time.Time
}

// Open takes over a partition of a table: the earlier writer's open transaction is aborted, and it can commit no other.
func Open(ctx context.Context, cluster *topics.Cluster, table *topics.Spec, partition int32) (*Writer, error) {
	client, err := cluster.Client(
		kgo.TransactionalID(fmt.Sprint(cluster.Name(table), "-", partition)),
		kgo.TransactionTimeout(timeout),
		kgo.ManualFlushing(),
		kgo.MaxBufferedRecords(math.MaxInt32),
		kgo.ConcurrentTransactionsBackoff(2*time.Millisecond),
	)
	if err != nil {
		return nil, err
	}
	if _, _, err := client.ProducerID(ctx); err != nil {
		client.Close()
		return nil, fmt.Errorf("take over %s: %w", table.Name, err)
	}
	return &Writer{cluster: cluster, client: client, table: table, partition: partition}, nil
}

// Close releases the writer's connections.
func (w *Writer) Close() { w.client.Close() }

// NextCommit is when the next batch is best committed.
func (w *Writer) NextCommit() time.Time { return w.nextCommit }

// Commit writes the records and the checkpoint, all or none. It sets the records' offsets, and returns the checkpoint's.
func (w *Writer) Commit(ctx context.Context, records []*kgo.Record, checkpoint *pb.Checkpoint) (int64, error) {
	committing, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(stopGrace, cancel) })()

	started := time.Now()
	if err := w.client.BeginTransaction(); err != nil {
		return 0, fmt.Errorf("begin a transaction: %w", err)
	}
	last := w.cluster.CheckpointRecord(w.table, w.partition, checkpoint)
	produced := kgo.AbortingFirstErrPromise(w.client)
	for _, record := range append(records, last) {
		w.client.Produce(context.Background(), record, produced.Promise())
	}
	err := w.client.Flush(committing)
	if err == nil {
		err = produced.Err()
	}
	if err == nil {
		err = w.client.EndTransaction(committing, kgo.TryCommit)
	}
	if err != nil {
		return 0, fmt.Errorf("commit to %s: %w", w.table.Name, err)
	}
	w.nextCommit = time.Now().Add(min(5*time.Since(started), longestSpacing))
	return last.Offset, nil
}
