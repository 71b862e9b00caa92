package compose

import (
	"context"
	"net/http"
	"net/url"
)

type tableFormat struct {
	Format string `default:"table" enum:"table,json,csv" help:"One of: ${enum}."`
}

type reportCommand struct {
	Name     string `arg:"" help:"ctr or segments."`
	By       string `placeholder:"ad,segment" help:"The dimensions to group by."`
	From     string `placeholder:"TIME" help:"The start, such as 2027-01-01."`
	To       string `placeholder:"TIME" help:"The end. A bare date includes that day."`
	Timezone string `placeholder:"ZONE" help:"The IANA zone of dates, hours and days. Default: UTC."`
	tableFormat
	client
}

func (c *reportCommand) Run(ctx context.Context) error {
	query := given(map[string]string{"by": c.By, "from": c.From, "to": c.To, "timezone": c.Timezone, "format": c.Format})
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
