package processors

import (
	"context"
	"net/http"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/labstack/echo/v4"

	"github.com/adloom/adloom/internal/audit"
	"github.com/adloom/adloom/internal/web"
	"github.com/adloom/adloom/processors/warehouse"
)

// view is a store that the log can vouch for.
type view interface {
	Verify(context.Context, *audit.Report) error
	Rebuild(context.Context, *audit.Report) error
}

var viewNames = []string{"redis", "index", "clickhouse"}

func (s *Service) views() []view { return []view{s.visitor(), s.indexer(), s.sink()} }

// Routes adds the role's calls to the admin listener. Each answers with audit lines, as the work goes on.
func (s *Service) Routes(admin *echo.Group) {
	admin.POST("/v1/verify", func(c echo.Context) error {
		return stream(c, func(ctx context.Context, report *audit.Report) error { return s.verify(ctx, report, s.views()...) })
	})
	admin.POST("/v1/rebuild/:view", func(c echo.Context) error {
		found := slices.Index(viewNames, c.Param("view"))
		if found < 0 {
			return web.Refuse(http.StatusNotFound, "view", "must be redis, index or clickhouse")
		}
		v := s.views()[found]
		return stream(c, func(ctx context.Context, report *audit.Report) error {
			if err := s.Progress.Alone(ctx, "rebuild", func(ctx context.Context) error { return v.Rebuild(ctx, report) }); err != nil {
				return err
			}
			return s.verify(ctx, report, v)
		})
	})
}

func (s *Service) verify(ctx context.Context, report *audit.Report, views ...view) error {
	err := report.Each("waiting for the processors", 1, func(int) error { return s.Progress.Sync(ctx, warehouse.Topics()) })
	for _, v := range views {
		if err == nil {
			err = v.Verify(ctx, report)
		}
	}
	return err
}

func stream(c echo.Context, work func(context.Context, *audit.Report) error) error {
	web.Unhurried(c)
	c.Response().Header().Set("Content-Type", "application/x-ndjson")
	audit.Run(func(line audit.Line) {
		encoded, _ := json.Marshal(line, json.Deterministic(true))
		_, _ = c.Response().Write(append(encoded, '\n'))
		c.Response().Flush()
	}, func(report *audit.Report) error { return work(c.Request().Context(), report) })
	return nil
}
