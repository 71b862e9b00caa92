package ingest

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/adloom/adloom/internal/identity"
	"github.com/adloom/adloom/internal/progress"
	"github.com/adloom/adloom/internal/web"
	"github.com/adloom/adloom/topics"
	"github.com/adloom/adloom/topics/event"
	"github.com/adloom/adloom/topics/pb"
	"github.com/adloom/adloom/topics/spelling"
)

// visit starts an event by the request's visitor, who gets a cookie if they have none.
func (s *Service) visit(c echo.Context, kind pb.EventType, now time.Time) *pb.Event {
	r := c.Request()
	visitor, _ := identity.Ensure(c.Response(), r, s.Requests.HTTPS(r), now)
	client := s.Requests.Describe(r)
	return &pb.Event{Type: kind, Visitor: visitor, Country: client.Country, Device: client.Device}
}

func (s *Service) pixel(c echo.Context) error {
	now := time.Now()
	e, err := s.segmentChange(c, now)
	if err != nil {
		return err
	}
	return s.beacon(c, e, now)
}

// changeSegments is the pixel as an API: it answers once the change shows in the visitor's profile.
func (s *Service) changeSegments(c echo.Context) error {
	now := time.Now()
	e, err := s.segmentChange(c, now)
	if err != nil {
		return err
	}
	record, err := s.record(c, e, now)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(c.Request().Context(), acknowledgeWithin)
	defer cancel()
	written := topics.Events.At(record.Partition, record.Offset+1)
	if err := progress.Await(ctx, "the visitor processor", s.Progress.Folded, written); err != nil {
		return web.Unavailable("the change is stored but not yet visible", err)
	}
	return web.JSON(c, http.StatusOK, map[string][]string{"joined": e.Join, "removed": e.Leave})
}

func (s *Service) segmentChange(c echo.Context, now time.Time) (*pb.Event, error) {
	e := s.visit(c, event.Pixel, now)
	var faults spelling.Faults
	for name, value := range web.Params(c.Request()) {
		switch {
		case name == "segment":
			e.Join = spelling.List(e.Join, value)
		case name == "remove":
			e.Leave = spelling.List(e.Leave, value)
		case name == "expires" && value != "":
			var err error
			e.ExpiresS, err = spelling.Count(value, event.MaxExpires)
			faults.Check("expires", err)
		}
	}
	if faults != nil {
		return nil, faults
	}
	snapshot := s.Catalog.Snapshot()
	for _, code := range slices.Concat(e.Join, e.Leave) {
		if snapshot.Segment(strings.ToLower(code)).GetPrivate() {
			return nil, web.Refuse(http.StatusForbidden, "segment", "%q can be changed only by a trusted server", code)
		}
	}
	return e, nil
}

func (s *Service) pageview(c echo.Context) error {
	now := time.Now()
	e := s.visit(c, event.Pageview, now)
	for name, value := range web.Params(c.Request()) {
		if name == "url" {
			e.Url = value
		}
	}
	if e.Url == "" {
		e.Url = web.Header(c.Request(), "Referer")
	}
	e.Url = strings.ToValidUTF8(e.Url, "\uFFFD")
	return s.beacon(c, e, now)
}
