package catalog

import (
	"context"
	"sync/atomic"

	"github.com/adloom/adloom/topics"
)

// Follower keeps the latest snapshot in memory.
type Follower struct {
	cluster *topics.Cluster
	fold    *Fold
	latest  atomic.Pointer[published]
}

type published struct {
	snapshot *Snapshot
	replaced chan struct{}
}

// NewFollower returns a follower that holds the empty catalog until it runs.
func NewFollower(cluster *topics.Cluster) *Follower {
	f := &Follower{cluster: cluster, fold: NewFold()}
	f.latest.Store(&published{new(Snapshot), make(chan struct{})})
	return f
}

// Run follows the topic until an error. It may then be run again, and continues where it was.
func (f *Follower) Run(ctx context.Context) error {
	reader, err := f.cluster.Read(ctx, f.Position())
	if err != nil {
		return err
	}
	defer reader.Close()
	for {
		records, err := reader.Poll(ctx, 0, 0)
		if err != nil {
			return err
		}
		for _, record := range records {
			f.fold.Add(record)
		}
		if reader.CaughtUp() {
			close(f.latest.Swap(&published{f.fold.Snapshot(), make(chan struct{})}).replaced)
		}
	}
}

// Snapshot is the latest that has been read.
func (f *Follower) Snapshot() *Snapshot { return f.latest.Load().snapshot }

// Position is how far the topic has been read.
func (f *Follower) Position() topics.Offsets { return topics.Catalog.At(0, f.Snapshot().Next) }

// Await returns a snapshot that has been read up to the given offset.
func (f *Follower) Await(ctx context.Context, next int64) (*Snapshot, error) {
	for {
		latest := f.latest.Load()
		if latest.snapshot.Next >= next {
			return latest.snapshot, nil
		}
		select {
		case <-latest.replaced:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// Current returns a snapshot with every change that was made before the call.
func (f *Follower) Current(ctx context.Context) (*Snapshot, error) {
	ends, err := f.cluster.Ends(ctx, f.Position())
	if err != nil {
		return nil, err
	}
	return f.Await(ctx, ends[topics.Partition{Topic: topics.Catalog.Name}])
}
