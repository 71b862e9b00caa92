package warehouse

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/cespare/xxhash/v2"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/adloom/adloom/internal/progress"
	"github.com/adloom/adloom/topics"
)

const (
	// maxErasures keeps a round's statements under ClickHouse's limit of 256 KB.
	maxErasures = 10_000
	// Rounds rewrite parts, so each is followed by a rest of this many times its length.
	restPerRound = 5
)

// Erase removes erased visitors from the warehouse, many at a time, until an error.
// Its place is kept in ClickHouse, so a database that fills itself again is scrubbed again.
func (s *Sink) Erase(ctx context.Context, _ int32) error {
	if err := s.Schema.Migrate(ctx); err != nil {
		return err
	}
	const eraserShard = 1<<16 - 1
	last, err := s.lastBatch(ctx, eraserShard)
	if err != nil {
		return err
	}
	reader, err := s.Cluster.Read(ctx, last.to.Only(s.Cluster.Beginning(topics.Erasures.Spec)))
	if err != nil {
		return err
	}
	defer reader.Close()
	for due, watch := time.Now(), new(lookout); ; {
		done := reader.Next()
		_ = s.Progress.Post(ctx, progress.Warehouse, done)
		records, err := reader.Gather(ctx, maxErasures, progress.Heartbeat, due)
		if err == nil && watch.due(len(records) > 0) {
			err = s.inStep(ctx, last)
		}
		if err != nil {
			return err
		}
		if len(records) == 0 {
			continue
		}
		if err := s.Progress.AwaitWarehouse(ctx, s.sealed, sourceTopics()); err != nil {
			return err
		}
		started := time.Now()
		if err := s.scrub(ctx, records); err != nil {
			return err
		}
		due, last = time.Now().Add(restPerRound*time.Since(started)), &batch{shard: eraserShard, number: last.number + 1, from: done, to: reader.Next()}
		if err := s.record(ctx, last); err != nil {
			return err
		}
	}
}

// scrub names the visitors by a hash, because ClickHouse keeps the text of its mutations.
func (s *Sink) scrub(ctx context.Context, erasures []*kgo.Record) error {
	hashes := make([]string, len(erasures))
	for i, record := range erasures {
		hashes[i] = strconv.FormatUint(xxhash.Sum64(record.Key), 10)
	}
	for _, t := range tables {
		change := "DELETE"
		if t.personal != nil {
			change = "UPDATE " + strings.Join(t.personal, " = '', ") + " = ''"
		}
		if err := s.mutate(ctx, t, change+" WHERE xxHash64(visitor) IN ("+strings.Join(hashes, ",")+")"); err != nil {
			return err
		}
	}
	return nil
}

// without does to a row what scrub would, and reports whether it stays.
func (t *table) without(erased map[string]bool, row []any) (stays bool) {
	if !erased[row[slices.Index(t.columns, "visitor")].(string)] {
		return true
	}
	for _, column := range t.personal {
		row[slices.Index(t.columns, column)] = ""
	}
	return t.personal != nil
}

func (s *Sink) mutate(ctx context.Context, t *table, change string) error {
	ctx = clickhouse.Context(ctx, clickhouse.WithSettings(clickhouse.Settings{"mutations_sync": 2}))
	if err := s.ClickHouse.Exec(ctx, "ALTER TABLE "+t.name+" "+change); err != nil {
		return fmt.Errorf("rewrite rows of %s: %w", t.name, err)
	}
	return nil
}
