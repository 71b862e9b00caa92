// Package queries is the analytical reads: ClickHouse's schema, the reports, SQL for analysts, and the console.
package queries

import (
	"errors"
	"net/http"
	"strings"
	"sync"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/labstack/echo/v4"

	"github.com/adloom/adloom/internal/access"
	"github.com/adloom/adloom/internal/profiles"
	"github.com/adloom/adloom/internal/table"
	"github.com/adloom/adloom/internal/web"
	"github.com/adloom/adloom/queries/reports"
)

const maxQueryBytes = 256 << 10

// Service is the queries role.
type Service struct {
	reports.Engine
	// Analyst runs the SQL that callers write, and must be read-only.
	Analyst  clickhouse.Conn
	Profiles profiles.Reader

	exporting sync.Mutex
}

// Routes adds the role's calls to the admin listener.
func (s *Service) Routes(admin *echo.Group) {
	admin.GET("/v1/reports/:name", s.report)
	admin.POST("/v1/sql", s.sql)
	admin.GET("/v1/visitors/:id/export", s.exportVisitor)
}

func (s *Service) report(c echo.Context) error {
	query := c.QueryParams()
	if own := access.Advertiser(c); own != "" {
		if asked := strings.Join(query["advertiser"], ","); !reports.ByAdvertiser(c.Param("name")) || asked != "" && asked != own {
			return web.Refuse(http.StatusForbidden, "Authorization", "allows only the delivery reports of the advertiser %q", own)
		}
		query.Set("advertiser", own)
	}
	result, err := s.Run(c.Request().Context(), c.Param("name"), query)
	if err != nil {
		return err
	}
	return answer(c, result)
}

func (s *Service) sql(c echo.Context) error {
	query, err := web.Body(c, maxQueryBytes)
	if err != nil {
		return err
	}
	if strings.TrimSpace(string(query)) == "" {
		return web.Refuse(http.StatusBadRequest, "body", "must be a query")
	}
	result, err := reports.Read(c.Request().Context(), s.Analyst, string(query))
	if refusal, refused := errors.AsType[*clickhouse.Exception](err); refused {
		return web.Refuse(http.StatusBadRequest, "query", "was refused by ClickHouse: %s", refusal.Message)
	}
	if err != nil {
		return web.Unavailable("ClickHouse did not answer", err)
	}
	return answer(c, result)
}

func answer(c echo.Context, result *table.Table) error {
	format, err := table.FormatNamed(c.QueryParam("format"))
	if err != nil {
		return web.Refuse(http.StatusBadRequest, "format", "%v", err)
	}
	web.NoStore(c)
	c.Response().Header().Set("Content-Type", format.MediaType)
	c.Response().Header().Set("X-Content-Type-Options", "nosniff")
	return format.Write(c.Response(), result)
}
