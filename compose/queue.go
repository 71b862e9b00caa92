package compose

import (
	"os"
	"sync/atomic"
	"time"
)

// queue sees the requests that have arrived but wait for a processor, which no handler can count. It sends
// a probe down a pipe, which joins them in the poller's line: whatever starts before it is back was ahead of it.
type queue struct {
	pipe    *os.File
	started atomic.Int64
	probe   atomic.Pointer[probe]
}

type probe struct {
	sent    time.Time
	started int64
}

const (
	probeEvery = 256
	// A line that moves faster than this is no overload, however long it is.
	shortWait = 100 * time.Millisecond
)

func newQueue() (*queue, error) {
	back, pipe, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	q := &queue{pipe: pipe}
	go func() {
		defer back.Close()
		for one := make([]byte, 1); ; q.probe.Store(nil) {
			if _, err := back.Read(one); err != nil {
				return
			}
		}
	}()
	return q, nil
}

func (q *queue) close() { _ = q.pipe.Close() }

// ahead counts a request, and returns how many it has had to wait for, at least.
func (q *queue) ahead(now time.Time) int64 {
	started, out := q.started.Add(1), q.probe.Load()
	switch {
	case out == nil && started%probeEvery == 0 && q.probe.CompareAndSwap(nil, &probe{now, started}):
		_, _ = q.pipe.Write([]byte{0})
	case out != nil && now.Sub(out.sent) > shortWait:
		return started - out.started
	}
	return 0
}
