package embedded

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
)

// Kafka starts franz-go's kfake in this process. It acknowledges a write once it is on disk.
func Kafka(dir string) (*Server, error) {
	log, saved := filepath.Join(dir, "log"), filepath.Join(dir, "before-compaction")
	if err := errors.Join(restore(log, saved), endOpenTransactions(log), save(log, saved)); err != nil {
		return nil, fmt.Errorf("recover the log in %s: %w", dir, err)
	}
	cluster, err := kfake.NewCluster(
		kfake.NumBrokers(1), kfake.DataDir(log), kfake.SyncWrites(),
		kfake.ListenFn(func(string, string) (net.Listener, error) { return Listen(9092) }),
		// Its compaction ignores open transactions, so it runs only below, before there are any.
		kfake.BrokerConfigs(map[string]string{"log.cleaner.backoff.ms": fmt.Sprint((100 * 365 * 24 * time.Hour).Milliseconds())}),
	)
	if err != nil {
		return nil, fmt.Errorf("open the log in %s: %w", dir, err)
	}
	cluster.Compact()
	if err := discard(saved); err != nil {
		cluster.Close()
		return nil, err
	}
	stopRetention := every(time.Hour, cluster.ApplyRetention)
	return &Server{Address: cluster.ListenAddrs()[0], Kind: "kfake, on disk", Stop: func() {
		stopRetention()
		cluster.Close()
	}}, nil
}

// save keeps hard links to the partitions' files, because compaction deletes them before it writes new ones.
func save(log, saved string) error {
	partitions, draft := filepath.Join(log, "partitions"), saved+".tmp"
	if err := os.RemoveAll(draft); err != nil {
		return err
	}
	err := filepath.WalkDir(partitions, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() {
			return os.Mkdir(draft+path[len(partitions):], 0o700)
		}
		return os.Link(path, draft+path[len(partitions):])
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return os.Rename(draft, saved)
}

// restore undoes a compaction that was interrupted.
func restore(log, saved string) error {
	if _, err := os.Stat(saved); err != nil {
		return nil
	}
	partitions := filepath.Join(log, "partitions")
	if err := os.RemoveAll(partitions); err != nil {
		return err
	}
	return os.Rename(saved, partitions)
}

// discard renames first, so that half of a copy is never restored.
func discard(saved string) error {
	if err := os.Rename(saved, saved+".tmp"); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return os.RemoveAll(saved + ".tmp")
}
