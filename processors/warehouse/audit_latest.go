package warehouse

import (
	"context"
	"fmt"
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/adloom/adloom/topics"
)

// latest checks that a replacing table has each key's last record.
func (a *auditor) latest(ctx context.Context, step string, spec *topics.Spec) error {
	return a.report.Each(step, int(a.Cluster.Partitions(spec)), func(number int) error {
		from := spec.At(int32(number), 0)
		missing, err := a.missingRows(ctx, spec, int32(number))
		if err != nil || missing.IsEmpty() {
			return err
		}
		if a.differs("%s, partition %d: %d rows are missing or old", spec.Name, number, missing.GetCardinality()); !a.mend {
			return nil
		}
		return a.Cluster.Replay(ctx, from, func(records []*kgo.Record) error {
			return a.insertAgain(ctx, slices.DeleteFunc(records, func(r *kgo.Record) bool { return !missing.Contains(uint64(r.Offset)) }))
		})
	})
}

// missingRows reads the table before the log, so that the log explains every row that was replaced or erased.
func (a *auditor) missingRows(ctx context.Context, spec *topics.Spec, partition int32) (*roaring64.Bitmap, error) {
	source, stored := sources[spec], roaring64.New()
	var offset int64
	query := fmt.Sprintf("SELECT log_offset FROM %s WHERE log_partition = %d", source.table.name, partition)
	if err := a.scan(ctx, query, []any{&offset}, func() { stored.Add(uint64(offset)) }); err != nil {
		return nil, err
	}
	if _, err := a.readErasures(ctx); err != nil {
		return nil, err
	}
	last, sealed := map[[2]any]int64{}, a.sealed[topics.Partition{Topic: spec.Name, Number: partition}]
	err := a.Cluster.Replay(ctx, spec.At(partition, 0), func(records []*kgo.Record) error {
		for _, record := range records {
			var version any
			var kept bool
			if row, _ := source.row(record); row != nil {
				version, kept = source.table.version(row, record.Offset)
			}
			key := [2]any{string(record.Key), version}
			if last[key] = record.Offset; !kept || record.Offset >= sealed || a.erased[string(record.Key)] {
				delete(last, key)
			}
		}
		return nil
	})
	missing := roaring64.New()
	for _, offset := range last {
		missing.Add(uint64(offset))
	}
	a.report.Checked("rows in ClickHouse", len(last))
	missing.AndNot(stored)
	return missing, err
}
