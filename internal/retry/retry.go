// Package retry runs work again after it fails.
package retry

import (
	"context"
	"errors"
	"log/slog"
	"time"
)

const (
	firstPause   = 50 * time.Millisecond
	longestPause = 3 * time.Second
)

type permanent struct{ error }

func (p permanent) Unwrap() error { return p.error }

// Permanent marks an error that trying again cannot mend.
func Permanent(err error) error { return permanent{err} }

// Until runs work until it returns nil or a Permanent error, or the context ends.
// It logs each failure that differs from the one before.
func Until(ctx context.Context, what string, work func(context.Context) error) error {
	pause, logged := firstPause, ""
	for {
		started := time.Now()
		err := work(ctx)
		if err == nil || errors.As(err, new(permanent)) {
			return err
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if time.Since(started) > 10*longestPause {
			pause, logged = firstPause, ""
		}
		if err.Error() != logged {
			logged = err.Error()
			slog.Warn("will try again", "what", what, "error", err)
		}
		if err := Sleep(ctx, pause); err != nil {
			return err
		}
		pause = min(2*pause, longestPause)
	}
}

// Every runs work at an interval until it fails or the context ends.
func Every(ctx context.Context, interval time.Duration, work func(context.Context) error) error {
	for {
		if err := work(ctx); err != nil {
			return err
		}
		if err := Sleep(ctx, interval); err != nil {
			return err
		}
	}
}

// Sleep waits, unless the context ends first.
func Sleep(ctx context.Context, pause time.Duration) error {
	timer := time.NewTimer(pause)
	defer timer.Stop()
	select {
	case <-timer.C:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
