package indexer

import (
	"context"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/adloom/adloom/processors/internal/transaction"
	"github.com/adloom/adloom/topics"
	"github.com/adloom/adloom/topics/catalog"
	"github.com/adloom/adloom/topics/index"
	"github.com/adloom/adloom/topics/pb"
)

// Processor writes each revision of the catalog to the index topic, as one transaction.
type Processor struct {
	Cluster *topics.Cluster
	Catalog *catalog.Follower

	written map[string]uint64 // a hash of each key's value, so that only differences are written
}

// Run rebuilds the whole index, writes what differs from the topic, and then follows the catalog until an error.
func (p *Processor) Run(ctx context.Context, partition int32) error {
	writer, err := transaction.Open(ctx, p.Cluster, topics.Index.Spec, partition)
	if err != nil {
		return err
	}
	defer writer.Close()
	p.written = map[string]uint64{}
	if err := p.Cluster.Replay(ctx, topics.Index.At(partition, 0), p.restore); err != nil {
		return err
	}
	before := new(catalog.Snapshot)
	after, err := p.Catalog.Current(ctx)
	for ; err == nil; after, err = p.Catalog.Await(ctx, before.Next+1) {
		records := p.records(Diff(before, after, time.Now()))
		if _, err := writer.Commit(ctx, records, &pb.Checkpoint{Next: after.Next, Stored: after.Next, Revision: after.Revision}); err != nil {
			return err
		}
		before = after
	}
	return err
}

func (p *Processor) restore(records []*kgo.Record) error {
	for _, record := range records {
		if topics.CheckpointOf(record) == nil {
			p.note(record)
		}
	}
	return nil
}

// note remembers a record, and reports whether it changes the topic.
func (p *Processor) note(record *kgo.Record) bool {
	old, existed := p.written[string(record.Key)]
	if record.Value == nil {
		delete(p.written, string(record.Key))
		return existed
	}
	hash := xxhash.Sum64(record.Value)
	p.written[string(record.Key)] = hash
	return !existed || hash != old
}

func (p *Processor) records(update Update) (records []*kgo.Record) {
	put := func(key string, value *pb.IndexRecord) bool {
		record := topics.Index.Record(p.Cluster, key, value)
		changes := p.note(record)
		if changes {
			records = append(records, record)
		}
		return changes
	}
	for key, value := range update {
		put(key, value)
		// A zone that shrank or was deleted leaves parts behind.
		if kind, zone, part := index.ParseKey(key); kind == catalog.Zones && value == nil {
			for part++; put(index.ChunkKey(zone, part), nil); {
				part++
			}
		}
	}
	return records
}
