package console

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/adloom/adloom/topics/catalog"
	"github.com/adloom/adloom/topics/pb"
	"github.com/adloom/adloom/topics/spelling"
	"github.com/adloom/adloom/topics/targeting"
)

// A form is drawn from the catalog's schema, so a new field needs no work here.

// group is the controls of one message.
type group struct {
	Legend, Help, Fault string
	Open                bool
	Inputs              []input
	Groups              []group
	Conditions          []condition
	// Preview is an ad's values.
	Preview document
}

type input struct {
	Name, Label, Help, Value, Fault string
	// Control is text, lines, checkbox, select or image.
	Control  string
	Options  []string
	Required bool
}

// condition is one dimension's row. Its Key is empty if the dimension is for the user to name.
type condition struct {
	Name, Key, Fault      string
	Include, Exclude, All string
}

// place names a part of a resource twice: as a form control, and as the API's faults do.
type place struct{ control, fault string }

func (p place) field(name string) place {
	return place{strings.TrimPrefix(p.control+"."+name, "."), strings.TrimPrefix(p.fault+"."+name, ".")}
}

func (p place) element(i int, id any) place {
	if _, err := spelling.ID(fmt.Sprint(id)); id == nil || err != nil {
		id = i
	}
	return place{fmt.Sprint(p.control, ".", i), fmt.Sprint(p.fault, "[", id, "]")}
}

type form struct {
	snapshot *catalog.Snapshot
	faults   map[string]string // those that have no control yet
}

func (f *form) take(faults spelling.Faults, prefix string) {
	f.faults = map[string]string{}
	for _, fault := range faults {
		f.faults[strings.TrimPrefix(fault.Field, prefix)] = fault.Rule
	}
}

// claim takes the faults at a place and within it.
func (f *form) claim(at place) string {
	var rules []string
	for _, field := range slices.Sorted(maps.Keys(f.faults)) {
		if within, found := strings.CutPrefix(field, at.fault); field == at.control || found && (within == "" || strings.ContainsAny(within[:1], ".[")) {
			rules = append(rules, strings.TrimSpace(strings.TrimPrefix(map[bool]string{true: within}[found], ".")+" "+f.faults[field]))
			delete(f.faults, field)
		}
	}
	return strings.Join(rules, "; ")
}

func (f *form) unplaced() (text string) {
	for _, field := range slices.Sorted(maps.Keys(f.faults)) {
		text += field + " " + f.faults[field] + ". "
	}
	return text
}

var referred = map[protoreflect.Name]catalog.Kind{"site": catalog.Sites, "advertiser": catalog.Advertisers, "campaign": catalog.Campaigns, "zones": catalog.Zones}

var examples = map[pb.Format]string{
	pb.Format_FORMAT_DURATION: "Such as 24h or 7d.", pb.Format_FORMAT_TIME: "Such as 2027-01-31 or 2027-01-31 18:00.", pb.Format_FORMAT_TIMEZONE: "Such as Europe/Amsterdam.",
}

func help(sentences ...string) string {
	return strings.ReplaceAll(strings.Join(sentences, " "), "`", "")
}

// asYAML is for the parts that can nest without end.
func asYAML(field protoreflect.FieldDescriptor) bool {
	return field.Name() == "rule" || field.Name() == "any_of"
}

// separatorOf is a line break for values that can hold a comma.
func separatorOf(field protoreflect.FieldDescriptor) string {
	if pb.RuleOf(field).Format == pb.Format_FORMAT_URL {
		return "\n"
	}
	return ", "
}

func (f *form) group(message protoreflect.MessageDescriptor, values document, at place) (g group) {
	for i := range message.Fields().Len() {
		field := message.Fields().Get(i)
		name := string(field.Name())
		switch here := at.field(name); {
		case field.IsMap():
			g.Conditions = f.conditions(values, at)
		case field.Message() == nil || asYAML(field):
			g.Inputs = append(g.Inputs, f.input(field, values[name], here))
		case field.IsList():
			g.Groups = append(g.Groups, f.elements(field, values[name], here))
		default:
			inner, _ := values[name].(document)
			part := f.group(field.Message(), inner, here)
			part.Legend, part.Help, part.Fault = label(name), help(pb.Comment(field), pb.Comment(field.Message())), f.claim(here)
			part.Open = inner != nil || part.Fault != "" || name == "price"
			g.Groups = append(g.Groups, part)
		}
	}
	if message.Name() == "Ad" && len(values) > 0 {
		g.Preview = values
	}
	return g
}

// elements ends with an empty one, in which to add another.
func (f *form) elements(field protoreflect.FieldDescriptor, value any, at place) group {
	list, _ := value.([]any)
	noun := strings.ToLower(strings.TrimSuffix(label(field.Name()), "s"))
	g := group{Legend: label(field.Name()), Help: help(pb.Comment(field.Message()), "Empty one to remove it."), Open: len(list) > 0 || noun == "ad" || noun == "item"}
	for i, element := range append(list, document{}) {
		values, _ := element.(document)
		part := f.group(field.Message(), values, at.element(i, values["id"]))
		if part.Legend, part.Open = fmt.Sprint(label(noun), " ", i+1), i < len(list) || i == 0; i == len(list) {
			part.Legend = "New " + noun
		}
		g.Groups = append(g.Groups, part)
	}
	g.Fault = f.claim(at)
	return g
}

func (f *form) input(field protoreflect.FieldDescriptor, value any, at place) input {
	rule := pb.RuleOf(field)
	in := input{
		Name: at.control, Label: label(field.Name()), Help: help(pb.Comment(field), examples[rule.Format]),
		Fault: f.claim(at), Control: "text", Options: rule.OneOf, Required: rule.Required, Value: textOf(value, separatorOf(field)),
	}
	if kind := referred[field.Name()]; kind != "" {
		in.Options = firstIDs(f.snapshot, kind)
	}
	switch {
	case asYAML(field):
		in.Control, in.Help = "lines", in.Help+"As YAML, such as "+map[bool]string{
			true: "pageviews: {path: /sports/*, at_least: 3, within: 7d}", false: "[{country: {include: [NL]}}, {language: {include: [nl]}}]",
		}[field.Name() == "rule"]
		if _, typed := value.(string); !typed && value != nil {
			text, _ := yaml.Marshal(value)
			in.Value = string(text)
		}
	case field.Kind() == protoreflect.BoolKind:
		in.Control = "checkbox"
	case rule.OneOf != nil:
		in.Control = "select"
	case field.Name() == "image":
		in.Control, in.Help = "image", "A URL, or a file of up to 900 KB."
	case field.IsList() && separatorOf(field) == "\n":
		in.Control, in.Help = "lines", in.Help+"One a line."
	case field.IsList():
		in.Help += "Separate them by commas."
	case field.Name() == "html" || field.Name() == "text" || strings.Contains(in.Value, "\n"):
		in.Control = "lines"
	}
	return in
}

func (f *form) conditions(values document, at place) (rows []condition) {
	keys := append(targeting.Names(), targeting.Daypart)
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if key != "any_of" && !slices.Contains(keys, key) {
			keys = append(keys, key)
		}
	}
	for i, key := range append(keys, "") {
		lists, _ := values[key].(document)
		row := condition{
			Name: fmt.Sprint(at.control, ".", i), Key: key,
			Include: commaList(lists["include"]), Exclude: commaList(lists["exclude"]), All: commaList(lists["all"]),
		}
		if key != "" {
			row.Fault = f.claim(at.field(key))
		}
		rows = append(rows, row)
	}
	return rows
}
