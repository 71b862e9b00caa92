package topics

import (
	"context"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kgo"
)

// Follower hands over each record of a topic with one partition, for a view that is kept in memory.
type Follower struct {
	Cluster *Cluster
	Topic   *Spec
	Each    func(*kgo.Record)

	next atomic.Int64
}

// Position is how far the topic has been handed over.
func (f *Follower) Position() Offsets { return f.Topic.At(0, f.next.Load()) }

// Run follows the topic until an error. It may then be run again, and continues where it was.
func (f *Follower) Run(ctx context.Context) error {
	reader, err := f.Cluster.Read(ctx, f.Position())
	if err != nil {
		return err
	}
	defer reader.Close()
	for {
		f.next.Store(reader.NextIn(f.Topic, 0))
		records, err := reader.Poll(ctx, 0, 0)
		if err != nil {
			return err
		}
		for _, record := range records {
			f.Each(record)
		}
	}
}
