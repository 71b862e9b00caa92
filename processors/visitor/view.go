package visitor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/adloom/adloom/topics"
	"github.com/adloom/adloom/topics/pb"
	"github.com/adloom/adloom/topics/profile"
)

// errStale means that Redis was flushed or rolled back, or that another worker has the partition.
var errStale = errors.New("the checkpoint in Redis is not the expected one")

// One write is kept short, because ad requests wait behind it.
const (
	maxWriteKeys  = 500
	maxWriteBytes = 1 << 20
)

// KEYS: the checkpoint, then profiles. ARGV: the expected and the next checkpoint, then each profile and its lifetime.
var writeScript = redis.NewScript(`
if (redis.call('GET', KEYS[1]) or '') ~= ARGV[1] then return 0 end
for i = 2, #KEYS do
  if ARGV[2*i] == '0' then redis.call('DEL', KEYS[i])
  else redis.call('SET', KEYS[i], ARGV[2*i-1], 'PX', ARGV[2*i]) end
end
redis.call('SET', KEYS[1], ARGV[2])
return 1`)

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

// restore replays `profiles` into Redis from wherever Redis says that it is.
func (v *view) restore(ctx context.Context, cluster *topics.Cluster) error {
	stored, err := v.redis.Get(ctx, v.keys.Checkpoint(v.partition)).Result()
	if err != nil && !errors.Is(err, redis.Nil) {
		return fmt.Errorf("read the checkpoint from Redis: %w", err)
	}
	if v.checkpoint, err = profile.ParseCheckpoint(stored); err != nil {
		return err
	}
	return cluster.Replay(ctx, topics.Profiles.At(v.partition, v.checkpoint.Profiles), func(records []*kgo.Record) error {
		var rows []row
		next := v.checkpoint
		for _, record := range records {
			next.Profiles = record.Offset + 1
			if checkpoint := topics.CheckpointOf(record); checkpoint != nil {
				next.Events = checkpoint.Next
			} else if p, err := topics.Profiles.Decode(record.Value); err == nil {
				rows = append(rows, row{record, p.KeepUntilMs})
			}
		}
		return v.write(ctx, rows, next)
	})
}

// write stores rows, which must be in the log's order, and then moves to the checkpoint.
func (v *view) write(ctx context.Context, rows []row, final profile.Checkpoint) error {
	for nowMs := time.Now().UnixMilli(); v.checkpoint != final; {
		keys, args := []string{v.keys.Checkpoint(v.partition)}, []any{v.checkpoint.String(), nil}
		next := v.checkpoint
		for size := 0; len(rows) > 0 && len(keys) <= maxWriteKeys && size < maxWriteBytes; rows = rows[1:] {
			keys = append(keys, v.keys.Row(v.partition, string(rows[0].Key)))
			if args = append(args, rows[0].Value, max(0, rows[0].keepUntilMs-nowMs)); rows[0].Value == nil {
				keys, args = append(keys, v.keys.Holds(string(rows[0].Key))), append(args, "", 0)
			}
			size, next.Profiles = size+len(rows[0].Value), rows[0].Offset+1
		}
		if len(rows) == 0 {
			next = final
		}
		args[1] = next.String()
		written, err := writeScript.Run(ctx, v.redis, keys, args...).Bool()
		if err != nil {
			return fmt.Errorf("write profiles to Redis: %w", err)
		}
		if !written {
			return errStale
		}
		v.checkpoint = next
	}
	return nil
}

// read returns each visitor's profile, or what their erasure left, or else an empty one.
func (v *view) read(ctx context.Context, visitors []string) ([]*pb.Profile, error) {
	keys := append(make([]string, 0, 2*len(visitors)+1), v.keys.Checkpoint(v.partition))
	for _, visitor := range visitors {
		keys = append(keys, v.keys.Profile(visitor), v.keys.Erased(visitor))
	}
	values, err := v.redis.MGet(ctx, keys...).Result()
	if err != nil {
		return nil, fmt.Errorf("read profiles from Redis: %w", err)
	}
	if stored, _ := values[0].(string); stored != v.checkpoint.String() {
		return nil, errStale
	}
	profiles := make([]*pb.Profile, len(visitors))
	for i := range visitors {
		encoded, _ := cmp.Or(values[2*i+2], values[2*i+1]).(string)
		if profiles[i], err = topics.Profiles.Decode([]byte(encoded)); err != nil {
			return nil, fmt.Errorf("decode %s in Redis: %w", keys[2*i+1], err)
		}
	}
	return profiles, nil
}
