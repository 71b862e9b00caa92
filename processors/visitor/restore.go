package visitor

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/adloom/adloom/topics"
	"github.com/adloom/adloom/topics/profile"
)

// digest stands for a row's key, in a fraction of the memory.
type digest [2]uint64

var digestSeeds = [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}

func digestOf(key []byte) digest {
	return digest{maphash.Bytes(digestSeeds[0], key), maphash.Bytes(digestSeeds[1], key)}
}

// replayRows hands over each row of a partition of `profiles`, from an offset to its present end.
func replayRows(ctx context.Context, cluster *topics.Cluster, partition int32, from int64, each func(*kgo.Record)) error {
	return cluster.Replay(ctx, topics.Profiles.At(partition, from), func(records []*kgo.Record) error {
		for _, record := range records {
			if topics.CheckpointOf(record) == nil {
				each(record)
			}
		}
		return nil
	})
}

// restore replays `profiles` into Redis from wherever Redis says that it is. It writes only each key's
// last row, so that serving never sees an older profile again, or an erased one.
func (v *view) restore(ctx context.Context, cluster *topics.Cluster) error {
	stored, err := v.redis.Get(ctx, v.keys.Checkpoint(v.partition)).Result()
	if err != nil && !errors.Is(err, redis.Nil) {
		return fmt.Errorf("read the checkpoint from Redis: %w", err)
	}
	if v.checkpoint, err = profile.ParseCheckpoint(stored); err != nil {
		return err
	}
	latest := map[digest]int64{}
	if err := replayRows(ctx, cluster, v.partition, v.checkpoint.Profiles, func(r *kgo.Record) { latest[digestOf(r.Key)] = r.Offset }); err != nil {
		return err
	}
	if stored == "" {
		if err := v.dropStrays(ctx, latest); err != nil {
			return err
		}
	}
	return cluster.Replay(ctx, topics.Profiles.At(v.partition, v.checkpoint.Profiles), func(records []*kgo.Record) error {
		var rows []*kgo.Record
		next := v.checkpoint
		for _, record := range records {
			next.Profiles = record.Offset + 1
			if checkpoint := topics.CheckpointOf(record); checkpoint != nil {
				next.Events = checkpoint.Next
			} else if record.Offset >= latest[digestOf(record.Key)] {
				rows = append(rows, rowOf(record))
			}
		}
		return v.write(ctx, rows, next)
	})
}

// rowOf takes a record that is no profile for a deletion.
func rowOf(record *kgo.Record) *kgo.Record {
	if keptUntil(record.Value) == 0 {
		record.Value = nil
	}
	return record
}

// dropStrays deletes the profiles in Redis that the log does not have.
func (v *view) dropStrays(ctx context.Context, inLog map[digest]int64) error {
	return v.scan(ctx, func(keys []string) error {
		var commands []redis.Cmder
		for _, key := range keys {
			if _, known := inLog[digestOf([]byte(key))]; !known {
				commands = append(commands, redis.NewIntCmd(ctx, "del", v.keys.Row(v.partition, key)))
			}
		}
		if commands == nil {
			return nil
		}
		return v.change(ctx, commands, v.checkpoint)
	})
}

// scan hands over the keys of the partition's rows in Redis, some perhaps twice.
func (v *view) scan(ctx context.Context, each func(keys []string) error) (err error) {
	prefix, server := v.keys.Row(v.partition, ""), redis.Cmdable(v.redis)
	if cluster, sharded := v.redis.(*redis.ClusterClient); sharded {
		if server, err = cluster.MasterForKey(ctx, prefix); err != nil {
			return err
		}
	}
	for cursor := uint64(0); ; {
		var keys []string
		if keys, cursor, err = server.Scan(ctx, cursor, prefix+"*", 2000).Result(); err != nil {
			return fmt.Errorf("list the profiles in Redis: %w", err)
		}
		for i := range keys {
			keys[i] = strings.TrimPrefix(keys[i], prefix)
		}
		for chunk := range slices.Chunk(keys, maxKeys) {
			if err := each(chunk); err != nil {
				return err
			}
		}
		if cursor == 0 {
			return nil
		}
	}
}
