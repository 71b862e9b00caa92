package warehouse

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/adloom/adloom/internal/audit"
	"github.com/adloom/adloom/internal/progress"
	"github.com/adloom/adloom/topics"
	"github.com/adloom/adloom/topics/event"
)

// auditor compares the warehouse with the log, and may mend what differs. It keeps to the part of the log
// that the sinks are done with, so they go on beside it, and it leaves alone what is older than the log.
type auditor struct {
	*Sink
	report *audit.Report
	mend   bool
	sealed topics.Offsets
	// Rows from before oldest may be dropped at any moment.
	oldest       time.Time
	erased       map[string]bool
	erasuresNext topics.Offsets
}

// Verify compares the raw rows with the log, and the rollups with the raw rows.
func (s *Sink) Verify(ctx context.Context, report *audit.Report) error {
	return s.audit(ctx, "verifying", &auditor{report: report})
}

// Rebuild writes again whatever Verify would find wrong.
func (s *Sink) Rebuild(ctx context.Context, report *audit.Report) error {
	if err := s.Schema.Recreate(ctx); err != nil {
		return err
	}
	return s.audit(ctx, "rebuilding", &auditor{report: report, mend: true})
}

func (s *Sink) audit(ctx context.Context, doing string, a *auditor) (err error) {
	a.Sink, a.oldest = s, time.Now().Add(-event.Retention).Truncate(time.Second)
	a.erased, a.erasuresNext = map[string]bool{}, s.Cluster.Beginning(topics.Erasures.Spec)
	if err := a.catalog(ctx); err != nil {
		return err
	}
	if err := s.Progress.AwaitWarehouse(ctx, s.sealed, sourceTopics()); err != nil {
		return err
	}
	if a.sealed, err = s.sealed(ctx, nil); err != nil {
		return err
	}
	for _, spec := range sourceTopics() {
		compare := a.stream
		if sources[spec].table.replacing {
			compare = a.latest
		}
		if err := s.refresh(ctx, sources[spec].table.name); err != nil {
			return err
		}
		if err := compare(ctx, doing+" "+spec.Name, spec); err != nil {
			return err
		}
	}
	for _, rollup := range Rollups {
		if err := a.rollup(ctx, doing+" "+rollup, rollup); err != nil {
			return err
		}
	}
	return nil
}

func (a *auditor) differs(how string, args ...any) {
	if !a.mend {
		a.report.Differs("clickhouse", how, args...)
	}
}

// readErasures catches up with who has been erased, and returns the new ones.
func (a *auditor) readErasures(ctx context.Context) (added []*kgo.Record, err error) {
	err = a.Cluster.Replay(ctx, a.erasuresNext, func(records []*kgo.Record) error {
		for _, record := range records {
			a.erased[string(record.Key)] = true
			a.erasuresNext[topics.Partition{Topic: topics.Erasures.Name, Number: record.Partition}] = record.Offset + 1
		}
		added = append(added, records...)
		return nil
	})
	return added, err
}

// insertAgain stores records of one partition, without what erasures have taken from them.
func (a *auditor) insertAgain(ctx context.Context, records []*kgo.Record) error {
	if len(records) == 0 {
		return nil
	}
	if _, err := a.readErasures(ctx); err != nil {
		return err
	}
	// The number zero comes before every batch of the shard.
	for key, rows := range a.blocks(&batch{shard: uint16(records[0].Partition % Shards(a.Cluster))}, records) {
		rows = slices.DeleteFunc(rows, func(row []any) bool { return !key.table.without(a.erased, row) })
		if err := a.insertRows(ctx, key.table, rand.Text(), rows); err != nil {
			return err
		}
	}
	// The eraser may have passed these just before the insert.
	added, err := a.readErasures(ctx)
	if err != nil || added == nil {
		return err
	}
	return a.scrub(ctx, added)
}

func (a *auditor) catalog(ctx context.Context) error {
	snapshot, err := a.Catalog.Current(ctx)
	if err != nil {
		return err
	}
	rows := catalogRows(snapshot, 0)
	if a.mend {
		return a.insert(ctx, "raw_catalog", catalogColumns, rand.Text(), rows)
	}
	if err := progress.Await(ctx, "the catalog sink", a.Progress.Warehoused, topics.Catalog.At(0, snapshot.Next)); err != nil {
		return err
	}
	missing := map[[2]any]uint64{}
	for _, row := range rows {
		missing[[2]any(row)] = row[len(row)-1].(uint64)
	}
	a.report.Checked("catalog rows in ClickHouse", len(missing))
	var kind, id string
	var revision uint64
	err = a.scan(ctx, "SELECT kind, id, revision FROM raw_catalog", []any{&kind, &id, &revision}, func() {
		if revision >= missing[[2]any{kind, id}] {
			delete(missing, [2]any{kind, id})
		}
	})
	if err == nil && len(missing) > 0 {
		a.differs("%d rows of the catalog are missing or old", len(missing))
	}
	return err
}

// scan reads each row of a query into some variables.
func (s *Sink) scan(ctx context.Context, query string, into []any, each func()) error {
	rows, err := s.ClickHouse.Query(ctx, query)
	if err != nil {
		return fmt.Errorf("read ClickHouse: %w", err)
	}
	defer rows.Close()
	for rows.Next() {
		if err := rows.Scan(into...); err != nil {
			return err
		}
		each()
	}
	return rows.Err()
}
