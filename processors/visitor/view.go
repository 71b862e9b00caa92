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

// write stores rows, which must be in the log's order, and then moves to the checkpoint.
func (v *view) write(ctx context.Context, rows []row, final profile.Checkpoint) error {
	for nowMs := time.Now().UnixMilli(); v.checkpoint != final; {
		keys, args := []string{v.keys.Checkpoint(v.partition)}, []any{v.checkpoint.String(), nil}
		next := v.checkpoint
		for size := 0; len(rows) > 0 && len(keys) <= maxWriteKeys && size < maxWriteBytes; rows = rows[1:] {
			keys = append(keys, v.keys.Row(v.partition, string(rows[0].Key)))
			if args = append(args, rows[0].Value, max(0, rows[0].keepUntilMs-nowMs)); rows[0].Value == nil {
				keys, args = append(keys, v.keys.HoldsIn(v.partition, string(rows[0].Key))), append(args, "", 0)
			}
			size, next.Profiles = size+len(rows[0].Value), rows[0].Offset+1
		}
		if len(rows) == 0 {
			next = final
		}
		args[1] = next.String()
		if err := v.run(ctx, keys, args); err != nil {
			return err
		}
		v.checkpoint = next
	}
	return nil
}

func (v *view) run(ctx context.Context, keys []string, args []any) error {
	written, err := writeScript.Run(ctx, v.redis, keys, args...).Bool()
	if err != nil {
		return fmt.Errorf("write profiles to Redis: %w", err)
	}
	if !written {
		return errStale
	}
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

// read returns each visitor's profile, or what their erasure left, or else an empty one.
func (v *view) read(ctx context.Context, visitors []string) ([]*pb.Profile, error) {
	keys := make([]string, 0, 2*len(visitors)+1)
	for _, visitor := range visitors {
		keys = append(keys, v.keys.Row(v.partition, visitor), v.keys.Row(v.partition, profile.ErasedKey(visitor)))
	}
	stored, values, err := v.get(ctx, keys)
	if err != nil {
		return nil, err
	}
	if stored != v.checkpoint.String() {
		return nil, errStale
	}
	profiles := make([]*pb.Profile, len(visitors))
	for i := range visitors {
		encoded, _ := cmp.Or(values[2*i+1], values[2*i]).(string)
		if profiles[i], err = topics.Profiles.Decode([]byte(encoded)); err != nil {
			return nil, fmt.Errorf("decode a profile in Redis, which adloom rebuild redis would mend: %w", err)
		}
	}
	return profiles, nil
}
