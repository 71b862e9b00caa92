package warehouse

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"

	"github.com/ClickHouse/clickhouse-go/v2"
)

const (
	adColumns = "advertiser, campaign, line_item, ad"
	sums      = "requests, filled, impressions, views, clicks, conversions, cost, value"
	overtaken = "the sink has moved on"
)

var rollupKeys = map[string]string{"rollup_quarters": "start, " + adColumns, "rollup_days": "start, breakdown, key, " + adColumns}

// rollup compares a rollup with the raw rows, a month and a shard at a time.
func (a *auditor) rollup(ctx context.Context, step, rollup string) error {
	var months []string
	var month string
	query := "SELECT _partition_id FROM raw_ad_events UNION DISTINCT SELECT _partition_id FROM " + rollup
	if err := a.scan(ctx, query, []any{&month}, func() { months = append(months, month) }); err != nil {
		return err
	}
	shards := int(Shards(a.Cluster))
	return a.report.Each(step, len(months)*shards, func(part int) (err error) {
		const attempts = 50
		for range attempts {
			if err = a.rollupPart(ctx, rollup, months[part/shards], uint16(part%shards)); err == nil || !strings.Contains(err.Error(), overtaken) {
				break
			}
		}
		return err
	})
}

// rollupPart takes the difference as of one batch, and gives up if the rollup has a later one by the time it is read.
// Rollups are sums, so adding the difference mends one, whatever the sink adds meanwhile.
func (a *auditor) rollupPart(ctx context.Context, rollup, month string, shard uint16) error {
	last, err := a.lastBatch(ctx, shard)
	if err == nil {
		err = a.refresh(ctx, rollup, adEvents.name)
	}
	if err != nil {
		return err
	}
	own := fmt.Sprintf("%s WHERE _partition_id = '%s' AND shard = %d", rollup, month, shard)
	var upTo, differing uint64
	if err := a.ClickHouse.QueryRow(ctx, "SELECT toUInt64(max(batch)) FROM "+own).Scan(&upTo); err != nil {
		return err
	}
	upTo = max(upTo, (&batch{shard: shard, number: max(last.number, 1) - 1}).id())
	each := func(before, after string) string {
		return before + strings.ReplaceAll(sums, ", ", after+", "+before) + after
	}
	difference := fmt.Sprintf(`SELECT %[1]s, %[2]s, %[3]d, 0 FROM (
		SELECT %[1]s, %[4]s FROM %[5]s_source WHERE month = %[6]s AND batch %% 65536 = %[3]d AND batch <= %[7]d
		UNION ALL SELECT %[1]s, %[8]s FROM %[9]s AND throwIf(shard = %[3]d AND batch > %[7]d, '%[10]s') = 0
	) WHERE start > toDateTime(%[11]d) GROUP BY %[1]s HAVING arrayExists(n -> n != 0, [%[2]s])`,
		rollupKeys[rollup], each("sum(", ")"), shard, sums, rollup, month, upTo, each("-toInt64(", ")"), own, overtaken, a.oldest.Unix())
	if a.mend {
		ctx := clickhouse.Context(ctx, clickhouse.WithSettings(clickhouse.Settings{"insert_deduplication_token": rand.Text(), "async_insert": 0}))
		return a.ClickHouse.Exec(ctx, "INSERT INTO "+rollup+" "+difference+" ORDER BY ALL")
	}
	if err := a.ClickHouse.QueryRow(ctx, "SELECT count() FROM ("+difference+")").Scan(&differing); err != nil {
		return err
	}
	if differing > 0 {
		a.differs("%s, month %s: %d sums are unlike the raw rows'", rollup, month, differing)
	}
	return nil
}
