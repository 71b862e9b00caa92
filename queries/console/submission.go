package console

import (
	"encoding/csv"
	"fmt"
	"net/url"
	"strings"

	"go.yaml.in/yaml/v3"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/adloom/adloom/topics/spelling"
)

// document is part of a resource: texts, lists and further documents.
type document = map[string]any

// plain keeps each value as it was written, since the catalog reads a value by its field and not by YAML's guess.
func plain(node *yaml.Node) any {
	switch node.Kind {
	case yaml.DocumentNode:
		return plain(node.Content[0])
	case yaml.MappingNode:
		values := document{}
		for i := 0; i < len(node.Content); i += 2 {
			values[node.Content[i].Value] = plain(node.Content[i+1])
		}
		return values
	case yaml.SequenceNode:
		values := make([]any, len(node.Content))
		for i, child := range node.Content {
			values[i] = plain(child)
		}
		return values
	}
	return node.Value
}

func parseYAML(text []byte) (any, error) {
	var root yaml.Node
	err := yaml.Unmarshal(text, &root)
	return plain(&root), err
}

func texts(value any) (all []string) {
	list, _ := value.([]any)
	for _, entry := range list {
		all = append(all, fmt.Sprint(entry))
	}
	return all
}

func textOf(value any, separator string) string {
	if text, ok := value.(string); ok {
		return text
	}
	return strings.Join(texts(value), separator)
}

// commaList quotes the values that hold a comma, as CSV does.
func commaList(value any) string {
	all := texts(value)
	for i, text := range all {
		if strings.ContainsAny(text, `,"`) {
			all[i] = `"` + strings.ReplaceAll(text, `"`, `""`) + `"`
		}
	}
	return strings.Join(all, ", ")
}

func splitCommas(text string) []string {
	reader := csv.NewReader(strings.NewReader(text))
	reader.TrimLeadingSpace, reader.LazyQuotes = true, true
	cells, _ := reader.Read()
	return cells
}

func listOf(cells []string) (list []any) {
	for _, cell := range cells {
		if cell = strings.TrimSpace(cell); cell != "" {
			list = append(list, cell)
		}
	}
	return list
}

// submission reads a form back into a document. Whatever was left empty is left out.
type submission struct {
	url.Values
	faults *spelling.Faults
}

func (s *submission) message(message protoreflect.MessageDescriptor, prefix string) document {
	values := document{}
	for i := range message.Fields().Len() {
		field := message.Fields().Get(i)
		if field.IsMap() {
			s.conditions(values, prefix)
		} else if value := s.field(field, prefix+string(field.Name())); value != nil {
			values[string(field.Name())] = value
		}
	}
	return values
}

func (s *submission) field(field protoreflect.FieldDescriptor, name string) any {
	var list []any
	switch text := strings.TrimSpace(strings.ReplaceAll(s.Get(name), "\r\n", "\n")); {
	case field.Message() != nil && !asYAML(field) && field.IsList():
		first := string(field.Message().Fields().Get(0).Name())
		for i := 0; s.Has(fmt.Sprint(name, ".", i, ".", first)); i++ {
			if element := s.message(field.Message(), fmt.Sprint(name, ".", i, ".")); len(element) > 0 {
				list = append(list, element)
			}
		}
	case field.Message() != nil && !asYAML(field):
		if inner := s.message(field.Message(), name+"."); len(inner) > 0 {
			return inner
		}
	case text == "":
	case asYAML(field):
		value, err := parseYAML([]byte(text))
		if err != nil {
			s.faults.Add(name, "is not YAML: %s", strings.TrimPrefix(err.Error(), "yaml: "))
			return text
		}
		return value
	case field.IsList():
		list = listOf(strings.Split(text, separatorOf(field)[:1]))
	default:
		return text
	}
	if list == nil {
		return nil
	}
	return list
}

func (s *submission) conditions(into document, prefix string) {
	for i := 0; s.Has(fmt.Sprint(prefix, i, ".key")); i++ {
		row, lists := fmt.Sprint(prefix, i, "."), document{}
		for _, operator := range []string{"include", "exclude", "all"} {
			if list := listOf(splitCommas(s.Get(row + operator))); list != nil {
				lists[operator] = list
			}
		}
		if len(lists) > 0 {
			into[strings.TrimSpace(s.Get(row+"key"))] = lists
		}
	}
}
