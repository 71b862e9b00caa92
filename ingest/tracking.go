package ingest

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/adloom/adloom/internal/web"
	"github.com/adloom/adloom/topics/event"
	"github.com/adloom/adloom/topics/pb"
)

// tracked is the event that a tracking URL stands for. Its visitor is the token's, whoever calls it.
func (s *Service) tracked(c echo.Context, kind pb.EventType, now time.Time) *pb.Event {
	e, err := s.Tokens.Open(c.Param("token"))
	switch {
	case err != nil:
		e = &pb.Event{Visitor: rand.Text(), Invalid: event.Altered}
	case now.UnixMilli() > e.DecidedMs+event.DecisionWindow.Milliseconds():
		e.Invalid = event.Expired
	}
	e.Type = kind
	return e
}

func (s *Service) impression(c echo.Context) error {
	now := time.Now()
	return s.beacon(c, s.tracked(c, event.Impression, now), now)
}

func (s *Service) view(c echo.Context) error {
	now := time.Now()
	return s.beacon(c, s.tracked(c, event.View, now), now)
}

// click redirects only to the URL that the catalog holds for the ad, and does so for invalid clicks too.
func (s *Service) click(c echo.Context) error {
	now := time.Now()
	e := s.tracked(c, event.Click, now)
	snapshot := s.Catalog.Snapshot()
	if e.CatalogRevision > snapshot.Revision {
		ctx, cancel := context.WithTimeout(c.Request().Context(), acknowledgeWithin)
		defer cancel()
		if current, err := s.Catalog.Current(ctx); err == nil {
			snapshot = current
		}
	}
	_, err := s.record(c, e, now)
	landing := snapshot.Ad(e.Ad).Ad.GetUrl()
	switch {
	case e.Invalid == event.Altered:
		return web.Refuse(http.StatusBadRequest, "token", "is altered, or was signed with an unknown key")
	case landing == "":
		return errors.Join(err, web.Refuse(http.StatusNotFound, "ad", "%q has no landing page", e.Ad))
	case err != nil:
		return err
	}
	return c.Redirect(http.StatusFound, landing)
}
