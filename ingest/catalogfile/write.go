package catalogfile

import (
	"bytes"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// YAML writes a catalog or a resource so that reading it gives the same again.
func YAML(message proto.Message) []byte {
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	_ = encoder.Encode(encode(message.ProtoReflect())) // a tree of valid UTF-8, written to memory
	_ = encoder.Close()
	return text.Bytes()
}

// JSON is YAML in the other syntax.
func JSON(message proto.Message) []byte {
	return append(appendJSON(nil, encode(message.ProtoReflect())), '\n')
}

func appendJSON(text []byte, node *yaml.Node) []byte {
	if node.Kind == yaml.ScalarNode {
		if node.Tag == "" {
			return append(text, node.Value...)
		}
		text, _ = jsontext.AppendQuote(text, node.Value)
		return text
	}
	brackets, separators := "[]", ",,"
	if node.Kind == yaml.MappingNode {
		brackets, separators = "{}", ",:"
	}
	text = append(text, brackets[0])
	for i, child := range node.Content {
		if i > 0 {
			text = append(text, separators[i%2])
		}
		text = appendJSON(text, child)
	}
	return append(text, brackets[1])
}

func encode(message protoreflect.Message) *yaml.Node {
	node, fields := mapping(), message.Descriptor().Fields()
	for i := range fields.Len() {
		field := fields.Get(i)
		if !message.Has(field) {
			continue
		}
		name, value := scalar("!!str", string(field.Name())), message.Get(field)
		switch {
		case field.IsMap():
			node.Content = append(node.Content, encodeInline(value.Map())...)
		case field.IsList():
			list := &yaml.Node{Kind: yaml.SequenceNode}
			if field.Message() == nil {
				list.Style = yaml.FlowStyle
			}
			for i := range value.List().Len() {
				list.Content = append(list.Content, encodeValue(field, value.List().Get(i)))
			}
			node.Content = append(node.Content, name, list)
		default:
			node.Content = append(node.Content, name, encodeValue(field, value))
		}
	}
	return node
}

func encodeValue(field protoreflect.FieldDescriptor, value protoreflect.Value) *yaml.Node {
	if field.Message() != nil {
		return encode(value.Message())
	}
	return writeScalar(field, value)
}

func encodeInline(entries protoreflect.Map) (content []*yaml.Node) {
	var keys []string
	entries.Range(func(key protoreflect.MapKey, _ protoreflect.Value) bool {
		keys = append(keys, key.String())
		return true
	})
	slices.Sort(keys)
	for _, key := range keys {
		value := encode(entries.Get(protoreflect.ValueOfString(key).MapKey()).Message())
		value.Style = yaml.FlowStyle
		content = append(content, scalar("!!str", key), value)
	}
	return content
}
