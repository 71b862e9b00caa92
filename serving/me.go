package serving

import (
	"net/http"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/adloom/adloom/internal/identity"
	"github.com/adloom/adloom/internal/web"
	"github.com/adloom/adloom/topics"
	"github.com/adloom/adloom/topics/profile"
)

type membership struct {
	Segment string     `json:"segment"`
	Until   *time.Time `json:"until"`
}

func (s *Service) mySegments(c echo.Context) error {
	if !s.Loaded() { // it says which segments are private
		return web.Fail(http.StatusServiceUnavailable, "the index is still loading; try again")
	}
	var segments []membership
	if visitor, known := identity.Visitor(c.Request()); known {
		encoded, _, err := s.profiles.read(visitor, false, patientRead)
		if err != nil {
			return web.Unavailable("Redis did not answer", err)
		}
		p, err := topics.Profiles.Decode([]byte(encoded))
		if err != nil {
			return err
		}
		nowMs, declared := time.Now().UnixMilli(), s.store.Index().Catalog
		for _, m := range p.Memberships {
			if !profile.Active(m, p.LapsesMs, nowMs) || declared.Segment(m.Segment).GetPrivate() {
				continue
			}
			shown := membership{Segment: m.Segment}
			if m.UntilMs != 0 {
				shown.Until = new(time.UnixMilli(m.UntilMs).UTC())
			}
			segments = append(segments, shown)
		}
	}
	return web.JSON(c, http.StatusOK, map[string][]membership{"segments": segments})
}
