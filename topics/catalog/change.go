package catalog

import (
	"crypto/rand"
	"time"

	"github.com/adloom/adloom/topics/pb"
)

// MaxResourceBytes bounds an encoded resource, and the part of a change, well below Kafka's 1 MB for a record.
const MaxResourceBytes = 512 << 10

// Edit is resources to put and to delete.
type Edit struct {
	Put     *pb.Catalog
	Deleted []*pb.ResourceName
}

// Replacing is the edit that makes a snapshot hold exactly the document.
func (s *Snapshot) Replacing(document *pb.Catalog) Edit {
	edit := Edit{Put: document}
	for _, kind := range Kinds {
		kept := map[string]bool{}
		for _, resource := range kind.In(document) {
			kept[resource.GetId()] = true
		}
		for _, id := range s.IDs(kind) {
			if !kept[id] {
				edit.Deleted = append(edit.Deleted, &pb.ResourceName{Kind: string(kind), Id: id})
			}
		}
	}
	return edit
}

// Change returns the records that apply an edit to s, without what it leaves as it is. There may be none.
func (s *Snapshot) Change(edit Edit, cause string, now time.Time) []*pb.CatalogChange {
	var parts []*pb.CatalogChange
	change, size := rand.Text(), 0
	partWithRoom := func(bytes int) *pb.CatalogChange {
		const framing = 8
		if size += bytes + framing; len(parts) == 0 || size > MaxResourceBytes {
			size = bytes + framing
			parts = append(parts, &pb.CatalogChange{
				Change: change, BaseRevision: s.Revision, Part: uint32(len(parts)),
				TimeMs: now.UnixMilli(), Cause: cause, Put: new(pb.Catalog),
			})
		}
		return parts[len(parts)-1]
	}
	for _, kind := range Kinds {
		for _, resource := range kind.In(edit.Put) {
			if old := s.Entry(kind, resource.GetId()); old == nil || !old.Resource.EqualMessageVT(resource) {
				kind.Append(partWithRoom(resource.SizeVT()).Put, resource)
			}
		}
	}
	for _, name := range edit.Deleted {
		part := partWithRoom(name.SizeVT())
		part.Deleted = append(part.Deleted, name)
	}
	for _, part := range parts {
		part.Parts = uint32(len(parts))
	}
	return parts
}

// Difference names what a change does, each resource as kind/id.
type Difference struct {
	Created []string `json:"created"`
	Updated []string `json:"updated"`
	Deleted []string `json:"deleted"`
}

// Describe says what the parts of a change do to s.
func (s *Snapshot) Describe(parts []*pb.CatalogChange) Difference {
	var difference Difference
	for _, part := range parts {
		for _, kind := range Kinds {
			for _, resource := range kind.In(part.Put) {
				list := &difference.Updated
				if s.Entry(kind, resource.GetId()) == nil {
					list = &difference.Created
				}
				*list = append(*list, string(kind)+"/"+resource.GetId())
			}
		}
		for _, name := range part.Deleted {
			difference.Deleted = append(difference.Deleted, name.Kind+"/"+name.Id)
		}
	}
	return difference
}
