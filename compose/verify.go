package compose

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/adloom/adloom/internal/audit"
	"github.com/adloom/adloom/internal/web"
)

type verifyCommand struct{ client }

func (c *verifyCommand) Run(ctx context.Context) error { return c.audit(ctx, "/v1/verify") }

type rebuildCommand struct {
	View string `arg:"" enum:"redis,index,clickhouse" help:"One of: ${enum}."`
	client
}

func (c *rebuildCommand) Run(ctx context.Context) error { return c.audit(ctx, "/v1/rebuild/"+c.View) }

// audit follows a call that answers with audit lines.
func (c client) audit(ctx context.Context, path string) error {
	answer, err := c.open(ctx, http.MethodPost, path)
	if problem, refused := errors.AsType[*web.Problem](err); refused && problem.Status == http.StatusNotFound {
		return errors.New("that node has no processors: give the --admin-url of one that has")
	}
	if err != nil {
		return err
	}
	defer answer.Close()
	bar, lines, wrong := newBar(1), jsontext.NewDecoder(answer), ""
	for {
		var line audit.Line
		err := json.UnmarshalDecode(lines, &line)
		if err == nil && line.Step != "" {
			bar.Describe(line.Step)
			bar.ChangeMax(line.Total)
			_ = bar.Set(line.Done)
			continue
		}
		switch _ = bar.Clear(); {
		case err != nil:
			return fmt.Errorf("the answer broke off: %w", err)
		case line.Error != "":
			return errors.New(line.Error)
		case line.View != "":
			wrong = line.View
			fmt.Printf("%s: %s\n", line.View, line.Difference)
		case wrong != "":
			return fmt.Errorf("not everything agrees with the log: mend each view named above, as with adloom rebuild %s", wrong)
		default:
			for _, what := range slices.Sorted(maps.Keys(line.Checked)) {
				fmt.Printf("%d %s agree with the log.\n", line.Checked[what], what)
			}
			return nil
		}
	}
}
