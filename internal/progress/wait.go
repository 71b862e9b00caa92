package progress

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/adloom/adloom/internal/retry"
	"github.com/adloom/adloom/topics"
)

// followed are the topics of which nodes keep a view in memory.
var followed = []*topics.Spec{topics.Catalog.Spec, topics.Delivery.Spec, topics.Keys.Spec, topics.Images.Spec}

// Position reports how far something has come in the partitions of a target.
type Position func(ctx context.Context, target topics.Offsets) (topics.Offsets, error)

// Local is the Position of something in this process.
func Local(position func() topics.Offsets) Position {
	return func(context.Context, topics.Offsets) (topics.Offsets, error) { return position(), nil }
}

// SpoolPosition lets a spool be announced and awaited like a view: it has arrived when it is empty.
func SpoolPosition(bytes int64) topics.Offsets {
	return topics.Offsets{{Topic: "spool"}: 1 - min(bytes, 1)}
}

// Await waits until the position has reached the target. It rides out errors until the context ends.
func Await(ctx context.Context, who string, position Position, target topics.Offsets) error {
	const longestPause = 20 * time.Millisecond
	for pause := time.Millisecond; ; pause = min(pause*3/2, longestPause) {
		at, err := position(ctx, target)
		if err == nil && at.Reached(target) {
			return nil
		}
		if ended := retry.Sleep(ctx, pause); ended != nil {
			return fmt.Errorf("waiting for %s: %w", who, errors.Join(ended, err))
		}
	}
}

// CatchUp waits until the position has reached the present end of the topics.
func (b *Board) CatchUp(ctx context.Context, who string, position Position, specs ...*topics.Spec) error {
	ends, err := b.cluster.Ends(ctx, b.cluster.Beginning(specs...))
	if err != nil {
		return err
	}
	return Await(ctx, who, position, ends)
}

// AwaitProfiles waits until every event acknowledged before the call shows in Redis.
func (b *Board) AwaitProfiles(ctx context.Context) error {
	return b.CatchUp(ctx, "the visitor processor", b.Folded, topics.Events.Spec)
}

// AwaitDelivery waits until every event acknowledged before the call shows in Redis and in `delivery`.
func (b *Board) AwaitDelivery(ctx context.Context) error {
	if err := b.AwaitProfiles(ctx); err != nil {
		return err
	}
	return b.CatchUp(ctx, "the delivery processor", b.billed, topics.Unbilled.Spec)
}

// AwaitFolded waits until some offsets of `events` show in Redis.
func (b *Board) AwaitFolded(ctx context.Context, target topics.Offsets) error {
	return Await(ctx, "the visitor processor", b.Folded, target)
}

// AwaitWarehouse waits until a position of the warehouse, which reads the given topics, has everything acknowledged before the call.
func (b *Board) AwaitWarehouse(ctx context.Context, position Position, specs []*topics.Spec) error {
	// An event passes through the topic again if it was in the wrong partition, and again if it is for another profile too.
	for range 2 {
		if err := b.AwaitProfiles(ctx); err != nil {
			return err
		}
	}
	if err := b.AwaitDelivery(ctx); err != nil {
		return err
	}
	return b.CatchUp(ctx, "the warehouse", position, specs...)
}

// Sync waits until everything acknowledged before the call shows in Redis, in the warehouse and on every node.
func (b *Board) Sync(ctx context.Context, warehoused []*topics.Spec) error {
	if err := Await(ctx, "an ingest node's spool", b.slowestNode, SpoolPosition(0)); err != nil {
		return err
	}
	if err := b.AwaitWarehouse(ctx, b.Warehoused, warehoused); err != nil {
		return err
	}
	return b.CatchUp(ctx, "a serving or ingest node", b.slowestNode, followed...)
}
