package warehouse

import (
	"context"
	"fmt"

	"github.com/ClickHouse/clickhouse-go/v2"
)

// Rollups are the tables that sum up raw_ad_events. Each is filled from the view of its name plus "_source".
var Rollups = []string{"rollup_quarters", "rollup_days"}

// rollUp adds one block of ad events to a rollup. It goes in as one block, in a fixed order, so it too is stored whole and once.
func (s *Sink) rollUp(ctx context.Context, rollup string, b *batch, month int, token string) error {
	if err := s.refresh(ctx, adEvents.name); err != nil {
		return err
	}
	ctx = clickhouse.Context(ctx, clickhouse.WithSettings(clickhouse.Settings{
		"insert_deduplication_token": token, "async_insert": 0, "max_insert_threads": 1,
		"min_insert_block_size_rows": 1 << 40, "min_insert_block_size_bytes": 1 << 40,
	}))
	query := "INSERT INTO " + rollup + " SELECT * EXCEPT month FROM " + rollup + "_source WHERE month = ? AND batch = ? ORDER BY ALL"
	if err := s.ClickHouse.Exec(ctx, query, month, b.id()); err != nil {
		return fmt.Errorf("insert into %s: %w", rollup, err)
	}
	return nil
}
