package serving

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
)

// pipeline sends to Redis, in one round trip, whatever requests have asked for during the last one.
// go-redis's own would wait a millisecond or more for further requests, and could not join their reads.
type pipeline struct {
	client     redis.UniversalClient
	partitions int32
	opened     chan struct{}

	mutex sync.Mutex
	open  *batch
}

type batch struct {
	// reads has one MGET for each partition, whose keys share a slot of a Redis Cluster.
	reads    []partitionRead
	commands []redis.Cmder
	answered chan struct{}
}

type partitionRead struct {
	args    []any
	command *redis.StringSliceCmd
}

func newPipeline(client redis.UniversalClient, partitions int32) *pipeline {
	return &pipeline{client: client, partitions: partitions, opened: make(chan struct{}, 1)}
}

// send runs until the context ends. Each command keeps its own error.
func (p *pipeline) send(ctx context.Context) error {
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-p.opened:
		}
		runtime.Gosched() // requests that are ready to run can still join
		p.mutex.Lock()
		b := p.open
		p.open = nil
		p.mutex.Unlock()
		for i := range b.reads {
			if read := &b.reads[i]; read.args != nil {
				read.command = redis.NewStringSliceCmd(ctx, read.args...)
				b.commands = append(b.commands, read.command)
			}
		}
		pipe := p.client.Pipeline()
		_ = pipe.BatchProcess(ctx, b.commands...)
		_, _ = pipe.Exec(ctx)
		close(b.answered)
	}
}

// join adds to the next batch, and waits until that is answered or ends is closed.
func (p *pipeline) join(ends <-chan struct{}, add func(*batch)) (*batch, error) {
	p.mutex.Lock()
	if p.open == nil {
		p.open = &batch{reads: make([]partitionRead, p.partitions), answered: make(chan struct{})}
		p.opened <- struct{}{}
	}
	b := p.open
	add(b)
	p.mutex.Unlock()
	select {
	case <-b.answered:
		return b, nil
	case <-ends:
		return nil, context.DeadlineExceeded
	}
}

// get returns the values of some keys of a partition. A missing one is empty.
func (p *pipeline) get(ends <-chan struct{}, partition int32, keys ...any) ([]string, error) {
	var first int
	b, err := p.join(ends, func(b *batch) {
		read := &b.reads[partition]
		if read.args == nil {
			read.args = append(make([]any, 0, 8), "mget")
		}
		first, read.args = len(read.args)-1, append(read.args, keys...)
	})
	if err != nil {
		return nil, err
	}
	values, err := b.reads[partition].command.Result()
	if err != nil {
		return nil, err
	}
	return values[first:][:len(keys)], nil
}

// run sends a command. After an error it must not be read.
func (p *pipeline) run(ends <-chan struct{}, command redis.Cmder) error {
	if _, err := p.join(ends, func(b *batch) { b.commands = append(b.commands, command) }); err != nil {
		return err
	}
	return command.Err()
}

// deadlines lets requests that start at nearly the same time share one timer.
type deadlines struct{ latest atomic.Pointer[deadline] }

type deadline struct {
	at     time.Time
	passed chan struct{}
}

// after returns a channel that is closed at most a fortieth early.
func (d *deadlines) after(within time.Duration) <-chan struct{} {
	at, shared := time.Now().Add(within), d.latest.Load()
	if shared == nil || shared.at.After(at) || at.Sub(shared.at) > within/40 {
		passed := make(chan struct{})
		time.AfterFunc(within, func() { close(passed) })
		shared = &deadline{at, passed}
		d.latest.Store(shared)
	}
	return shared.passed
}
