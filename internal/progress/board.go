// Package progress shares, through Redis, how far each part of the pipeline has read, and waits on it.
package progress

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/adloom/adloom/internal/retry"
	"github.com/adloom/adloom/topics"
	"github.com/adloom/adloom/topics/profile"
)

// Stage is a processor that posts its progress.
type Stage string

// The stages. The visitor processor needs none: its checkpoints are in Redis already.
const (
	Delivery  Stage = "delivery"
	Warehouse Stage = "warehouse"
)

const (
	// Heartbeat is how often progress is posted again, in case Redis has lost it.
	Heartbeat = time.Second
	// A node that is silent for this long is not waited for.
	nodeLifetime = 3 * Heartbeat
	// A node looks at its views more often while they are changing.
	busyGlance, idleGlance = 25 * time.Millisecond, 200 * time.Millisecond
)

// Board is where progress is posted.
type Board struct {
	cluster *topics.Cluster
	redis   redis.UniversalClient
	keys    *profile.Keys
}

// NewBoard returns the installation's board.
func NewBoard(cluster *topics.Cluster, client redis.UniversalClient) *Board {
	return &Board{cluster: cluster, redis: client, keys: profile.NewKeys(cluster)}
}

func (b *Board) key(name string) string { return b.keys.Shared("progress:" + name) }

// Post says that a stage has finished everything below the offsets.
func (b *Board) Post(ctx context.Context, stage Stage, done topics.Offsets) error {
	if err := b.redis.HSet(ctx, b.key(string(stage)), fields(done)).Err(); err != nil {
		return fmt.Errorf("post the progress of %s: %w", stage, err)
	}
	return nil
}

// Announce keeps posting how far this node's in-memory views have read, until the context ends.
func (b *Board) Announce(ctx context.Context, views []func() topics.Offsets) error {
	node := rand.Text()
	key := b.key("node:" + node)
	defer func() {
		leaving, cancel := context.WithTimeout(context.WithoutCancel(ctx), Heartbeat)
		defer cancel()
		b.redis.Del(leaving, key)
	}()
	var posted topics.Offsets
	postedAt, changedAt := time.Time{}, time.Now()
	for {
		now, pause := slowest(views), busyGlance
		if !maps.Equal(now, posted) {
			changedAt = time.Now()
		} else if time.Since(changedAt) > nodeLifetime {
			pause = idleGlance
		}
		if !maps.Equal(now, posted) || time.Since(postedAt) >= Heartbeat {
			posted, postedAt = now, time.Now()
			if _, err := b.redis.Pipelined(ctx, func(pipe redis.Pipeliner) error {
				pipe.HSet(ctx, key, fields(now))
				pipe.PExpire(ctx, key, nodeLifetime)
				pipe.SAdd(ctx, b.key("nodes"), node)
				return nil
			}); err != nil {
				return err
			}
		}
		if err := retry.Sleep(ctx, pause); err != nil {
			return err
		}
	}
}

func slowest(views []func() topics.Offsets) topics.Offsets {
	least := topics.Offsets{}
	for _, position := range views {
		for partition, offset := range position() {
			if other, shared := least[partition]; !shared || offset < other {
				least[partition] = offset
			}
		}
	}
	return least
}

func fields(offsets topics.Offsets) (pairs []string) {
	for partition, offset := range offsets {
		pairs = append(pairs, partition.Topic+"/"+strconv.Itoa(int(partition.Number)), strconv.FormatInt(offset, 10))
	}
	return pairs
}

func (b *Board) read(ctx context.Context, name string) (topics.Offsets, error) {
	stored, err := b.redis.HGetAll(ctx, b.key(name)).Result()
	offsets := topics.Offsets{}
	for field, value := range stored {
		topic, number, _ := strings.Cut(field, "/")
		partition, _ := strconv.ParseInt(number, 10, 32)
		offsets[topics.Partition{Topic: topic, Number: int32(partition)}], _ = strconv.ParseInt(value, 10, 64)
	}
	return offsets, err
}

// Warehoused is the Position of the warehouse.
func (b *Board) Warehoused(ctx context.Context, _ topics.Offsets) (topics.Offsets, error) {
	return b.read(ctx, string(Warehouse))
}

func (b *Board) billed(ctx context.Context, _ topics.Offsets) (topics.Offsets, error) {
	return b.read(ctx, string(Delivery))
}

// Folded returns how much of the given partitions of `events` shows in Redis.
func (b *Board) Folded(ctx context.Context, partitions topics.Offsets) (topics.Offsets, error) {
	reads := map[topics.Partition]*redis.SliceCmd{}
	_, err := b.redis.Pipelined(ctx, func(pipe redis.Pipeliner) error {
		for partition := range partitions {
			reads[partition] = pipe.MGet(ctx, b.keys.Checkpoint(partition.Number))
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	folded := topics.Offsets{}
	for partition, read := range reads {
		stored, _ := read.Val()[0].(string)
		checkpoint, err := profile.ParseCheckpoint(stored)
		if err != nil {
			return nil, err
		}
		folded[partition] = checkpoint.Events
	}
	return folded, nil
}

// slowestNode returns the target, lowered wherever a live node that reads that partition is behind it.
func (b *Board) slowestNode(ctx context.Context, target topics.Offsets) (topics.Offsets, error) {
	nodes, err := b.redis.SMembers(ctx, b.key("nodes")).Result()
	if err != nil {
		return nil, err
	}
	lowest := maps.Clone(target)
	for _, node := range nodes {
		position, err := b.read(ctx, "node:"+node)
		if err != nil {
			return nil, err
		}
		if len(position) == 0 {
			b.redis.SRem(ctx, b.key("nodes"), node)
		}
		for partition, offset := range position {
			lowest[partition] = min(lowest[partition], offset)
		}
	}
	return lowest, nil
}
