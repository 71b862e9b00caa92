// Package pb holds the Go types generated from the Protobuf schemas in topics/proto.
package pb

import (
	"cmp"
	_ "embed"
	"strings"
	"sync"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"
)

// Generated types drop the schemas' comments; this descriptor set keeps them.
//
//go:embed schemas.binpb
var schemas []byte

var commented = sync.OnceValue(func() *protoregistry.Files {
	var set descriptorpb.FileDescriptorSet
	if err := proto.Unmarshal(schemas, &set); err != nil {
		panic(err)
	}
	files, err := protodesc.NewFiles(&set)
	if err != nil {
		panic(err)
	}
	return files
})

// Comment returns the schema's comment on a message or field, on one line.
func Comment(of protoreflect.Descriptor) string {
	found, err := commented().FindDescriptorByName(of.FullName())
	if err != nil {
		return ""
	}
	comment := found.ParentFile().SourceLocations().ByDescriptor(found).LeadingComments
	return strings.Join(strings.Fields(comment), " ")
}

var rules sync.Map

// RuleOf says how a catalog field is written.
func RuleOf(field protoreflect.FieldDescriptor) *FieldRule {
	rule, ok := rules.Load(field)
	if !ok {
		rule = cmp.Or(proto.GetExtension(field.Options(), E_Rule).(*FieldRule), new(FieldRule))
		rules.Store(field, rule)
	}
	return rule.(*FieldRule)
}
