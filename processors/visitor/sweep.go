package visitor

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/adloom/adloom/internal/retry"
	"github.com/adloom/adloom/topics/pb"
)

// findLapsed reads the partition of `profiles` once a day, and sends the keys of the rows whose time is over.
func (w *worker) findLapsed(ctx context.Context, found chan<- []string) error {
	partition := w.view.partition
	swept := w.view.keys.Shared(fmt.Sprint("swept:", partition))
	return retry.Every(ctx, 10*time.Minute, func(ctx context.Context) error {
		if recently, err := w.Redis.Exists(ctx, swept).Result(); recently > 0 || err != nil {
			return err
		}
		lapsed, nowMs := map[string]bool{}, time.Now().UnixMilli()
		err := replayRows(ctx, w.Cluster, partition, 0, func(record *kgo.Record) {
			if delete(lapsed, string(record.Key)); record.Value != nil && keptUntil(record.Value) < nowMs {
				lapsed[string(record.Key)] = true
			}
		})
		if err != nil {
			return err
		}
		for keys := range slices.Chunk(slices.Collect(maps.Keys(lapsed)), w.maxBatch) {
			select {
			case found <- keys:
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		return w.Redis.Set(ctx, swept, "", 24*time.Hour).Err()
	})
}

// deleteLapsed passes over the rows that an event has revived since they were found.
func (w *worker) deleteLapsed(ctx context.Context, keys []string) error {
	out := newOutput(w.Cluster, w.view.partition, len(keys))
	for some := range slices.Chunk(keys, maxKeys) {
		stored, err := w.view.current(ctx, some)
		if err != nil {
			return err
		}
		for i, key := range some {
			if keptUntil([]byte(stored[i])) < time.Now().UnixMilli() {
				out.addRow(key, nil)
				w.cache.forget(key)
			}
		}
	}
	return w.commit(ctx, out, w.view.checkpoint.Events)
}

// keptUntil is zero for a row that is missing or does not decode.
func keptUntil(encoded []byte) int64 {
	var p pb.Profile
	if p.UnmarshalVTUnsafe(encoded) != nil {
		return 0
	}
	return p.KeepUntilMs
}
