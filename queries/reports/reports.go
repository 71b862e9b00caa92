// Package reports is the one engine behind the report API, the command line and the console.
package reports

import (
	"context"
	"embed"
	"maps"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"text/template"

	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/adloom/adloom/internal/table"
	"github.com/adloom/adloom/internal/web"
	"github.com/adloom/adloom/topics/spelling"
)

const maxRows = 1_000_000

//go:embed *.sql
var files embed.FS

// Templates take only this package's own words, and numbers. Callers' text goes in query parameters.
var templates = template.Must(template.ParseFS(files, "*.sql"))

// Engine runs reports on a warehouse.
type Engine struct{ ClickHouse clickhouse.Conn }

// request is a call's parameters while they are read.
type request struct {
	url.Values
	parameters clickhouse.Parameters
	faults     spelling.Faults
	read       []string
}

// report reads a request, and gives the template to run with its data.
type report func(*request) (template string, data any)

var reports = map[string]report{
	"ctr":                  delivery.with("ad", "impressions,clicks,ctr,index", ""),
	"delivery":             delivery.with("campaign", "requests,fill_rate,impressions,views,clicks,ctr,conversions,spend,ecpm", ""),
	"best-segments":        delivery.with("segment", "impressions,clicks,ctr,ctr_low,ctr_high,index", "-ctr_low"),
	"invalid":              invalid.with("reason", "events", ""),
	"sessions":             sessions.with("", "sessions,seconds,pages,bounce_rate", ""),
	"segments":             plain("segments"),
	"segments-per-visitor": plain("segments-per-visitor"),
	"segment-history":      segmentHistory,
	"overlap":              overlap,
	"audience":             audience,
}

// Names lists the reports.
func Names() []string { return slices.Sorted(maps.Keys(reports)) }

// ByAdvertiser reports whether a report can be limited to one advertiser.
func ByAdvertiser(name string) bool {
	return name == "ctr" || name == "delivery" || name == "best-segments"
}

// Run runs a report. A wrong request is a spelling.Faults or a *web.Problem.
func (e Engine) Run(ctx context.Context, name string, query url.Values) (*table.Table, error) {
	if reports[name] == nil {
		return nil, web.Refuse(http.StatusNotFound, "report", "%v", spelling.Not(name, "one of %s", strings.Join(Names(), ", ")))
	}
	if name == "segments" {
		return e.segments(ctx, query)
	}
	return e.run(ctx, name, query)
}

func (e Engine) run(ctx context.Context, name string, query url.Values) (*table.Table, error) {
	r := &request{Values: query, parameters: clickhouse.Parameters{}, read: []string{"format"}}
	file, data := reports[name](r)
	for _, parameter := range slices.Sorted(maps.Keys(query)) {
		if !slices.Contains(r.read, parameter) {
			r.faults.Add(parameter, "is not a parameter of this report%s", spelling.Suggest(parameter, r.read))
		}
	}
	if r.faults != nil {
		return nil, r.faults
	}
	var text strings.Builder
	if err := templates.ExecuteTemplate(&text, file, data); err != nil {
		return nil, err
	}
	result, err := Read(clickhouse.Context(ctx, clickhouse.WithParameters(r.parameters)), e.ClickHouse, text.String())
	if err != nil {
		return nil, web.Unavailable("ClickHouse did not answer", err)
	}
	return result, nil
}

// text returns a parameter, with its repeats joined by commas, or the usual value if it is absent.
func (r *request) text(name, usual string) string {
	if r.read = append(r.read, name); !r.Has(name) {
		return usual
	}
	return strings.Join(r.Values[name], ",")
}

// bindList passes a parameter's values to ClickHouse under its name, and returns them.
func (r *request) bindList(name string, canonical func(string) (string, error)) []string {
	values := spelling.Set(&r.faults, name, spelling.List(nil, r.text(name, "")), canonical)
	if values != nil {
		r.parameters[name] = arrayOf(values)
	}
	return values
}

var escapeString = strings.NewReplacer(`\`, `\\`, `'`, `\'`)

func arrayOf(values []string) string {
	quoted := make([]string, len(values))
	for i, value := range values {
		quoted[i] = "'" + escapeString.Replace(value) + "'"
	}
	return "[" + strings.Join(quoted, ",") + "]"
}

// Read runs any query.
func Read(ctx context.Context, conn clickhouse.Conn, query string, args ...any) (*table.Table, error) {
	rows, err := conn.Query(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	result, types := &table.Table{Columns: rows.Columns()}, rows.ColumnTypes()
	for rows.Next() {
		if len(result.Rows) == maxRows {
			return nil, web.Fail(http.StatusUnprocessableEntity, "the answer has more than %d rows; ask for less", maxRows)
		}
		row := make([]any, len(types))
		for i, column := range types {
			row[i] = reflect.New(column.ScanType()).Interface()
		}
		if err := rows.Scan(row...); err != nil {
			return nil, err
		}
		result.Rows = append(result.Rows, row)
	}
	return result, rows.Err()
}
