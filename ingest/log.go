package ingest

import (
	"context"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/adloom/adloom/internal/web"
	"github.com/adloom/adloom/topics"
)

const (
	// acknowledgeWithin is how long a write that cannot be spooled waits for Kafka.
	acknowledgeWithin = 10 * time.Second
	maxBuffered       = 500_000
)

type logWriter struct{ client *kgo.Client }

func newLogWriter(cluster *topics.Cluster) (*logWriter, error) {
	client, err := cluster.Client(
		kgo.ProducerLinger(time.Millisecond),
		kgo.MaxBufferedRecords(maxBuffered),
		kgo.RecordDeliveryTimeout(acknowledgeWithin),
	)
	return &logWriter{client}, err
}

func (w *logWriter) close() { w.client.Close() }

// append returns once Kafka has acknowledged all of the records. After an error some may still be stored.
func (w *logWriter) append(records ...*kgo.Record) error {
	if err := w.produce(acknowledgeWithin, records...); err != nil {
		return web.Unavailable("Kafka did not acknowledge the write", err)
	}
	return nil
}

// waiter collects Kafka's answers to one write. Its outcome is the first error, or nil after the last answer.
type waiter struct {
	answer   func(*kgo.Record, error)
	mutex    sync.Mutex
	missing  int
	outcome  chan error
	deadline *time.Timer
}

var waiters = sync.Pool{New: func() any {
	w := &waiter{outcome: make(chan error, 1), deadline: time.NewTimer(time.Hour)}
	w.answer = func(_ *kgo.Record, err error) {
		w.mutex.Lock()
		defer w.mutex.Unlock()
		if w.missing--; w.missing == 0 || w.missing > 0 && err != nil {
			w.missing = 0
			w.outcome <- err
		}
	}
	return w
}}

func (w *logWriter) produce(within time.Duration, records ...*kgo.Record) (err error) {
	if len(records) == 0 {
		return nil
	}
	waiting := waiters.Get().(*waiter)
	waiting.missing = len(records)
	for _, record := range records {
		// Not the request's context: cancelling it could fail other callers' records in the same batch.
		w.client.TryProduce(context.Background(), record, waiting.answer)
	}
	waiting.deadline.Reset(within)
	select {
	case err = <-waiting.outcome:
	case <-waiting.deadline.C:
		return context.DeadlineExceeded
	}
	if waiting.deadline.Stop(); err == nil { // or else answers may still come
		waiters.Put(waiting)
	}
	return err
}
