// Package catalog folds the catalog topic into snapshots, and works out the changes between them.
package catalog

import (
	"iter"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/adloom/adloom/topics/pb"
)

// Resource is anything that the catalog lists.
type Resource interface {
	proto.Message
	GetId() string
	SizeVT() int
	EqualMessageVT(proto.Message) bool
}

// Kind is one of the catalog's lists, named as its field.
type Kind string

// The kinds that code names. Kinds has them all.
const (
	Sites         Kind = "sites"
	Zones         Kind = "zones"
	Advertisers   Kind = "advertisers"
	Campaigns     Kind = "campaigns"
	LineItems     Kind = "line_items"
	Segments      Kind = "segments"
	ContentLists  Kind = "content_lists"
	Notifications Kind = "notifications"
)

// Kinds lists every kind, in the order of a catalog file.
var Kinds = func() (kinds []Kind) {
	fields := new(pb.Catalog).ProtoReflect().Descriptor().Fields()
	for i := range fields.Len() {
		kinds = append(kinds, Kind(fields.Get(i).Name()))
	}
	return kinds
}()

// Field is the kind's field in pb.Catalog.
func (k Kind) Field() protoreflect.FieldDescriptor {
	return (*pb.Catalog)(nil).ProtoReflect().Descriptor().Fields().ByName(protoreflect.Name(k))
}

// New returns an empty resource of the kind.
func (k Kind) New() Resource {
	return new(pb.Catalog).ProtoReflect().NewField(k.Field()).List().NewElement().Message().Interface().(Resource)
}

// In yields the document's resources of the kind.
func (k Kind) In(document *pb.Catalog) iter.Seq2[int, Resource] {
	return func(yield func(int, Resource) bool) {
		list := document.ProtoReflect().Get(k.Field()).List()
		for i := range list.Len() {
			if !yield(i, list.Get(i).Message().Interface().(Resource)) {
				return
			}
		}
	}
}

// Append adds a resource of the kind to a document.
func (k Kind) Append(document *pb.Catalog, resource Resource) {
	document.ProtoReflect().Mutable(k.Field()).List().Append(protoreflect.ValueOfMessage(resource.ProtoReflect()))
}
