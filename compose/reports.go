package compose

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"
)

type tableFormat struct {
	Format string `default:"table" enum:"table,json,csv" help:"One of: ${enum}."`
}

type reportCommand struct {
	Name     string   `arg:"" help:"One of: ${reports}."`
	Filters  []string `arg:"" optional:"" sep:"none" name:"name=values" help:"Filters and other parameters, such as campaign=spring country=NL,BE."`
	By       *string  `placeholder:"ad,segment" help:"The dimensions to group by. Empty gives totals."`
	Measures string   `placeholder:"clicks,ctr" help:"The measures to show."`
	Sort     string   `placeholder:"-clicks" help:"The columns to sort by. Write --sort=-clicks for the highest first."`
	Limit    string   `placeholder:"N" help:"The most rows to show."`
	From     string   `placeholder:"TIME" help:"The start, such as 2027-01-01."`
	To       string   `placeholder:"TIME" help:"The end. A bare date includes that day."`
	Timezone string   `placeholder:"ZONE" help:"The IANA zone of dates, hours and days. Default: UTC."`
	tableFormat
	client
}

func (c *reportCommand) Run(ctx context.Context) error {
	query := given(map[string]string{
		"measures": c.Measures, "sort": c.Sort, "limit": c.Limit, "from": c.From, "to": c.To, "timezone": c.Timezone, "format": c.Format,
	})
	if c.By != nil {
		query.Set("by", *c.By)
	}
	for _, filter := range c.Filters {
		name, values, paired := strings.Cut(filter, "=")
		if !paired {
			return fmt.Errorf("%q must be a name and its values, such as country=NL", filter)
		}
		query.Add(name, values)
	}
	return c.print(ctx, http.MethodGet, "/v1/reports/"+url.PathEscape(c.Name)+"?"+query.Encode(), nil)
}

type sqlCommand struct {
	Query string `arg:"" help:"The query, or - to read it from standard input."`
	tableFormat
	client
}

func (c *sqlCommand) Run(ctx context.Context) (err error) {
	query := []byte(c.Query)
	if c.Query == "-" {
		if query, err = readInput(c.Query); err != nil {
			return err
		}
	}
	return c.print(ctx, http.MethodPost, "/v1/sql?format="+c.Format, query)
}
