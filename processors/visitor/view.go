package visitor

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/redis/go-redis/v9"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/adloom/adloom/topics/pb"
	"github.com/adloom/adloom/topics/profile"
)

// errStale means that Redis was flushed or rolled back, or that another worker has the partition.
var errStale = errors.New("the checkpoint in Redis is not the expected one")

// One call is kept short, because ad requests wait behind it.
const (
	maxKeys       = 500
	maxWriteBytes = 1 << 20
)

// view is one partition of `profiles` in Redis. Every read and write checks the partition's checkpoint.
type view struct {
	redis      redis.UniversalClient
	keys       *profile.Keys
	partition  int32
	checkpoint profile.Checkpoint
}

// write stores committed rows, which must be in the log's order, and then moves to the checkpoint.
// They get no time to live, which would rule out MSET and add a second table to Redis: the sweep deletes them.
func (v *view) write(ctx context.Context, rows []*kgo.Record, final profile.Checkpoint) error {
	for v.checkpoint != final {
		count, next := 0, v.checkpoint
		for size := 0; count < min(len(rows), maxKeys) && size < maxWriteBytes; count++ {
			size, next.Profiles = size+len(rows[count].Value), rows[count].Offset+1
		}
		if count == len(rows) {
			next = final
		}
		if err := v.change(ctx, v.commandsFor(ctx, rows[:count]), next); err != nil {
			return err
		}
		rows = rows[count:]
	}
	return nil
}

// commandsFor has a DEL for each deletion, and one MSET for each run of other rows.
func (v *view) commandsFor(ctx context.Context, rows []*kgo.Record) (commands []redis.Cmder) {
	args := append(make([]any, 0, 2*len(rows)+1), "mset")
	for i, row := range rows {
		key := v.keys.Row(v.partition, string(row.Key))
		if row.Value == nil {
			commands = append(commands, redis.NewIntCmd(ctx, "del", key, v.keys.HoldsIn(v.partition, string(row.Key))))
		} else if args = append(args, key, row.Value); i+1 == len(rows) || rows[i+1].Value == nil {
			commands, args = append(commands, redis.NewStatusCmd(ctx, args...)), []any{"mset"}
		}
	}
	return commands
}

// change runs the commands and moves the checkpoint, all at once, and only if that is still the expected one.
func (v *view) change(ctx context.Context, commands []redis.Cmder, next profile.Checkpoint) error {
	key := v.keys.Checkpoint(v.partition)
	err := v.redis.Watch(ctx, func(tx *redis.Tx) error {
		stored, err := tx.Get(ctx, key).Result()
		if err != nil && !errors.Is(err, redis.Nil) {
			return err
		}
		if stored != v.checkpoint.String() {
			return errStale
		}
		_, err = tx.TxPipelined(ctx, func(pipe redis.Pipeliner) error {
			return pipe.BatchProcess(ctx, append(commands, redis.NewStatusCmd(ctx, "set", key, next.String()))...)
		})
		return err
	}, key)
	if err != nil {
		return fmt.Errorf("write profiles to Redis: %w", err)
	}
	v.checkpoint = next
	return nil
}

// get returns some rows, of which the missing ones are empty, and the checkpoint at that instant.
func (v *view) get(ctx context.Context, keys []string) (checkpoint string, values []string, err error) {
	args := append(make([]any, 0, len(keys)+2), "mget", v.keys.Checkpoint(v.partition))
	for _, key := range keys {
		args = append(args, v.keys.Row(v.partition, key))
	}
	command := redis.NewStringSliceCmd(ctx, args...)
	if err := v.redis.Process(ctx, command); err != nil {
		return "", nil, fmt.Errorf("read profiles from Redis: %w", err)
	}
	return command.Val()[0], command.Val()[1:], nil
}

// current is get for the partition's writer.
func (v *view) current(ctx context.Context, keys []string) ([]string, error) {
	stored, values, err := v.get(ctx, keys)
	if err == nil && stored != v.checkpoint.String() {
		err = errStale
	}
	return values, err
}

// read sets each part's stored row, where Redis has one under its key.
func (v *view) read(ctx context.Context, parts []*pending, keyOf func(visitor string) string) error {
	keys := make([]string, 0, min(len(parts), maxKeys))
	for some := range slices.Chunk(parts, maxKeys) {
		keys = keys[:0]
		for _, part := range some {
			keys = append(keys, keyOf(part.visitor))
		}
		values, err := v.current(ctx, keys)
		if err != nil {
			return err
		}
		for i, value := range values {
			some[i].stored = []byte(value)
		}
	}
	return nil
}

// decodeProfile overwrites p, and leaves its texts in the encoded profile, which must not change.
// It uses the elements of p's lists again, so a fold must not put one in two places, or leave one past a list's end.
func decodeProfile(p *pb.Profile, encoded []byte) error {
	p.ResetVT()
	if err := p.UnmarshalVTUnsafe(encoded); err != nil {
		return fmt.Errorf("decode a profile in Redis, which adloom rebuild redis would mend: %w", err)
	}
	return nil
}
