package catalog

import (
	"log/slog"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/adloom/adloom/topics"
	"github.com/adloom/adloom/topics/pb"
)

// Fold turns the catalog topic's records into snapshots. Of two changes to the same revision the
// first to be complete wins, so writers need neither a lock nor a transaction.
type Fold struct {
	draft   *draft
	pending map[string][]*pb.CatalogChange
}

// NewFold starts from the empty catalog.
func NewFold() *Fold {
	return &Fold{draft: newDraft(new(Snapshot)), pending: map[string][]*pb.CatalogChange{}}
}

// Add folds the next record. If that makes a revision, it returns the parts of the change.
func (f *Fold) Add(record *kgo.Record) []*pb.CatalogChange {
	f.draft.Next = record.Offset + 1
	part, err := topics.Catalog.Decode(record.Value)
	if err != nil {
		slog.Warn("skipping an undecodable catalog record", "offset", record.Offset, "error", err)
		return nil
	}
	parts := f.pending[part.Change]
	if part.BaseRevision != f.draft.Revision || int(part.Part) != len(parts) {
		return nil
	}
	parts = append(parts, part)
	if len(parts) != int(part.Parts) {
		f.pending[part.Change] = parts
		return nil
	}
	clear(f.pending)
	f.draft.apply(parts)
	f.draft.changes = append(f.draft.changes, part.Change)
	return parts
}

// Snapshot is the catalog after the records so far.
func (f *Fold) Snapshot() *Snapshot {
	snapshot := f.draft.Snapshot
	f.draft = newDraft(snapshot)
	return snapshot
}
