// Package warehouse copies the checked topics into ClickHouse, each record exactly once.
// Its place in the log is kept in ClickHouse too, so an empty database fills itself.
package warehouse

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/adloom/adloom/internal/metrics"
	"github.com/adloom/adloom/internal/progress"
	"github.com/adloom/adloom/topics"
	"github.com/adloom/adloom/topics/catalog"
	"github.com/adloom/adloom/topics/event"
)

const (
	// maxBatch is well under the million rows up to which ClickHouse stores an insert atomically.
	maxBatch = 200_000
	// Every insert makes a part, so under load they are spaced. After a quiet spell only shortestWait applies.
	spacing      = 500 * time.Millisecond
	shortestWait = 30 * time.Millisecond
	// insertWithin stops a worker that was paused from inserting after ClickHouse has forgotten its tokens.
	insertWithin       = 2 * time.Minute
	partitionsPerShard = 8
)

// Shards is the number of sinks. Each takes several partitions, to make fewer and larger inserts.
func Shards(cluster *topics.Cluster) int32 {
	return (cluster.Partitions(topics.Events.Spec) + partitionsPerShard - 1) / partitionsPerShard
}

// Sink fills the warehouse from one shard of the partitions.
type Sink struct {
	Cluster    *topics.Cluster
	Catalog    *catalog.Follower
	Progress   *progress.Board
	ClickHouse clickhouse.Conn
	Metrics    *metrics.Set
	Schema     Schema
	// Replicated says that the tables are, so that a query may reach a replica that is behind.
	Replicated bool
}

// Schema makes the tables.
type Schema interface {
	// Migrate brings them up to date.
	Migrate(context.Context) error
	// Recreate also makes those that were dropped.
	Recreate(context.Context) error
}

// Run finishes the shard's last batch, and inserts further ones until an error.
func (s *Sink) Run(ctx context.Context, shard int32) error {
	if err := s.Schema.Migrate(ctx); err != nil {
		return err
	}
	last, err := s.lastBatch(ctx, uint16(shard))
	if err != nil {
		return err
	}
	if err := s.finish(ctx, last); err != nil {
		return err
	}
	own := s.Cluster.Beginning(sourceTopics()...)
	maps.DeleteFunc(own, func(p topics.Partition, _ int64) bool { return p.Number%Shards(s.Cluster) != shard })
	reader, err := s.Cluster.Read(ctx, last.to.Only(own))
	if err != nil {
		return err
	}
	defer reader.Close()
	return s.follow(ctx, reader, last)
}

// follow leaves only its last batch open to being inserted again, and seals that with an empty one when it is idle.
func (s *Sink) follow(ctx context.Context, reader *topics.Reader, last *batch) error {
	done, due, watch := reader.Next(), time.Time{}, lookout{}
	for {
		// Redis is not needed for inserting, so a failure here only delays those who wait for progress.
		_ = s.Progress.Post(ctx, progress.Warehouse, done)
		records, err := s.gather(ctx, reader, due)
		if err != nil {
			return err
		}
		next := &batch{shard: last.shard, number: last.number + 1, from: done, to: reader.Next()}
		blocks, idle := s.blocks(next, records), done.Reached(next.to)
		writing := len(blocks) > 0 || idle && !last.from.Reached(done)
		if watch.due(writing) {
			if err := s.inStep(ctx, last); err != nil {
				return err
			}
		}
		if len(blocks) > 0 {
			due = time.Now().Add(spacing)
		}
		if writing {
			if err := s.store(ctx, next, blocks); err != nil {
				return err
			}
			last = next
			s.Metrics.Stored("warehouse", records)
		}
		done = next.to
	}
}

func (s *Sink) gather(ctx context.Context, reader *topics.Reader, due time.Time) ([]*kgo.Record, error) {
	first, err := reader.Poll(ctx, maxBatch, progress.Heartbeat)
	if err != nil || len(first) == 0 {
		return first, err
	}
	wait := max(time.Until(due), shortestWait)
	return reader.More(ctx, first, maxBatch, time.Now().Add(wait))
}

// block is the rows of a batch that ClickHouse stores atomically: those of one table and month.
type block struct {
	table *table
	month int
}

func (s *Sink) blocks(b *batch, records []*kgo.Record) map[block][][]any {
	blocks := map[block][][]any{}
	// ClickHouse drops rows past their time as they arrive, and the sink would wait in vain to see them.
	oldest := time.Now().Add(-event.Retention - 24*time.Hour)
	for _, record := range records {
		source := sources[s.Cluster.SpecOf(record)]
		row, err := source.row(record)
		if err != nil {
			slog.Warn("skipping a record that Adloom did not write", "topic", record.Topic, "offset", record.Offset)
		}
		if row == nil {
			continue
		}
		key := block{table: source.table}
		if !source.table.replacing {
			first := row[0].(time.Time)
			if first.Before(oldest) {
				continue
			}
			key.month = first.Year()*100 + int(first.Month())
		}
		blocks[key] = append(blocks[key], append(row, b.id(), record.Partition, record.Offset))
	}
	return blocks
}

func (k block) token(b *batch) string { return fmt.Sprint(b.id(), "/", k.month) }

// write is one atomic insert.
type write struct {
	table  string
	insert func(token string) error
}

// writes lists what stores a block, in order: its rows, and then their sums.
func (s *Sink) writes(ctx context.Context, b *batch, key block, rows [][]any) []write {
	writes := []write{{key.table.name, func(token string) error { return s.insertRows(ctx, key.table, token, rows) }}}
	if key.table == adEvents {
		for _, rollup := range Rollups {
			writes = append(writes, write{rollup, func(token string) error { return s.rollUp(ctx, rollup, b, key.month, token) }})
		}
	}
	return writes
}

func (s *Sink) store(ctx context.Context, b *batch, blocks map[block][][]any) error {
	ctx, cancel := context.WithTimeout(ctx, insertWithin)
	defer cancel()
	if err := s.record(ctx, b); err != nil {
		return err
	}
	for key, rows := range blocks {
		for _, w := range s.writes(ctx, b, key, rows) {
			if err := w.insert(key.token(b) + "/0"); err != nil {
				return err
			}
		}
	}
	return nil
}
