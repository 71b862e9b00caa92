package ingest

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/adloom/adloom/internal/token"
	"github.com/adloom/adloom/internal/web"
	"github.com/adloom/adloom/topics/catalog"
	"github.com/adloom/adloom/topics/event"
	"github.com/adloom/adloom/topics/macro"
	"github.com/adloom/adloom/topics/pb"
)

// tracked is the event that a tracking URL stands for. Its visitor is the token's, whoever calls it.
func (s *Service) tracked(c echo.Context, kind pb.EventType) *pb.Event {
	e, err := s.Tokens.Open(token.Tracking, c.Param("token"))
	switch {
	case err != nil:
		e = &pb.Event{Visitor: rand.Text(), Anonymous: true, Invalid: event.Altered}
	case time.Since(time.UnixMilli(e.DecidedMs)) > event.DecisionWindow:
		e.Invalid = event.Expired
	default:
		e.Invalid = cmp.Or(notAPerson(c.Request(), s.Requests.Describe(c.Request()).Invalid, kind), e.Invalid)
	}
	e.Type, e.Public = kind, true
	return e
}

// impression answers with the ad's image, rather than the pixel, for an email.
func (s *Service) impression(c echo.Context) error {
	if c.Request().URL.RawQuery != "image" {
		return s.beacon(c, s.tracked(c, event.Impression))
	}
	return s.redirect(c, event.Impression, func(ad *pb.Ad, _ *pb.Campaign, values macro.Values) string { return values.Expand(ad.GetImage()) })
}

func (s *Service) view(c echo.Context) error { return s.beacon(c, s.tracked(c, event.View)) }

func (s *Service) click(c echo.Context) error {
	return s.redirect(c, event.Click, func(ad *pb.Ad, campaign *pb.Campaign, values macro.Values) string {
		return values.Landing(ad.GetUrl(), campaign.GetLandingParameters())
	})
}

// redirect goes only to a URL that the catalog holds for the ad, and does so for invalid events too.
func (s *Service) redirect(c echo.Context, kind pb.EventType, target func(*pb.Ad, *pb.Campaign, macro.Values) string) error {
	e := s.tracked(c, kind)
	snapshot := s.catalogSince(c.Request().Context(), e.CatalogRevision)
	err := s.record(c, e)
	placement := snapshot.Ad(e.Ad)
	campaign := placement.LineItem.GetCampaign()
	values := macro.Values{Ad: e.Ad, LineItem: placement.LineItem.GetId(), Campaign: campaign, Zone: e.Zone, Decision: e.Decision}
	switch address := target(placement.Ad, snapshot.Campaign(campaign), values); {
	case e.Invalid == event.Altered:
		return web.Refuse(http.StatusBadRequest, "token", "is altered, or was signed with an unknown key")
	case address == "":
		return errors.Join(err, web.Refuse(http.StatusNotFound, "ad", "%q has nowhere to go", e.Ad))
	default:
		if err != nil { // which is no reason to strand the visitor
			c.Response().Header().Set("Adloom-Invalid", "not_stored")
		}
		return c.Redirect(http.StatusFound, address)
	}
}

// catalogSince waits a while for a revision that another node has already seen.
func (s *Service) catalogSince(ctx context.Context, revision uint64) *catalog.Snapshot {
	if s.Catalog.Snapshot().Revision < revision {
		ctx, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		_, _ = s.Catalog.Current(ctx)
	}
	return s.Catalog.Snapshot()
}
