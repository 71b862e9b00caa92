package warehouse

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/adloom/adloom/internal/retry"
	"github.com/adloom/adloom/topics"
)

// batch is a range of the log that a shard inserts as one. It is recorded before any of its rows,
// so that whoever has the shard next can finish exactly that range.
type batch struct {
	shard    uint16
	number   uint64
	from, to topics.Offsets
}

// id is what the batch's rows carry.
func (b *batch) id() uint64 { return b.number<<16 | uint64(b.shard) }

// lastBatch returns the shard's latest recorded batch, or one with the number zero.
func (s *Sink) lastBatch(ctx context.Context, shard uint16) (*batch, error) {
	last := &batch{shard: shard, from: topics.Offsets{}, to: topics.Offsets{}}
	if err := s.refresh(ctx, "raw_batches"); err != nil {
		return nil, err
	}
	var names []string
	var partitions []int32
	var from, to []int64
	err := s.ClickHouse.QueryRow(ctx,
		"SELECT number, topics, partitions, from_offsets, to_offsets FROM raw_batches WHERE shard = ? ORDER BY number DESC LIMIT 1", shard,
	).Scan(&last.number, &names, &partitions, &from, &to)
	if err != nil && !errors.Is(err, sql.ErrNoRows) {
		return nil, fmt.Errorf("read the last batch: %w", err)
	}
	for i, name := range names {
		partition := topics.Partition{Topic: name, Number: partitions[i]}
		last.from[partition], last.to[partition] = from[i], to[i]
	}
	return last, nil
}

// lookout says when a worker should ask ClickHouse where it is: always before it writes, and now and then while it is idle.
type lookout struct{ asked time.Time }

func (l *lookout) due(writing bool) bool {
	const idleEvery = 5 * time.Second
	if !writing && time.Since(l.asked) < idleEvery {
		return false
	}
	l.asked = time.Now()
	return true
}

// inStep notices that another worker has the shard, or that ClickHouse was emptied or restored from a backup.
func (s *Sink) inStep(ctx context.Context, last *batch) error {
	stored, err := s.lastBatch(ctx, last.shard)
	if err == nil && stored.number != last.number {
		return fmt.Errorf("the last batch in ClickHouse is %d, and not %d", stored.number, last.number)
	}
	return err
}

// sealed is the Position below which no sink will insert again, even after a crash.
func (s *Sink) sealed(ctx context.Context, _ topics.Offsets) (topics.Offsets, error) {
	const askEvery = 100 * time.Millisecond // waiters would ask more often than a query is worth
	sealed, err := topics.Offsets{}, retry.Sleep(ctx, askEvery)
	for shard := range Shards(s.Cluster) {
		last, err := s.lastBatch(ctx, uint16(shard))
		if err != nil {
			return nil, err
		}
		maps.Copy(sealed, last.from)
	}
	return sealed, err
}

// refresh makes the replica that answers fetch what was inserted through the others.
func (s *Sink) refresh(ctx context.Context, tables ...string) error {
	for _, table := range tables {
		if !s.Replicated {
			break
		}
		if err := s.ClickHouse.Exec(ctx, "SYSTEM SYNC REPLICA "+table+" LIGHTWEIGHT"); err != nil {
			return fmt.Errorf("bring a replica of %s up to date: %w", table, err)
		}
	}
	return nil
}

// record claims the batch's number for its range. ClickHouse keeps only the first insert under
// a token, so of two workers that both think they have the shard, one fails here.
func (s *Sink) record(ctx context.Context, b *batch) error {
	var names []string
	var partitions []int32
	var from, to []int64
	for partition, offset := range b.to {
		names, partitions = append(names, partition.Topic), append(partitions, partition.Number)
		from, to = append(from, b.from[partition]), append(to, offset)
	}
	row := []any{b.shard, b.number, names, partitions, from, to}
	var last *batch
	insert := func(token string) error {
		return s.insert(ctx, "raw_batches", "shard, number, topics, partitions, from_offsets, to_offsets", token, [][]any{row})
	}
	err := insertUntil("raw_batches", fmt.Sprint(b.id()), insert, func() (recorded bool, err error) {
		last, err = s.lastBatch(ctx, b.shard)
		return err == nil && last.number >= b.number, err
	})
	if err == nil && (last.number != b.number || !last.to.Reached(b.to) || !b.to.Reached(last.to)) {
		return errors.New("another worker has recorded a batch for this shard")
	}
	return err
}

// insertUntil inserts rows until they are seen to be there. A crash can leave ClickHouse with a
// token but without its rows, so each further attempt takes the next token.
func insertUntil(table, token string, insert func(token string) error, present func() (bool, error)) error {
	const attempts = 100
	for attempt := range attempts {
		if err := insert(fmt.Sprint(token, "/", attempt)); err != nil {
			return err
		}
		if done, err := present(); done || err != nil {
			return err
		}
	}
	return fmt.Errorf("rows inserted into %s do not show", table)
}

func (s *Sink) insertRows(ctx context.Context, t *table, token string, rows [][]any) error {
	return s.insert(ctx, t.name, strings.Join(t.columns, ", ")+", batch, log_partition, log_offset", token, rows)
}

func (s *Sink) insert(ctx context.Context, table, columns, token string, rows [][]any) error {
	if len(rows) == 0 {
		return nil
	}
	ctx = clickhouse.Context(ctx, clickhouse.WithSettings(clickhouse.Settings{
		"insert_deduplication_token": token, "async_insert": 0,
	}))
	insert, err := s.ClickHouse.PrepareBatch(ctx, "INSERT INTO "+table+" ("+columns+")")
	if err != nil {
		return fmt.Errorf("insert into %s: %w", table, err)
	}
	defer insert.Close()
	for _, row := range rows {
		if err := insert.Append(row...); err != nil {
			return fmt.Errorf("insert into %s: %w", table, err)
		}
	}
	if err := insert.Send(); err != nil {
		return fmt.Errorf("insert into %s: %w", table, err)
	}
	return nil
}
