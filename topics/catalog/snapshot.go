package catalog

import (
	"iter"
	"maps"
	"slices"

	"github.com/adloom/adloom/topics/pb"
)

// Entry is a resource's latest state. A deleted one stays, because its ads may still be clicked.
type Entry struct {
	Resource  Resource
	Revision  uint64 // of its last change
	CreatedMs int64
	Deleted   bool
	// RuleRevision and RuleMs say when a segment's rule was made. They are zero if it has none.
	RuleRevision uint64
	RuleMs       int64
}

// Placement is an ad and the line item that it last belonged to.
type Placement struct {
	Ad       *pb.Ad
	LineItem *pb.LineItem
}

// Snapshot is the catalog at one revision. Neither it nor what it returns may be changed. The zero value is empty.
type Snapshot struct {
	Revision uint64
	// Next is the offset in the catalog topic up to which it was read.
	Next int64
	// Rules gives the RuleRevision of each segment that has a rule, and RulesRevision is when any segment last changed.
	Rules         map[string]uint64
	RulesRevision uint64
	origins       map[string]*pb.Site
	entries       map[Kind]map[string]*Entry
	ads           map[string]Placement
	// changes holds each revision's change id. Snapshots share it, and only a Fold appends.
	changes []string
}

// Includes reports whether the change that a part belongs to took effect.
func (s *Snapshot) Includes(part *pb.CatalogChange) bool {
	return part.BaseRevision < uint64(len(s.changes)) && s.changes[part.BaseRevision] == part.Change
}

// Entry returns a resource that exists, or nil.
func (s *Snapshot) Entry(kind Kind, id string) *Entry {
	if entry := s.entries[kind][id]; entry != nil && !entry.Deleted {
		return entry
	}
	return nil
}

// Entries yields the resources of a kind that exist, in no order.
func (s *Snapshot) Entries(kind Kind) iter.Seq2[string, *Entry] {
	return func(yield func(string, *Entry) bool) {
		for id, entry := range s.entries[kind] {
			if !entry.Deleted && !yield(id, entry) {
				return
			}
		}
	}
}

// EntriesAndDeleted is Entries with those that have been deleted.
func (s *Snapshot) EntriesAndDeleted(kind Kind) iter.Seq2[string, *Entry] {
	return maps.All(s.entries[kind])
}

// IDs lists the resources of a kind that exist, in order.
func (s *Snapshot) IDs(kind Kind) []string {
	var ids []string
	for id := range s.Entries(kind) {
		ids = append(ids, id)
	}
	slices.Sort(ids)
	return ids
}

// Document lists everything that exists, in order of id.
func (s *Snapshot) Document() *pb.Catalog {
	document := new(pb.Catalog)
	for _, kind := range Kinds {
		for _, id := range s.IDs(kind) {
			kind.Append(document, s.entries[kind][id].Resource)
		}
	}
	return document
}

func latest[R Resource](s *Snapshot, kind Kind, id string) (resource R) {
	if entry := s.entries[kind][id]; entry != nil {
		return entry.Resource.(R)
	}
	return resource
}

// Zone returns the zone, even if since deleted, or nil.
func (s *Snapshot) Zone(id string) *pb.Zone { return latest[*pb.Zone](s, Zones, id) }

// Campaign returns the campaign, even if since deleted, or nil.
func (s *Snapshot) Campaign(id string) *pb.Campaign { return latest[*pb.Campaign](s, Campaigns, id) }

// Advertiser returns the advertiser, even if since deleted, or nil.
func (s *Snapshot) Advertiser(id string) *pb.Advertiser {
	return latest[*pb.Advertiser](s, Advertisers, id)
}

// Segment returns the segment's declaration, or nil.
func (s *Snapshot) Segment(code string) *pb.Segment {
	if entry := s.Entry(Segments, code); entry != nil {
		return entry.Resource.(*pb.Segment)
	}
	return nil
}

// Ad finds an ad, even if since deleted. The Placement is zero for one that never existed.
func (s *Snapshot) Ad(id string) Placement { return s.ads[id] }

// With returns the snapshot that the parts of a change make of s.
func (s *Snapshot) With(parts ...*pb.CatalogChange) *Snapshot {
	draft := newDraft(s)
	draft.apply(parts)
	return draft.Snapshot
}

// draft is a snapshot under construction. It copies each of its base's maps on first write.
type draft struct {
	*Snapshot
	owned   map[Kind]bool
	changed map[Kind]bool // by the change being applied
}

func newDraft(base *Snapshot) *draft {
	copied := *base
	copied.entries = map[Kind]map[string]*Entry{}
	maps.Copy(copied.entries, base.entries)
	return &draft{Snapshot: &copied, owned: map[Kind]bool{}, changed: map[Kind]bool{}}
}

func (d *draft) apply(parts []*pb.CatalogChange) {
	d.Revision++
	for _, part := range parts {
		for _, name := range part.Deleted {
			if old := d.Entry(Kind(name.Kind), name.Id); old != nil {
				d.writable(Kind(name.Kind))[name.Id] = &Entry{Resource: old.Resource, Revision: d.Revision, Deleted: true}
			}
		}
		for _, kind := range Kinds {
			for _, resource := range kind.In(part.Put) {
				entry := &Entry{Resource: resource, Revision: d.Revision, CreatedMs: part.TimeMs}
				old := d.Entry(kind, resource.GetId())
				if old != nil {
					entry.CreatedMs = old.CreatedMs
				}
				entry.dateRule(old, part.TimeMs)
				d.writable(kind)[resource.GetId()] = entry
			}
		}
		for _, item := range part.Put.GetLineItems() {
			for _, ad := range item.Ads {
				d.ads[ad.Id] = Placement{Ad: ad, LineItem: item}
			}
		}
	}
	if d.changed[Sites] {
		d.indexOrigins()
	}
	if d.changed[Segments] {
		d.indexRules()
	}
	clear(d.changed)
}

func (d *draft) writable(kind Kind) map[string]*Entry {
	d.changed[kind] = true
	if !d.owned[kind] {
		d.owned[kind] = true
		d.entries[kind] = cloned(d.entries[kind])
		if kind == LineItems {
			d.ads = cloned(d.ads)
		}
	}
	return d.entries[kind]
}

func cloned[V any](m map[string]V) map[string]V {
	if m == nil {
		return map[string]V{}
	}
	return maps.Clone(m)
}
