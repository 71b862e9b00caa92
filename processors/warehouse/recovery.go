package warehouse

import (
	"context"
	"fmt"
	"maps"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/adloom/adloom/topics"
)

// finish inserts the blocks of a batch that are not in ClickHouse. Any may or may not have arrived.
func (s *Sink) finish(ctx context.Context, b *batch) error {
	if b.number == 0 {
		return nil
	}
	records, err := s.reread(ctx, b)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, insertWithin)
	defer cancel()
	for key, rows := range s.blocks(b, records) {
		for _, w := range s.writes(ctx, b, key, rows) {
			present := func() (bool, error) { return s.holds(ctx, w.table, b, key.month) }
			if key.table.replacing {
				err = w.insert("")
			} else if done, failure := present(); !done {
				if err = failure; err == nil {
					err = insertUntil(w.table, key.token(b), w.insert, present)
				}
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *Sink) reread(ctx context.Context, b *batch) (records []*kgo.Record, err error) {
	from := maps.Clone(b.from)
	maps.DeleteFunc(from, func(partition topics.Partition, offset int64) bool { return offset == b.to[partition] })
	if len(from) == 0 {
		return nil, nil
	}
	err = s.Cluster.ReplayTo(ctx, from, b.to, func(polled []*kgo.Record) error {
		records = append(records, polled...)
		return nil
	})
	return records, err
}

func (s *Sink) holds(ctx context.Context, table string, b *batch, month int) (bool, error) {
	if err := s.refresh(ctx, table); err != nil {
		return false, err
	}
	var rows uint64
	query := "SELECT count() FROM " + table + " WHERE _partition_id = ? AND batch = ?"
	if err := s.ClickHouse.QueryRow(ctx, query, fmt.Sprint(month), b.id()).Scan(&rows); err != nil {
		return false, fmt.Errorf("count a batch in %s: %w", table, err)
	}
	return rows > 0, nil
}
