package serving

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/adloom/adloom/topics/profile"
)

// After a run of failures Redis is left alone for a while, so that requests neither wait for it nor pile up on it.
const (
	failuresToRest = 20
	rest           = 250 * time.Millisecond
)

var errResting = errors.New("not asking Redis after repeated failures")

// profileReader reads a visitor's state with one command, batched with those of concurrent requests.
type profileReader struct {
	pipeline  *redis.AutoPipeliner
	keys      *profile.Keys
	failures  atomic.Int64
	restingMs atomic.Int64
}

func newProfileReader(client redis.UniversalClient, keys *profile.Keys) (*profileReader, error) {
	pipeline, err := client.AsyncAutoPipeline()
	return &profileReader{pipeline: pipeline, keys: keys}, err
}

// read returns the encoded profile and, if asked, the holds. Either is empty if there is none.
func (r *profileReader) read(visitor string, withHolds bool, within time.Duration) (encoded, holds string, err error) {
	if r.failures.Load() >= failuresToRest {
		now, until := time.Now(), r.restingMs.Load()
		if now.UnixMilli() < until || !r.restingMs.CompareAndSwap(until, now.Add(rest).UnixMilli()) {
			return "", "", errResting
		}
	}
	ctx, cancel := context.WithTimeout(context.Background(), within)
	defer cancel()
	args := append(make([]any, 0, 3), "mget", r.keys.Profile(visitor))
	if withHolds {
		args = append(args, r.keys.Holds(visitor))
	}
	command := redis.NewStringSliceCmd(ctx, args...)
	if err := r.pipeline.Submit(context.Background(), command).WaitContext(ctx); err != nil {
		r.failures.Add(1)
		return "", "", err
	}
	if r.failures.Load() != 0 {
		r.failures.Store(0)
	}
	if withHolds {
		holds = command.Val()[1]
	}
	return command.Val()[0], holds, nil
}
