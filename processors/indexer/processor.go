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

// Run rebuilds the whole index, and then follows the catalog until an error.
func (p *Processor) Run(ctx context.Context, _ int32) error {
	writer, before, err := p.takeOver(ctx)
	if err != nil {
		return err
	}
	defer writer.Close()
	for {
		after, err := p.Catalog.Await(ctx, before.Next+1)
		if err == nil {
			err = p.commit(ctx, writer, Diff(before, after, time.Now()), after)
		}
		if err != nil {
			return err
		}
		before = after
	}
}

// takeOver builds everything, and writes what differs from the topic.
func (p *Processor) takeOver(ctx context.Context) (writer *transaction.Writer, snapshot *catalog.Snapshot, err error) {
	if writer, err = transaction.Open(ctx, p.Cluster, topics.Index.Spec, 0); err != nil {
		return nil, nil, err
	}
	p.written = map[string]uint64{}
	if err = p.Cluster.Replay(ctx, topics.Index.At(0, 0), p.restore); err == nil {
		snapshot, err = p.Catalog.Current(ctx)
	}
	if err == nil {
		update := Diff(new(catalog.Snapshot), snapshot, time.Now())
		for key := range p.written {
			update.expect(key)
		}
		err = p.commit(ctx, writer, update, snapshot)
	}
	if err != nil {
		writer.Close()
	}
	return writer, snapshot, err
}

func (p *Processor) commit(ctx context.Context, writer *transaction.Writer, update Update, of *catalog.Snapshot) error {
	_, err := writer.Commit(ctx, p.records(update), &pb.Checkpoint{Next: of.Next, Stored: of.Next, Revision: of.Revision})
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
