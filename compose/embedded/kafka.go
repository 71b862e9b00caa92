package embedded

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/adloom/adloom/topics"
)

// broker is franz-go's kfake, in this process.
type broker struct {
	*kfake.Cluster
	log, saved string
	tables     []string
	freezing   sync.Mutex
	// The tables' size after the last compaction, and its time.
	compactedBytes int64
	compactedAt    time.Time
}

// Kafka starts a broker that acknowledges a write once it is on disk. prefix starts the names of Adloom's topics.
func Kafka(dir, prefix string) (*Server, error) {
	b, err := openBroker(dir, prefix)
	if err != nil {
		return nil, err
	}
	stopTidying := every(10*time.Second, func(ctx context.Context) {
		if err := b.tidy(ctx); err != nil && ctx.Err() == nil {
			slog.Warn("the log was not compacted", "error", err)
		}
	})
	return &Server{Address: b.ListenAddrs()[0], Kind: "kfake, on disk", Frozen: b.frozen, Stop: func() {
		stopTidying()
		b.Close()
	}}, nil
}

func openBroker(dir, prefix string) (b *broker, err error) {
	b = &broker{log: filepath.Join(dir, "log"), saved: filepath.Join(dir, "before-compaction")}
	for _, spec := range topics.All {
		if spec.Table {
			b.tables = append(b.tables, prefix+spec.Name)
		}
	}
	if err := errors.Join(restore(b.log, b.saved), endOpenTransactions(b.log)); err != nil {
		return nil, fmt.Errorf("recover the log in %s: %w", dir, err)
	}
	b.Cluster, err = kfake.NewCluster(
		kfake.NumBrokers(1), kfake.DataDir(b.log), kfake.SyncWrites(),
		kfake.ListenFn(func(string, string) (net.Listener, error) { return Listen(9092) }),
		kfake.BrokerConfigs(map[string]string{
			"log.cleaner.backoff.ms": fmt.Sprint((100 * 365 * 24 * time.Hour).Milliseconds()), // its own compaction would ignore open transactions
			"log.segment.bytes":      fmt.Sprint(16 << 20),                                    // retention frees only whole segments
		}),
	)
	if err != nil {
		return nil, fmt.Errorf("open the log in %s: %w", dir, err)
	}
	if err := b.compact(); err != nil {
		b.Close()
		return nil, err
	}
	return b, nil
}

// tableState sums up the compacted topics. Each of Adloom's transactions writes to one of them.
func (b *broker) tableState() (bytes int64, inTransaction bool) {
	for _, table := range b.tables {
		for _, partition := range b.PartitionInfos(table) {
			bytes, inTransaction = bytes+partition.NumBytes, inTransaction || partition.LastStableOffset < partition.HighWatermark
		}
	}
	return bytes, inTransaction
}

// frozen runs work while no request is served and no table has an open transaction. Meanwhile it holds back
// each producer that has ended one, so that the moment comes under any load. It needs some client to be calling.
func (b *broker) frozen(ctx context.Context, work func() error) error {
	b.freezing.Lock()
	defer b.freezing.Unlock()
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	var decided atomic.Bool // whether work runs
	outcome, ended := make(chan error, 1), map[string]bool{}
	b.Control(func(request kmsg.Request) (kmsg.Response, error, bool) {
		if decided.Load() {
			b.DropControl()
			return nil, nil, false
		}
		if _, inTransaction := b.tableState(); !inTransaction && !decided.Swap(true) {
			outcome <- work()
			return nil, nil, false
		}
		switch request := request.(type) {
		case *kmsg.EndTxnRequest:
			ended[request.TransactionalID] = true
		case *kmsg.ProduceRequest:
			if request.TransactionID != nil && ended[*request.TransactionID] {
				b.SleepControl(func() { <-ctx.Done() })
			}
		}
		return nil, nil, false
	})
	select {
	case err := <-outcome:
		return err
	case <-ctx.Done():
		if decided.Swap(true) {
			return <-outcome
		}
		return fmt.Errorf("waiting for transactions to end: %w", ctx.Err())
	}
}
