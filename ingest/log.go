package ingest

import (
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/adloom/adloom/internal/web"
	"github.com/adloom/adloom/topics"
)

const (
	// acknowledgeWithin is how long a caller waits for Kafka before it is told to try again.
	acknowledgeWithin = 10 * time.Second
	maxBuffered       = 200_000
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
	answers := make(chan error, len(records))
	answer := func(_ *kgo.Record, err error) { answers <- err }
	for _, record := range records {
		// Not the request's context: cancelling it could fail other callers' records in the same batch.
		w.client.TryProduce(context.Background(), record, answer)
	}
	deadline := time.NewTimer(acknowledgeWithin)
	defer deadline.Stop()
	for range records {
		var err error
		select {
		case err = <-answers:
		case <-deadline.C:
			err = context.DeadlineExceeded
		}
		if err != nil {
			return web.Unavailable("Kafka did not acknowledge the write", err)
		}
	}
	return nil
}
