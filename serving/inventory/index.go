package inventory

import (
	"bytes"
	"fmt"
	"maps"

	"github.com/adloom/adloom/topics/catalog"
	"github.com/adloom/adloom/topics/index"
	"github.com/adloom/adloom/topics/pb"
)

// Index is one revision of the inventory.
type Index struct {
	Revision uint64
	// Items is every line item by id, also those that cannot run.
	Items map[string]*Item
	Audiences
	// Everywhere has the line items that run in every zone.
	Everywhere *Zone
	// Capped and Limited say whether any line item has a frequency cap, or a goal.
	Capped, Limited bool

	zones  map[string]*Zone
	chunks map[string][][]byte // kept because a change rewrites only the parts that differ
	next   int64               // in the catalog topic
}

func emptyIndex() *Index {
	everywhere, _ := compileZone(nil, nil)
	return &Index{
		Items: map[string]*Item{}, Audiences: Audiences{Catalog: new(catalog.Snapshot)}, Everywhere: everywhere,
		zones: map[string]*Zone{}, chunks: map[string][][]byte{},
	}
}

// Zone returns a zone of the catalog, or nil.
func (x *Index) Zone(id string) *Zone {
	if id == index.Everywhere {
		return nil
	}
	return x.zones[id]
}

// Apply makes the next index from the records up to a checkpoint, by key, and starts serving it.
// A nil record is a deletion. It is for one goroutine.
func (s *Store) Apply(records map[string]*pb.IndexRecord, checkpoint *pb.Checkpoint) error {
	old := s.Index()
	next := &Index{
		Revision: checkpoint.Revision, next: checkpoint.Next, Everywhere: old.Everywhere,
		Items: maps.Clone(old.Items), zones: maps.Clone(old.zones), chunks: maps.Clone(old.chunks),
	}
	changed, rewritten := map[string]*Item{}, map[string]bool{}
	verbatim := map[*pb.ResourceName]*pb.IndexRecord{}
	for key, record := range records {
		switch kind, id, part := index.ParseKey(key); {
		case kind == catalog.LineItems && record == nil:
			delete(next.Items, id)
		case kind == catalog.LineItems:
			item := newItem(record.GetItem(), s.state(record.GetItem().GetLineItem().GetId()))
			next.Items[item.ID], changed[item.ID] = item, item
		case kind == catalog.Zones:
			chunks := make([][]byte, max(len(next.chunks[id]), part+1))
			copy(chunks, next.chunks[id])
			chunks[part] = record.GetChunk().GetData()
			next.chunks[id], rewritten[id] = chunks, true
		default:
			verbatim[&pb.ResourceName{Kind: string(kind), Id: id}] = record
		}
	}
	next.Audiences = old.with(verbatim)
	if err := next.rebuildZones(rewritten, changed); err != nil {
		return err
	}
	for _, item := range next.Items {
		next.Capped, next.Limited = next.Capped || len(item.Caps) > 0, next.Limited || item.Terms != nil
	}
	s.index.Store(next)
	return nil
}

func (x *Index) rebuildZones(rewritten map[string]bool, changed map[string]*Item) (err error) {
	for id := range rewritten {
		encoded := bytes.Join(x.chunks[id], nil)
		if len(encoded) == 0 {
			delete(x.zones, id)
			delete(x.chunks, id)
		} else if x.zones[id], err = compileZone(encoded, x.Items); err != nil {
			return fmt.Errorf("load the zone %q: %w", id, err)
		}
	}
	for _, item := range changed {
		for _, id := range item.Zones {
			if !rewritten[id] && x.zones[id] != nil {
				x.zones[id], rewritten[id] = x.zones[id].relinked(changed), true
			}
		}
	}
	if everywhere := x.zones[index.Everywhere]; everywhere != nil {
		x.Everywhere = everywhere
	}
	return nil
}
