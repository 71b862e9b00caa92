// Package index defines the serving index: how it is built from a catalog, and how it is cut into records.
package index

import (
	"slices"
	"strconv"
	"strings"

	"github.com/adloom/adloom/topics/catalog"
	"github.com/adloom/adloom/topics/pb"
)

// Everywhere is the zone that holds the line items that run in every zone, so that each is indexed once.
const Everywhere = "*"

const chunkBytes = 512 << 10

// Tier is a group of line items among which one rule chooses. A zone's entries are ordered by it.
type Tier int

// The tiers.
const (
	Sponsorship Tier = iota
	Guaranteed
	FixedBid   // auction, at a price per impression
	LearnedBid // auction, at a price per click or conversion
	House
	Tiers
)

// TierOf is the tier of a line item.
func TierOf(item *pb.LineItem) Tier {
	switch {
	case item.Priority == catalog.Sponsorship:
		return Sponsorship
	case item.Priority == catalog.Guaranteed:
		return Guaranteed
	case item.Priority == catalog.House:
		return House
	case paidByResult(item):
		return LearnedBid
	}
	return FixedBid
}

func paidByResult(item *pb.LineItem) bool { return item.Price.GetCpc()+item.Price.GetCpa() > 0 }

// ZonesOf lists the zone indexes that a line item belongs to.
func ZonesOf(item *pb.LineItem) []string {
	if len(item.Zones) == 0 {
		return []string{Everywhere}
	}
	return item.Zones
}

// Verbatim lists the kinds that the index holds as they are in the catalog.
var Verbatim = []catalog.Kind{catalog.Sites, catalog.Segments, catalog.ContentLists, catalog.Notifications}

// Key is the record key of a line item, or of a resource of a Verbatim kind.
func Key(kind catalog.Kind, id string) string { return string(kind) + "/" + id }

// ChunkKey is the record key of a part of a zone.
func ChunkKey(zone string, part int) string {
	return Key(catalog.Zones, zone) + "/" + strconv.Itoa(part)
}

// ParseKey is the inverse of Key and ChunkKey.
func ParseKey(key string) (kind catalog.Kind, id string, part int) {
	name, rest, _ := strings.Cut(key, "/")
	id, number, _ := strings.Cut(rest, "/")
	part, _ = strconv.Atoi(number)
	return catalog.Kind(name), id, part
}

// Chunks cuts a zone into records.
func Chunks(zone *pb.ZoneIndex) (chunks []*pb.ZoneChunk) {
	encoded, _ := zone.MarshalVT()
	for data := range slices.Chunk(encoded, chunkBytes) {
		chunks = append(chunks, &pb.ZoneChunk{Zone: zone.Zone.Id, Part: uint32(len(chunks)), Data: data})
	}
	return chunks
}
