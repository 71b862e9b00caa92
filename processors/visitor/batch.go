package visitor

import (
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/adloom/adloom/topics/event"
	"github.com/adloom/adloom/topics/pb"
	"github.com/adloom/adloom/topics/profile"
)

// batch is the records that are committed together, by visitor. A profile is then decoded, folded and
// encoded in one go, while it is in the processor's cache, and the collector never has to scan many.
type batch struct {
	visitors []*pending
	// receipts are the rows of the records' senders.
	receipts map[uint64]*pb.Profile
	// newCatalog says that a record may need a later revision than the worker has.
	newCatalog bool
}

// pending is a visitor's part of a batch. Records that name no valid visitor have the empty one.
type pending struct {
	visitor string
	records []*kgo.Record
	stored  []byte
}

// visitorOf takes a nil event for one that does not decode.
func visitorOf(record *kgo.Record, e *pb.Event) string {
	visitor := e.GetVisitor()
	if visitor == "" {
		visitor = string(record.Key)
	}
	if event.CheckID(visitor) != nil {
		return ""
	}
	return visitor
}

// sort drops copies, and keeps each visitor's records in order.
func (w *worker) sort(ctx context.Context, records []*kgo.Record) (*batch, error) {
	b, byVisitor := &batch{receipts: map[uint64]*pb.Profile{}}, make(map[string]*pending, len(records))
	snapshot, e := w.Catalog.Snapshot(), new(pb.Event)
	for _, record := range records {
		if *e = (pb.Event{}); e.UnmarshalVTUnsafe(record.Value) != nil {
			*e = pb.Event{}
		}
		copied, err := w.isCopy(ctx, b, e)
		if err != nil {
			return nil, err
		}
		if copied {
			continue
		}
		// An event with no revision, from another producer, may name an ad that was only just made.
		b.newCatalog = b.newCatalog || e.CatalogRevision > snapshot.Revision || e.CatalogRevision == 0 && e.Ad != "" && snapshot.Ad(e.Ad).Ad == nil
		visitor := visitorOf(record, e)
		part := byVisitor[visitor]
		if part == nil {
			part = &pending{visitor: visitor}
			byVisitor[visitor], b.visitors = part, append(b.visitors, part)
		}
		part.records = append(part.records, record)
	}
	return b, w.load(ctx, b.visitors...)
}

// load finds the stored profiles, in the cache or else in Redis. An erased visitor has none, but what their erasure left.
func (w *worker) load(ctx context.Context, parts ...*pending) error {
	var missing []*pending
	for _, part := range parts {
		if part.stored = w.cache.get(part.visitor); part.stored == nil && part.visitor != "" {
			missing = append(missing, part)
		}
	}
	if err := w.view.read(ctx, missing, func(visitor string) string { return visitor }); err != nil {
		return err
	}
	return w.view.read(ctx, slices.DeleteFunc(missing, func(part *pending) bool { return len(part.stored) > 0 }), profile.ErasedKey)
}
