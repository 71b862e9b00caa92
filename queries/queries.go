// Package queries is the analytical reads: ClickHouse's schema, the reports, and SQL for analysts.
package queries

import (
	"context"
	"errors"
	"net/http"
	"reflect"
	"strings"
	"sync"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/labstack/echo/v4"

	"github.com/adloom/adloom/internal/profiles"
	"github.com/adloom/adloom/internal/table"
	"github.com/adloom/adloom/internal/web"
)

const (
	maxRows       = 1_000_000
	maxQueryBytes = 256 << 10
)

var errTooManyRows = web.Fail(http.StatusUnprocessableEntity, "the answer has more than %d rows; ask for less", maxRows)

// Service is the queries role.
type Service struct {
	ClickHouse clickhouse.Conn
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

func (s *Service) sql(c echo.Context) error {
	query, err := web.Body(c, maxQueryBytes)
	if err != nil {
		return err
	}
	if strings.TrimSpace(string(query)) == "" {
		return web.Refuse(http.StatusBadRequest, "body", "must be a query")
	}
	result, err := read(c.Request().Context(), s.Analyst, string(query))
	if refusal, refused := errors.AsType[*clickhouse.Exception](err); refused {
		return web.Refuse(http.StatusBadRequest, "query", "was refused by ClickHouse: %s", refusal.Message)
	}
	return answer(c, result, err)
}

func answer(c echo.Context, result *table.Table, err error) error {
	if errors.Is(err, errTooManyRows) {
		return err
	}
	if err != nil {
		return web.Unavailable("ClickHouse did not answer", err)
	}
	format, err := table.FormatNamed(c.QueryParam("format"))
	if err != nil {
		return web.Refuse(http.StatusBadRequest, "format", "%v", err)
	}
	web.NoStore(c)
	c.Response().Header().Set("Content-Type", format.MediaType)
	return format.Write(c.Response(), result)
}

func read(ctx context.Context, conn clickhouse.Conn, query string, args ...any) (*table.Table, error) {
	rows, err := conn.Query(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	result, types := &table.Table{Columns: rows.Columns()}, rows.ColumnTypes()
	for rows.Next() {
		if len(result.Rows) == maxRows {
			return nil, errTooManyRows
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
