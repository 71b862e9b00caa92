package serving

import (
	"errors"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/adloom/adloom/topics"
	"github.com/adloom/adloom/topics/profile"
)

// After a run of failures Redis is left alone for a while, so that requests neither wait for it nor pile up on it.
const (
	failuresToRest = 20
	rest           = 250 * time.Millisecond
)

var errResting = errors.New("not asking Redis after repeated failures")

// profileReader reads visitors' state from Redis.
type profileReader struct {
	*pipeline
	cluster          *topics.Cluster
	keys             *profile.Keys
	failures         atomic.Int64
	restingMs        atomic.Int64
	reading, holding deadlines
}

func newProfileReader(client redis.UniversalClient, cluster *topics.Cluster) *profileReader {
	return &profileReader{pipeline: newPipeline(client, cluster.Partitions(topics.Profiles.Spec)), cluster: cluster, keys: profile.NewKeys(cluster)}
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
	partition := r.cluster.PartitionOf(visitor)
	keys := append(make([]any, 0, 3), r.keys.Row(partition, visitor))
	if forCaps {
		keys = append(keys, r.keys.HoldsIn(partition, visitor), r.keys.Row(partition, profile.ErasedKey(visitor)))
	}
	found, err := r.get(r.reading.after(within), partition, keys...)
	if err != nil {
		r.failures.Add(1)
		return stored{}, err
	}
	if r.failures.Load() != 0 {
		r.failures.Store(0)
	}
	var values [3]string
	copy(values[:], found)
	return stored{values[0], values[1], values[2]}, nil
}
