package queries

import (
	"context"
	"net/http"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/labstack/echo/v4"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/adloom/adloom/internal/table"
	"github.com/adloom/adloom/internal/web"
	"github.com/adloom/adloom/queries/reports"
	"github.com/adloom/adloom/topics/pb"
)

// The relations that name a visitor, and the column that orders each.
var exported = map[string]string{
	"pixels": "time", "pageviews": "time", "impressions": "time", "views": "time", "clicks": "time", "conversions": "time",
	"invalid": "time", "sessions": "started", "memberships": "segment",
}

// ExportMine exports a browser's own data. Anyone can call it, so one export runs at a time, and only for a visitor with a profile.
func (s *Service) ExportMine(c echo.Context, visitor string) error {
	p, err := s.Profiles(c.Request().Context(), visitor)
	if err != nil {
		return err
	}
	if p.KeepUntilMs == 0 {
		return web.Fail(http.StatusNotFound, "this browser has no profile")
	}
	if !s.exporting.TryLock() {
		return web.Fail(http.StatusServiceUnavailable, "another export is running; try again")
	}
	defer s.exporting.Unlock()
	return s.export(c, visitor, p)
}

func (s *Service) exportVisitor(c echo.Context) error {
	visitor, err := web.VisitorParam(c)
	if err != nil {
		return err
	}
	p, err := s.Profiles(c.Request().Context(), visitor)
	if err != nil {
		return err
	}
	return s.export(c, visitor, p)
}

func (s *Service) export(c echo.Context, visitor string, p *pb.Profile) error {
	stored, err := protojson.MarshalOptions{UseProtoNames: true}.Marshal(p)
	if err != nil {
		return err
	}
	document := map[string]any{"visitor": visitor, "profile": jsontext.Value(stored)}
	for relation, order := range exported {
		if document[relation], err = s.rowsOf(c.Request().Context(), relation, order, append(p.FormerIds, visitor)); err != nil {
			return web.Unavailable("ClickHouse did not answer", err)
		}
	}
	c.Response().Header().Set("Content-Disposition", `attachment; filename="adloom-export.json"`)
	return web.JSON(c, http.StatusOK, document)
}

func (s *Service) rowsOf(ctx context.Context, relation, order string, visitors []string) (*table.Table, error) {
	return reports.Read(ctx, s.ClickHouse, "SELECT * FROM "+relation+" WHERE visitor IN (?) ORDER BY "+order, visitors)
}
