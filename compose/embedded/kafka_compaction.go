package embedded

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

const (
	// The tables are compacted when they have doubled, and grown by leastGrowth.
	leastGrowth = 32 << 20
	// Retention is applied then too, and so at least this often.
	longestUntidy = 6 * time.Hour
)

func (b *broker) tidy(ctx context.Context) error {
	if bytes, _ := b.tableState(); bytes < 2*b.compactedBytes+leastGrowth && time.Since(b.compactedAt) < longestUntidy {
		return nil
	}
	return b.frozen(ctx, b.compact)
}

// compact also applies retention. Nothing may be written meanwhile, since an interruption undoes it.
func (b *broker) compact() error {
	if err := save(b.log, b.saved); err != nil {
		return fmt.Errorf("prepare to compact %s: %w", b.log, err)
	}
	b.Compact()
	b.compactedAt = time.Now()
	b.compactedBytes, _ = b.tableState()
	return discard(b.saved)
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
