package progress

import (
	"context"
	"fmt"
	"time"

	"github.com/adloom/adloom/internal/retry"
)

// Alone runs work, unless some node is running work of that name.
func (b *Board) Alone(ctx context.Context, name string, work func(context.Context) error) error {
	const lease = 15 * time.Second
	key := b.key("alone:" + name)
	taken, err := b.redis.SetNX(ctx, key, "", lease).Result()
	if err != nil {
		return fmt.Errorf("ask Redis whether a %s is running: %w", name, err)
	}
	if !taken {
		return fmt.Errorf("another %s is running, or ended less than %v ago", name, lease)
	}
	defer b.redis.Del(context.WithoutCancel(ctx), key)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		for retry.Sleep(ctx, lease/5) == nil {
			b.redis.Set(ctx, key, "", lease)
		}
	}()
	return work(ctx)
}
