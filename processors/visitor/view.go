package visitor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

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

// row is a committed record of `profiles`.
type row struct {
	*kgo.Record
	keepUntilMs int64
}

// write stores rows, which must be in the log's order, and then moves to the checkpoint.
func (v *view) write(ctx context.Context, rows []row, final profile.Checkpoint) error {
	for nowMs := time.Now().UnixMilli(); v.checkpoint != final; {
		commands, next := make([]redis.Cmder, 0, min(len(rows), maxKeys)+1), v.checkpoint
		for size := 0; len(rows) > 0 && len(commands) < maxKeys && size < maxWriteBytes; rows = rows[1:] {
			switch r, key := rows[0], v.keys.Row(v.partition, string(rows[0].Key)); {
			case r.Value == nil:
				commands = append(commands, redis.NewIntCmd(ctx, "del", key, v.keys.HoldsIn(v.partition, string(r.Key))))
			case r.keepUntilMs <= nowMs:
				commands = append(commands, redis.NewIntCmd(ctx, "del", key))
			default:
				commands = append(commands, redis.NewStatusCmd(ctx, "set", key, r.Value, "px", r.keepUntilMs-nowMs))
			}
			size, next.Profiles = size+len(rows[0].Value), rows[0].Offset+1
		}
		if len(rows) == 0 {
			next = final
		}
		if err := v.change(ctx, commands, next); err != nil {
			return err
		}
	}
	return nil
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

// get returns some keys' values, and the checkpoint at that instant.
func (v *view) get(ctx context.Context, keys []string) (checkpoint string, values []any, err error) {
	if values, err = v.redis.MGet(ctx, append(keys, v.keys.Checkpoint(v.partition))...).Result(); err != nil {
		return "", nil, fmt.Errorf("read profiles from Redis: %w", err)
	}
	checkpoint, _ = values[len(keys)].(string)
	return checkpoint, values, nil
}

// read returns each visitor's profile, or what their erasure left, or else nothing.
func (v *view) read(ctx context.Context, visitors []string) ([][]byte, error) {
	profiles := make([][]byte, 0, len(visitors))
	for some := range slices.Chunk(visitors, maxKeys) {
		keys := make([]string, 0, 2*len(some)+1)
		for _, visitor := range some {
			keys = append(keys, v.keys.Row(v.partition, visitor), v.keys.Row(v.partition, profile.ErasedKey(visitor)))
		}
		values, err := v.current(ctx, keys)
		if err != nil {
			return nil, err
		}
		for i := range some {
			encoded, _ := cmp.Or(values[2*i+1], values[2*i]).(string)
			profiles = append(profiles, []byte(encoded))
		}
	}
	return profiles, nil
}

// current is get for the partition's writer.
func (v *view) current(ctx context.Context, keys []string) ([]any, error) {
	stored, values, err := v.get(ctx, keys)
	if err == nil && stored != v.checkpoint.String() {
		err = errStale
	}
	return values, err
}

// decodeProfile leaves the profile's texts in the encoded one, which must not change.
func decodeProfile(encoded []byte) (*pb.Profile, error) {
	p := new(pb.Profile)
	if err := p.UnmarshalVTUnsafe(encoded); err != nil {
		return nil, fmt.Errorf("decode a profile in Redis, which adloom rebuild redis would mend: %w", err)
	}
	return p, nil
}
