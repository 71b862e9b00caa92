package catalogfile

import (
	"cmp"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/adloom/adloom/topics/pb"
	"github.com/adloom/adloom/topics/spelling"
)

var textFormats = map[pb.Format]func(string) (string, error){
	pb.Format_FORMAT_ID:     spelling.ID,
	pb.Format_FORMAT_CODE:   spelling.Code,
	pb.Format_FORMAT_URL:    spelling.URL,
	pb.Format_FORMAT_ORIGIN: spelling.Origin,
	pb.Format_FORMAT_PAGES:  spelling.Pages,
	pb.Format_FORMAT_SIZE:   spelling.Size,
	pb.Format_FORMAT_TIME: func(text string) (string, error) {
		if _, _, err := spelling.Time(text, time.UTC); err != nil {
			return "", err
		}
		return spelling.YearFirst(text)
	},
	pb.Format_FORMAT_TIMEZONE: func(text string) (string, error) {
		zone, err := spelling.Timezone(strings.TrimSpace(text))
		return zone.String(), err
	},
}

// readScalar reads a value by its field's type, never by YAML's guess: NO is Norway, not false.
func readScalar(field protoreflect.FieldDescriptor, text string) (protoreflect.Value, error) {
	rule := pb.RuleOf(field)
	switch {
	case field.Kind() == protoreflect.BoolKind:
		return valueAnd(spelling.Bool(text))
	case rule.Format == pb.Format_FORMAT_MONEY:
		return valueAnd(spelling.Money(text))
	case rule.Format == pb.Format_FORMAT_DURATION:
		return valueAnd(spelling.Duration(text))
	case field.Kind() == protoreflect.Int64Kind:
		return valueAnd(spelling.Count(text, cmp.Or(rule.Max, spelling.MaxCount)))
	case text == "" && !rule.Required && !field.IsList():
		return protoreflect.ValueOfString(""), nil
	case rule.OneOf != nil:
		return valueAnd(spelling.OneOf(rule.OneOf...)(text))
	case rule.Format != pb.Format_FORMAT_UNSPECIFIED:
		return valueAnd(textFormats[rule.Format](text))
	case int64(len(text)) > rule.Max || !utf8.ValidString(text):
		return protoreflect.Value{}, spelling.Not(text, "UTF-8 text of at most %d bytes", rule.Max)
	}
	return protoreflect.ValueOfString(text), nil
}

func valueAnd[T any](value T, err error) (protoreflect.Value, error) {
	return protoreflect.ValueOf(value), err
}

func writeScalar(field protoreflect.FieldDescriptor, value protoreflect.Value) *yaml.Node {
	switch format := pb.RuleOf(field).Format; {
	case field.Kind() == protoreflect.BoolKind:
		return scalar("", strconv.FormatBool(value.Bool()))
	case format == pb.Format_FORMAT_MONEY:
		return scalar("", spelling.FormatMoney(value.Int()))
	case format == pb.Format_FORMAT_DURATION:
		return scalar("!!str", spelling.FormatDuration(value.Int()))
	case field.Kind() == protoreflect.Int64Kind:
		return scalar("", strconv.FormatInt(value.Int(), 10))
	}
	return scalar("!!str", value.String())
}
