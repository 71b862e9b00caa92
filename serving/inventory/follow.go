package inventory

import (
	"context"
	"fmt"
	"maps"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/adloom/adloom/internal/retry"
	"github.com/adloom/adloom/topics"
	"github.com/adloom/adloom/topics/pb"
)

// Follower keeps a store in step with the index and delivery topics. While Kafka is away the store stays as it is.
type Follower struct {
	cluster     *topics.Cluster
	store       *Store
	indexNext   topics.Offsets
	indexLoaded chan struct{}
	deliveryAt  atomic.Pointer[topics.Offsets]
	loaded      atomic.Bool
}

// NewFollower returns a follower that has read nothing.
func NewFollower(cluster *topics.Cluster, store *Store) *Follower {
	f := &Follower{cluster: cluster, store: store, indexNext: cluster.Beginning(topics.Index.Spec), indexLoaded: make(chan struct{})}
	f.deliveryAt.Store(new(cluster.Beginning(topics.Delivery.Spec)))
	return f
}

// AwaitLoaded waits until both topics have been read to where they ended at the start.
func (f *Follower) AwaitLoaded(ctx context.Context) (err error) {
	for err == nil && !f.loaded.Load() {
		err = retry.Sleep(ctx, 5*time.Millisecond)
	}
	return err
}

// Position is how much of the catalog and of the delivery topic the store reflects.
func (f *Follower) Position() topics.Offsets {
	position := topics.Catalog.At(0, f.store.Index().next)
	maps.Copy(position, *f.deliveryAt.Load())
	return position
}

// FollowIndex runs until an error, after which it may be run again.
func (f *Follower) FollowIndex(ctx context.Context) error {
	reader, err := f.cluster.Read(ctx, f.indexNext)
	if err != nil {
		return err
	}
	defer reader.Close()
	// Records are applied only up to a checkpoint, and old revisions are skipped while catching up.
	pending := map[string]*pb.IndexRecord{}
	var checkpoint *pb.Checkpoint
	for {
		if reader.CaughtUp() && (checkpoint != nil || len(pending) == 0) {
			if err := f.applyIndex(pending, checkpoint); err != nil {
				return err
			}
			pending, checkpoint, f.indexNext = map[string]*pb.IndexRecord{}, nil, reader.Next()
		}
		records, err := reader.Poll(ctx, 0, 0)
		if err != nil {
			return err
		}
		for _, record := range records {
			if checkpoint = topics.CheckpointOf(record); checkpoint != nil {
				continue
			}
			if pending[string(record.Key)] = nil; record.Value == nil {
				continue
			}
			if pending[string(record.Key)], err = topics.Index.Decode(record.Value); err != nil {
				return fmt.Errorf("decode %q in the index: %w", record.Key, err)
			}
		}
	}
}

func (f *Follower) applyIndex(records map[string]*pb.IndexRecord, checkpoint *pb.Checkpoint) error {
	if checkpoint != nil {
		if err := f.store.Apply(records, checkpoint); err != nil {
			return err
		}
	}
	select {
	case <-f.indexLoaded:
	default:
		close(f.indexLoaded)
	}
	return nil
}

// FollowDelivery runs until an error, after which it may be run again.
func (f *Follower) FollowDelivery(ctx context.Context) error {
	select {
	case <-f.indexLoaded: // it says which line items need a model
	case <-ctx.Done():
		return ctx.Err()
	}
	reader, err := f.cluster.Read(ctx, *f.deliveryAt.Load())
	if err != nil {
		return err
	}
	defer reader.Close()
	for {
		if f.deliveryAt.Store(new(reader.Next())); reader.CaughtUp() {
			f.loaded.Store(true)
		}
		records, err := reader.Poll(ctx, 0, 0)
		if err != nil {
			return err
		}
		latest := map[string]*kgo.Record{}
		for _, record := range records {
			if topics.CheckpointOf(record) == nil {
				latest[string(record.Key)] = record
			}
		}
		for lineItem, record := range latest {
			row, err := topics.Delivery.Decode(record.Value)
			if err != nil {
				return fmt.Errorf("decode the delivery of %q: %w", lineItem, err)
			}
			f.store.SetDelivery(lineItem, row)
		}
	}
}
