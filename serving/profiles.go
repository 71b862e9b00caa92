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
	pipeline         *redis.AutoPipeliner
	keys             *profile.Keys
	failures         atomic.Int64
	restingMs        atomic.Int64
	reading, holding deadlines
}

type deadlines struct {
	latest atomic.Pointer[sharedDeadline]
}

type sharedDeadline struct {
	ends context.Context
	at   time.Time
	stop context.CancelFunc // never needed: it ends by itself
}

// after ends at most a fortieth early, so that the requests of that span share one timer.
func (d *deadlines) after(within time.Duration) context.Context {
	at, shared := time.Now().Add(within), d.latest.Load()
	if shared == nil || shared.at.After(at) || at.Sub(shared.at) > within/40 {
		shared = &sharedDeadline{at: at}
		shared.ends, shared.stop = context.WithDeadline(context.Background(), at)
		d.latest.Store(shared)
	}
	return shared.ends
}

func newProfileReader(client redis.UniversalClient, keys *profile.Keys) (*profileReader, error) {
	pipeline, err := client.AsyncAutoPipeline()
	return &profileReader{pipeline: pipeline, keys: keys}, err
}

// run sends a command with those of concurrent requests. After an error the command must not be read.
func (r *profileReader) run(command redis.Cmder, within time.Duration, shared *deadlines) error {
	return r.pipeline.Submit(context.Background(), command).WaitContext(shared.after(within))
}

// stored is a visitor's state in Redis. Each part is empty if there is none.
type stored struct{ profile, holds, erased string }

// read returns the profile, and the rest only if caps need it.
func (r *profileReader) read(visitor string, forCaps bool, within time.Duration) (stored, error) {
	if r.failures.Load() >= failuresToRest {
		now, until := time.Now(), r.restingMs.Load()
		if now.UnixMilli() < until || !r.restingMs.CompareAndSwap(until, now.Add(rest).UnixMilli()) {
			return stored{}, errResting
		}
	}
	args := append(make([]any, 0, 4), "mget", r.keys.Profile(visitor))
	if forCaps {
		args = append(args, r.keys.Holds(visitor), r.keys.Erased(visitor))
	}
	command := redis.NewStringSliceCmd(context.Background(), args...)
	if err := r.run(command, within, &r.reading); err != nil {
		r.failures.Add(1)
		return stored{}, err
	}
	if r.failures.Load() != 0 {
		r.failures.Store(0)
	}
	var values [3]string
	copy(values[:], command.Val())
	return stored{values[0], values[1], values[2]}, nil
}
