package console

import (
	"cmp"
	"net/url"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/adloom/adloom/internal/table"
	"github.com/adloom/adloom/topics/spelling"
)

const usualDays, mostSteps = 14, 400

// period runs a page's reports for the dates in its URL. It keeps the first error, so that the rest of the page still shows.
type period struct {
	From, To, Timezone string
	// By is the unit of the page's charts.
	By          string
	steps, days []step
	err         error

	run func(name string, query url.Values) (*table.Table, error)
}

func (s *Console) period(c echo.Context) *period {
	zone, _ := spelling.Timezone(c.QueryParam("timezone"))
	today := time.Now().In(zone)
	p := &period{
		From: cmp.Or(c.QueryParam("from"), today.AddDate(0, 0, 1-usualDays).Format(time.DateOnly)),
		To:   cmp.Or(c.QueryParam("to"), today.Format(time.DateOnly)), Timezone: cmp.Or(c.QueryParam("timezone"), "UTC"), By: "day",
		run: func(name string, query url.Values) (*table.Table, error) {
			return s.Reports.Run(c.Request().Context(), name, query)
		},
	}
	from, to, _ := spelling.Range(p.From, p.To, zone)
	if to.Sub(from) <= 73*time.Hour {
		p.By = "hour"
	}
	if earliest := to.AddDate(0, 0, -mostSteps); from.Before(earliest) {
		from = earliest
	}
	p.steps, p.days = steps(p.By, from.In(zone), to), steps("day", from.In(zone), to)
	return p
}

// report runs a report over the period. parameters is a query string.
func (p *period) report(name, parameters string) *table.Table {
	query, _ := url.ParseQuery(parameters)
	for name, value := range map[string]string{"from": p.From, "to": p.To, "timezone": p.Timezone} {
		if !query.Has(name) {
			query.Set(name, value)
		}
	}
	return p.now(name, query)
}

// now runs a report that takes no period.
func (p *period) now(name string, query url.Values) *table.Table {
	result, err := p.run(name, query)
	p.err = cmp.Or(p.err, err)
	return cmp.Or(result, new(table.Table))
}
