package catalogfile

import (
	"fmt"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/adloom/adloom/topics/pb"
	"github.com/adloom/adloom/topics/spelling"
	"github.com/adloom/adloom/topics/targeting"
)

// maxFaults bounds the answer to a file that is wrong throughout.
const maxFaults = 10_000

// Source knows where in a file each message was written. A nil Source knows no lines.
type Source struct{ nodes map[proto.Message]*yaml.Node }

// line is where a message's field is, or else the message.
func (s *Source) line(message proto.Message, field string) int {
	if s == nil || s.nodes[message] == nil {
		return 0
	}
	if value := valueOf(s.nodes[message], field); value != nil {
		return value.Line
	}
	return s.nodes[message].Line
}

// path names a place in the document. It is only put into words for a fault.
type path struct {
	parent *path
	name   string
	// An element of a list is named by its id if it has one, or else by its index.
	element *yaml.Node
	index   int
}

func (p *path) field(name string) *path { return &path{parent: p, name: name} }

func (p *path) String() string {
	switch {
	case p == nil:
		return ""
	case p.element == nil:
		return strings.TrimPrefix(fmt.Sprintf("%s.%.80s", p.parent, p.name), ".")
	}
	if id := valueOf(p.element, "id"); id != nil {
		if name, err := spelling.ID(id.Value); err == nil {
			return p.parent.String() + "[" + name + "]"
		}
	}
	return p.parent.String() + "[" + strconv.Itoa(p.index) + "]"
}

type decoder struct {
	faults spelling.Faults
	source *Source
}

func newDecoder() *decoder { return &decoder{source: &Source{nodes: map[proto.Message]*yaml.Node{}}} }

func (d *decoder) fault(node *yaml.Node, at *path, rule string, args ...any) {
	if len(d.faults) < maxFaults {
		d.faults = append(d.faults, spelling.Fault{Line: node.Line, Field: at.String(), Rule: fmt.Sprintf(rule, args...)})
	}
}

func fieldNames(fields protoreflect.FieldDescriptors) (names []string) {
	for i := range fields.Len() {
		if !fields.Get(i).IsMap() {
			names = append(names, string(fields.Get(i).Name()))
		}
	}
	return names
}

func (d *decoder) message(node *yaml.Node, message protoreflect.Message, at *path) {
	fields := message.Descriptor().Fields()
	if node.Kind != yaml.MappingNode {
		d.fault(node, at, "must be a mapping, with keys such as %s", strings.Join(fieldNames(fields), ", "))
		return
	}
	d.source.nodes[message.Interface()] = node
	var seen, given uint64 // by field index
	for key, value := range pairs(node) {
		field := fields.ByName(protoreflect.Name(strings.ToLower(key.Value)))
		switch {
		case (field == nil || field.IsMap()) && pb.RuleOf(fields.Get(0)).Inline:
			d.condition(key, value, message.Mutable(fields.Get(0)).Map(), at.field(key.Value))
		case field == nil:
			d.fault(key, at.field(key.Value), "is not a known key%s", spelling.Suggest(key.Value, fieldNames(fields)))
		case seen&(1<<field.Index()) != 0:
			d.fault(key, at.field(key.Value), "is given twice")
		default:
			seen |= 1 << field.Index()
			if !isNull(value) {
				given |= 1 << field.Index()
				d.field(value, message, field, at.field(key.Value))
			}
		}
	}
	for i := range fields.Len() {
		if given&(1<<i) == 0 && pb.RuleOf(fields.Get(i)).Required {
			d.fault(node, at.field(string(fields.Get(i).Name())), "is required")
		}
	}
}

func (d *decoder) field(node *yaml.Node, message protoreflect.Message, field protoreflect.FieldDescriptor, at *path) {
	switch {
	case field.IsList():
		d.list(node, message.Mutable(field).List(), field, at)
	case field.Message() != nil:
		d.message(node, message.Mutable(field).Message(), at)
	default:
		if value, ok := d.scalar(node, field, at); ok {
			message.Set(field, value)
		}
	}
}

func (d *decoder) list(node *yaml.Node, list protoreflect.List, field protoreflect.FieldDescriptor, at *path) {
	entries := elements(node)
	if most := int(pb.RuleOf(field).MaxItems); most > 0 && len(entries) > most {
		d.fault(node, at, "must have at most %d entries", most)
		return
	}
	for i, entry := range entries {
		switch entry = resolve(entry); {
		case isNull(entry):
		case field.Message() != nil:
			d.message(entry, list.AppendMutable().Message(), &path{parent: at, element: entry, index: i})
		default:
			if value, ok := d.scalar(entry, field, at); ok {
				list.Append(value)
			}
		}
	}
}

func (d *decoder) scalar(node *yaml.Node, field protoreflect.FieldDescriptor, at *path) (protoreflect.Value, bool) {
	if node.Kind != yaml.ScalarNode {
		d.fault(node, at, "must be a single value")
		return protoreflect.Value{}, false
	}
	value, err := readScalar(field, node.Value)
	if err != nil {
		d.fault(node, at, "%v", err)
	}
	return value, err == nil
}

// condition reads one dimension of a targeting, and respells its values as they are matched.
func (d *decoder) condition(key, node *yaml.Node, dimensions protoreflect.Map, at *path) {
	if isNull(node) {
		return
	}
	name, canonical, err := targeting.Lookup(key.Value)
	mapKey := protoreflect.ValueOfString(name).MapKey()
	switch {
	case err != nil:
		d.fault(key, at, "%v", err)
		return
	case dimensions.Has(mapKey):
		d.fault(key, at, "is given twice")
		return
	}
	condition := dimensions.Mutable(mapKey).Message()
	d.message(node, condition, at)
	condition.Range(func(field protoreflect.FieldDescriptor, values protoreflect.Value) bool {
		if name == targeting.Daypart && field.Name() == "all" {
			d.fault(node, at.field("all"), "does not apply to dayparts")
		}
		for i := range values.List().Len() {
			value, err := canonical(values.List().Get(i).String())
			if err != nil {
				d.fault(node, at.field(string(field.Name())), "%v", err)
			}
			values.List().Set(i, protoreflect.ValueOfString(value))
		}
		return true
	})
}
