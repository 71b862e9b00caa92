package compose

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/adloom/adloom/internal/table"
	"github.com/adloom/adloom/serving/decide"
	"github.com/adloom/adloom/topics/spelling"
	"github.com/adloom/adloom/topics/targeting"
)

type explainCommand struct {
	Zone    string   `arg:"" help:"The zone."`
	Facts   []string `arg:"" optional:"" sep:"none" name:"dimension=values" help:"The request, such as country=NL segment=hiking,golf kv.section=outdoors."`
	Visitor string   `placeholder:"ID" help:"Add this visitor's segments and frequency caps."`
	tableFormat
	client
}

func (c *explainCommand) Run(ctx context.Context) error {
	keys, dimensions := map[string][]string{}, map[string][]string{}
	for _, fact := range c.Facts {
		name, values, paired := strings.Cut(fact, "=")
		if !paired {
			return fmt.Errorf("%q must be a dimension and its values, such as country=NL", fact)
		}
		if key, custom := strings.CutPrefix(name, targeting.KeyPrefix); custom {
			keys[key] = append(keys[key], values)
		} else {
			dimensions[name] = spelling.List(dimensions[name], values)
		}
	}
	body, err := json.Marshal(struct {
		Zone       string              `json:"zone"`
		Visitor    string              `json:"visitor"`
		KV         map[string][]string `json:"kv"`
		Dimensions map[string][]string `json:",embed"`
	}{c.Zone, c.Visitor, keys, dimensions})
	if err != nil {
		return err
	}
	stack, err := c.stack()
	if err != nil {
		return err
	}
	var explanation decide.Explanation
	if err := stack.Decode(ctx, http.MethodPost, "/v1/explain", body, &explanation); err != nil {
		return err
	}
	result := &table.Table{Columns: []string{"line_item", "eligible", "reason"}}
	for _, id := range explanation.Eligible {
		result.Rows = append(result.Rows, []any{id, true, nil})
	}
	for _, rejection := range explanation.Rejected {
		result.Rows = append(result.Rows, []any{rejection.LineItem, false, rejection.Reason})
	}
	format, _ := table.FormatNamed(c.Format)
	return format.Write(os.Stdout, result)
}
