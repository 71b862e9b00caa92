// Package catalogfile reads, checks and writes the catalog as YAML or JSON. The rules in its
// Protobuf schema drive all three, and the OpenAPI description.
package catalogfile

import (
	"cmp"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/adloom/adloom/topics/catalog"
	"github.com/adloom/adloom/topics/pb"
	"github.com/adloom/adloom/topics/spelling"
)

// Read reads a whole catalog, and lists everything that is wrong with it in the order of the file.
func Read(text []byte) (*pb.Catalog, spelling.Faults) {
	root, faults := parse(text)
	if faults != nil {
		return nil, faults
	}
	document, d := new(pb.Catalog), newDecoder()
	d.message(root, document.ProtoReflect(), nil)
	faults = slices.Concat(d.faults, Check(document, d.source))
	slices.SortStableFunc(faults, func(a, b spelling.Fault) int { return cmp.Compare(a.Line, b.Line) })
	return document, faults
}

// ReadResource reads one resource, which may leave out its id. If there is a base, the text is merged into it.
// What it refers to is left to Check.
func ReadResource(text []byte, kind catalog.Kind, id string, base catalog.Resource) (catalog.Resource, *Source, spelling.Faults) {
	root, faults := parse(text)
	if faults != nil {
		return nil, nil, faults
	}
	start := mapping(scalar("!!str", "id"), scalar("!!str", id))
	if base != nil {
		start = encode(base.ProtoReflect())
	}
	resource, d := kind.New(), newDecoder()
	d.message(merge(start, root), resource.ProtoReflect(), nil)
	if resource.GetId() != "" && resource.GetId() != id {
		d.faults.Add("id", "must be %q, as in the URL", id)
	}
	return resource, d.source, d.faults
}

// merge applies a merge patch. Its nulls stay in the result, where they mean that a field is not set.
func merge(base, patch *yaml.Node) *yaml.Node {
	if base == nil || base.Kind != yaml.MappingNode || patch.Kind != yaml.MappingNode {
		return patch
	}
	merged := mapping()
	merged.Line = patch.Line
	for key, value := range pairs(patch) {
		merged.Content = append(merged.Content, key, merge(valueOf(base, key.Value), value))
	}
	for key, value := range pairs(base) {
		if valueOf(patch, key.Value) == nil {
			merged.Content = append(merged.Content, key, value)
		}
	}
	return merged
}
