// Package indexer keeps the index topic in step with the catalog.
package indexer

import (
	"time"

	"github.com/adloom/adloom/topics/catalog"
	"github.com/adloom/adloom/topics/index"
	"github.com/adloom/adloom/topics/pb"
)

// Update is the records that a change of the catalog touches, by key. A nil value is a deletion;
// for a zone, of that part and all later ones.
type Update map[string]*pb.IndexRecord

// Diff builds the line items that differ between two snapshots of one log, and only the zones that they run in.
func Diff(before, after *catalog.Snapshot, now time.Time) Update {
	update, zones := Update{}, changed(before, after, catalog.Zones)
	touch := func(entry *catalog.Entry) {
		if entry != nil {
			for _, zone := range index.ZonesOf(entry.Resource.(*pb.LineItem)) {
				zones[zone] = true
			}
		}
	}
	advertisers, campaigns := changed(before, after, catalog.Advertisers), changed(before, after, catalog.Campaigns)
	for id, entry := range after.Entries(catalog.Campaigns) {
		if advertisers[entry.Resource.(*pb.Campaign).Advertiser] {
			campaigns[id] = true
		}
	}
	items := changed(before, after, catalog.LineItems)
	for id, entry := range after.Entries(catalog.LineItems) {
		if len(campaigns) > 0 && campaigns[entry.Resource.(*pb.LineItem).Campaign] {
			items[id] = true
		}
	}
	for id := range items {
		entry := after.Entry(catalog.LineItems, id)
		key := index.Key(catalog.LineItems, id)
		if update[key] = nil; entry != nil {
			update[key] = &pb.IndexRecord{Record: &pb.IndexRecord_Item{Item: index.BuildItem(after, entry)}}
		}
		touch(entry)
		touch(before.Entry(catalog.LineItems, id))
	}
	update.addZones(after, zones, now)
	update.addVerbatim(before, after)
	return update
}

// expect makes a key that the topic has a deletion, unless the update has it too.
func (u Update) expect(key string) {
	if _, built := u[key]; !built {
		u[key] = nil
	}
}

func (u Update) addVerbatim(before, after *catalog.Snapshot) {
	for _, kind := range index.Verbatim {
		for id := range changed(before, after, kind) {
			u[index.Key(kind, id)] = nil
			if entry := after.Entry(kind, id); entry != nil {
				holder := new(pb.Catalog)
				kind.Append(holder, entry.Resource)
				u[index.Key(kind, id)] = &pb.IndexRecord{Record: &pb.IndexRecord_Resource{Resource: holder}, RuleRevision: entry.RuleRevision}
			}
		}
	}
}

func changed(before, after *catalog.Snapshot, kind catalog.Kind) map[string]bool {
	ids := map[string]bool{}
	for id, entry := range after.EntriesAndDeleted(kind) {
		if entry.Revision > before.Revision {
			ids[id] = true
		}
	}
	return ids
}

func (u Update) addZones(snapshot *catalog.Snapshot, zones map[string]bool, now time.Time) {
	members := map[string][]*pb.LineItem{}
	for _, entry := range snapshot.Entries(catalog.LineItems) {
		item := entry.Resource.(*pb.LineItem)
		for _, zone := range index.ZonesOf(item) {
			if !zones[zone] {
				continue
			}
			if listed := members[zone]; (len(listed) == 0 || listed[len(listed)-1] != item) && mayRun(snapshot, item, now) {
				members[zone] = append(listed, item)
			}
		}
	}
	for id := range zones {
		var chunks []*pb.ZoneChunk
		if id == index.Everywhere {
			chunks = index.Chunks(index.BuildZone(&pb.Zone{Id: id}, members[id]))
		} else if snapshot.Entry(catalog.Zones, id) != nil {
			chunks = index.Chunks(index.BuildZone(snapshot.Zone(id), members[id]))
		}
		for part, chunk := range chunks {
			u[index.ChunkKey(id, part)] = &pb.IndexRecord{Record: &pb.IndexRecord_Chunk{Chunk: chunk}}
		}
		u[index.ChunkKey(id, len(chunks))] = nil
	}
}

// mayRun keeps out of the bitmaps what cannot run again without an edit, so that they stay dense.
func mayRun(snapshot *catalog.Snapshot, item *pb.LineItem, now time.Time) bool {
	const clockSkew = time.Hour
	_, endMs := snapshot.Flight(item)
	return !snapshot.Paused(item) && (endMs == 0 || endMs > now.Add(-clockSkew).UnixMilli())
}
