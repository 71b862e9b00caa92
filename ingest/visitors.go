package ingest

import (
	"net/http"
	"slices"

	"github.com/labstack/echo/v4"

	"github.com/adloom/adloom/internal/consent"
	"github.com/adloom/adloom/internal/identity"
	"github.com/adloom/adloom/internal/web"
	"github.com/adloom/adloom/topics/catalog"
	"github.com/adloom/adloom/topics/event"
	"github.com/adloom/adloom/topics/pb"
	"github.com/adloom/adloom/topics/spelling"
)

// confirm applies an event, and answers that it shows.
func (s *Service) confirm(c echo.Context, e *pb.Event, done string) error {
	if err := s.apply(c, e); err != nil {
		return err
	}
	return web.JSON(c, http.StatusOK, map[string]bool{done: e.Invalid == ""})
}

func (s *Service) readMine(c echo.Context) error {
	return s.markRead(c, s.visit(c, event.Read, consent.BuildProfile))
}

func (s *Service) readForVisitor(c echo.Context) error {
	return s.markRead(c, &pb.Event{Type: event.Read, Visitor: web.PathParam(c, "id")})
}

func (s *Service) markRead(c echo.Context, e *pb.Event) error {
	if e.Name = c.Param("notification"); s.Catalog.Snapshot().Entry(catalog.Notifications, e.Name) == nil {
		return web.Refuse(http.StatusNotFound, "id", "%.80q is not in notifications", e.Name)
	}
	return s.confirm(c, e, "read")
}

// setDatum sets a value of session data to the body, or removes it.
func (s *Service) setDatum(c echo.Context) error {
	body, err := web.Body(c, 4<<10)
	if err != nil {
		return err
	}
	var faults spelling.Faults
	e := &pb.Event{Type: event.Data, Visitor: web.PathParam(c, "id"), Name: c.Param("name"), ExpiresS: seconds(c.QueryParam("expires"), &faults)}
	if faults != nil {
		return faults
	}
	if c.Request().Method == http.MethodPut {
		e.Text = string(body)
	}
	if err := s.apply(c, e); err != nil {
		return err
	}
	p, err := s.Profiles(c.Request().Context(), e.Visitor)
	if err != nil {
		return err
	}
	if e.Text != "" && !slices.ContainsFunc(p.Data, func(d *pb.Datum) bool { return d.Name == e.Name && d.ChangedMs >= e.TimeMs }) {
		return web.Refuse(http.StatusConflict, "value", "was not kept: the visitor's data would pass 8 KB, or the visitor was erased")
	}
	return web.JSON(c, http.StatusOK, map[string]bool{"stored": true})
}

func (s *Service) eraseVisitor(c echo.Context) error {
	return s.confirm(c, &pb.Event{Type: event.Erase, Visitor: web.PathParam(c, "id")}, "erased")
}

// eraseMe erases the caller, whatever their signals say, and then replaces their cookie.
func (s *Service) eraseMe(then identity.Cookie) echo.HandlerFunc {
	return func(c echo.Context) error {
		owner := s.Owner(c.Request())
		if owner.Visitor != "" {
			if err := s.apply(c, &pb.Event{Type: event.Erase, Visitor: owner.Visitor, Public: true}); err != nil {
				return err
			}
		}
		if !owner.OptedOut {
			s.Set(c.Response(), c.Request(), then)
		}
		return web.JSON(c, http.StatusOK, map[string]bool{"erased": owner.Visitor != "", "opted_out": owner.OptedOut || then.OptedOut})
	}
}

func (s *Service) optIn(c echo.Context) error {
	if s.Owner(c.Request()).OptedOut {
		s.Set(c.Response(), c.Request(), identity.Cookie{})
	}
	return web.JSON(c, http.StatusOK, map[string]bool{"opted_out": false})
}
