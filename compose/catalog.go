package compose

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"

	"github.com/adloom/adloom/ingest"
	"github.com/adloom/adloom/internal/web"
)

type applyCommand struct {
	File   string `arg:"" help:"The catalog as YAML or JSON, or - for standard input."`
	DryRun bool   `help:"Print the difference, and change nothing."`
	Yes    bool   `short:"y" help:"Delete what the file lacks without asking."`
	client
}

func (c *applyCommand) Run(ctx context.Context) error {
	document, err := readInput(c.File)
	if err != nil {
		return err
	}
	stack, err := c.stack()
	if err != nil {
		return err
	}
	var outcome ingest.Outcome
	var conditions []string
	if c.DryRun || !c.Yes {
		if err := stack.Decode(ctx, http.MethodPut, "/v1/catalog?dry_run=true", document, &outcome); err != nil {
			return c.locate(err)
		}
		printDifference(&outcome)
		if c.DryRun {
			fmt.Printf("Dry run: %s.\n", summary(&outcome))
			return nil
		}
		if err := confirmDeleting(len(outcome.Deleted)); err != nil {
			return err
		}
		conditions = []string{"If-Match", fmt.Sprintf(`"%d"`, outcome.Revision)} // what was shown is what is done
	}
	if err := stack.Decode(ctx, http.MethodPut, "/v1/catalog", document, &outcome, conditions...); err != nil {
		return c.locate(err)
	}
	if c.Yes {
		printDifference(&outcome)
	}
	fmt.Printf("Revision %d: %s.\n", outcome.Revision, summary(&outcome))
	return nil
}

// locate lists a refused catalog's faults as a compiler would.
func (c *applyCommand) locate(err error) error {
	problem, ok := errors.AsType[*web.Problem](err)
	if !ok || problem.Status != http.StatusUnprocessableEntity {
		return err
	}
	for _, fault := range problem.Errors {
		place := c.File
		if fault.Line > 0 {
			place += fmt.Sprint(":", fault.Line)
		}
		fmt.Fprintf(os.Stderr, "%s: %s %s\n", place, fault.Field, fault.Rule)
	}
	return fmt.Errorf("%s was refused, and nothing has changed", c.File)
}

func printDifference(outcome *ingest.Outcome) {
	out := bufio.NewWriter(os.Stdout)
	defer out.Flush()
	for i, names := range [][]string{outcome.Created, outcome.Updated, outcome.Deleted} {
		for _, name := range names {
			fmt.Fprintf(out, "%c %s\n", "+~-"[i], name)
		}
	}
}

func summary(outcome *ingest.Outcome) string {
	if len(outcome.Created)+len(outcome.Updated)+len(outcome.Deleted) == 0 {
		return "no changes"
	}
	return fmt.Sprintf("%d created, %d updated, %d deleted", len(outcome.Created), len(outcome.Updated), len(outcome.Deleted))
}

func confirmDeleting(count int) error {
	if count == 0 {
		return nil
	}
	fmt.Printf("Delete %d resources? [y/N] ", count)
	answer, _ := bufio.NewReader(os.Stdin).ReadString('\n')
	if answer = strings.ToLower(strings.TrimSpace(answer)); answer != "y" && answer != "yes" {
		return errors.New("nothing has changed: answer y, or add --yes")
	}
	return nil
}

type exportCommand struct {
	Format   string `default:"yaml" enum:"yaml,json" help:"One of: ${enum}."`
	Revision string `placeholder:"N" help:"An earlier revision."`
	client
}

func (c *exportCommand) Run(ctx context.Context) error {
	query := given(map[string]string{"revision": c.Revision})
	return c.print(ctx, http.MethodGet, "/v1/catalog?"+query.Encode(), nil, "Accept", "application/"+c.Format)
}

// given is the parameters that have a value.
func given(parameters map[string]string) url.Values {
	query := url.Values{}
	for name, value := range parameters {
		if value != "" {
			query.Set(name, value)
		}
	}
	return query
}
