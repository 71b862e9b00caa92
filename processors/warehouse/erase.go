package warehouse

import (
	"context"
	"fmt"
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

// What is billed stays, without its visitor.
var scrubs = map[*table]string{
	pixels: "UPDATE visitor = ''", pageviews: "UPDATE visitor = ''", adEvents: "UPDATE visitor = '', order_id = ''",
	invalid: "UPDATE visitor = '', detail = ''", sessions: "DELETE", audiences: "DELETE", memberships: "DELETE",
}

// Erase removes erased visitors from the warehouse, many at a time, until an error.
// Its place is kept in ClickHouse, so a database that fills itself again is scrubbed again.
func (s *Sink) Erase(ctx context.Context, _ int32) error {
	if err := s.Migrate(ctx); err != nil {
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
	for due := time.Now(); ; {
		done := reader.Next()
		_ = s.Progress.Post(ctx, progress.Warehouse, done)
		records, err := reader.Gather(ctx, maxErasures, progress.Heartbeat, due)
		if err != nil {
			return err
		}
		if len(records) == 0 {
			continue
		}
		if err := s.Progress.AwaitWarehouse(ctx, progress.Sealed, sourceTopics()); err != nil {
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
	ctx = clickhouse.Context(ctx, clickhouse.WithSettings(clickhouse.Settings{"mutations_sync": 2}))
	for table, change := range scrubs {
		if err := s.ClickHouse.Exec(ctx, "ALTER TABLE "+table.name+" "+change+" WHERE xxHash64(visitor) IN ("+strings.Join(hashes, ",")+")"); err != nil {
			return fmt.Errorf("erase visitors from %s: %w", table.name, err)
		}
	}
	return nil
}
