package queries

import (
	"context"
	"embed"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"text/template"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/labstack/echo/v4"

	"github.com/adloom/adloom/internal/table"
	"github.com/adloom/adloom/internal/web"
	"github.com/adloom/adloom/topics/spelling"
)

//go:embed reports/*.sql
var reportFiles embed.FS

// Templates take only this package's own SQL. What callers send goes in query parameters.
var reportSQL = template.Must(template.ParseFS(reportFiles, "reports/*.sql"))

// dimension is something that a report can be grouped by.
type dimension struct {
	Name, Key, Shown string
	// bought is true for what an advertiser buys, within which an index compares.
	bought bool
}

func column(name string, bought bool) dimension {
	return dimension{Name: name, Key: "toString(" + name + ")", Shown: "by_" + name, bought: bought}
}

var dimensions = map[string]dimension{
	"ad": column("ad", true), "line_item": column("line_item", true),
	"campaign": column("campaign", true), "advertiser": column("advertiser", true),
	"site": column("site", false), "zone": column("zone", false),
	"country": column("country", false), "device": column("device", false),
	"segment": {Name: "segment", Key: "toString(arrayJoin(segments))", Shown: "by_segment"},
	"hour":    {Name: "hour", Key: "toStartOfHour(impression_time, {timezone:String})", Shown: "by_hour"},
	"day":     {Name: "day", Key: "toDate(impression_time, {timezone:String})", Shown: "toString(by_day)"},
}

func (s *Service) report(c echo.Context) error {
	switch ctx := c.Request().Context(); c.Param("name") {
	case "ctr":
		grouping, parameters, faults := readSelection(c.QueryParams())
		if faults != nil {
			return faults
		}
		result, err := s.run(clickhouse.Context(ctx, clickhouse.WithParameters(parameters)), "ctr.sql", grouping)
		return answer(c, result, err)
	case "segments":
		result, err := s.segments(ctx)
		return answer(c, result, err)
	}
	return web.Refuse(http.StatusNotFound, "report", "must be ctr or segments, not %.80q", c.Param("name"))
}

func (s *Service) run(ctx context.Context, file string, data any) (*table.Table, error) {
	var query strings.Builder
	if err := reportSQL.ExecuteTemplate(&query, file, data); err != nil {
		return nil, err
	}
	return read(ctx, s.ClickHouse, query.String())
}

func (s *Service) segments(ctx context.Context) (*table.Table, error) {
	sizes, err := s.run(ctx, "segments.sql", nil)
	if err != nil {
		return nil, err
	}
	spread, err := s.run(ctx, "segments_per_visitor.sql", nil)
	sizes.Summaries = map[string]*table.Table{"segments_per_visitor": spread}
	return sizes, err
}

type grouping struct{ By, Baseline []dimension }

func readSelection(query url.Values) (g grouping, parameters clickhouse.Parameters, faults spelling.Faults) {
	by := "ad"
	if query.Has("by") {
		by = strings.Join(query["by"], ",")
	}
	for _, name := range spelling.List(nil, strings.ToLower(by)) {
		switch d, known := dimensions[name]; {
		case !known:
			faults.Check("by", spelling.Not(name, "any of %s", strings.Join(slices.Sorted(maps.Keys(dimensions)), ", ")))
		case slices.Contains(g.By, d):
		case d.bought:
			g.By, g.Baseline = append(g.By, d), append(g.Baseline, d)
		default:
			g.By = append(g.By, d)
		}
	}
	zone, err := spelling.Timezone(query.Get("timezone"))
	faults.Check("timezone", err)
	from, to, broken := spelling.Range(query.Get("from"), query.Get("to"), zone)
	faults = append(faults, broken...)
	return g, clickhouse.Parameters{
		"from": strconv.FormatInt(from.UnixMilli(), 10), "to": strconv.FormatInt(to.UnixMilli(), 10), "timezone": zone.String(),
	}, faults
}
