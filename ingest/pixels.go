package ingest

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/adloom/adloom/internal/consent"
	"github.com/adloom/adloom/internal/web"
	"github.com/adloom/adloom/topics/event"
	"github.com/adloom/adloom/topics/pb"
	"github.com/adloom/adloom/topics/spelling"
	"github.com/adloom/adloom/topics/targeting"
)

func (s *Service) pixel(c echo.Context) error {
	e, err := s.segmentChange(c)
	if err != nil {
		return err
	}
	return s.beacon(c, e)
}

// changeSegments is the pixel as an API: it answers once the change shows in the visitor's profile.
func (s *Service) changeSegments(c echo.Context) error {
	e, err := s.segmentChange(c)
	if err == nil {
		err = s.apply(c, e)
	}
	if err != nil {
		return err
	}
	if e.Invalid != "" {
		e.Join, e.Leave = nil, nil
	}
	return web.JSON(c, http.StatusOK, map[string][]string{"joined": e.Join, "removed": e.Leave})
}

func (s *Service) segmentChange(c echo.Context) (*pb.Event, error) {
	e := s.visit(c, event.Pixel, consent.BuildProfile)
	var faults spelling.Faults
	var unexpanded string
	for name, value := range web.Params(c.Request()) {
		switch name {
		case "segment":
			e.Join = spelling.List(e.Join, value)
		case "remove":
			e.Leave = spelling.List(e.Leave, value)
		case "expires":
			e.ExpiresS = seconds(value, &faults)
		}
	}
	// A macro that the page has left standing should not cost the visitor the other segments.
	if i := slices.IndexFunc(e.Join, isMacro); i >= 0 {
		unexpanded, e.Join = e.Join[i], slices.DeleteFunc(e.Join, isMacro)
	}
	if unexpanded != "" && len(e.Join)+len(e.Leave) == 0 {
		faults.Add("segment", "is the macro %.80q, which the page did not fill in", unexpanded)
	}
	if faults != nil {
		return nil, faults
	}
	snapshot := s.Catalog.Snapshot()
	for _, code := range slices.Concat(e.Join, e.Leave) {
		if declared := snapshot.Segment(strings.ToLower(code)); declared.GetPrivate() || declared.GetRule() != nil {
			return nil, web.Refuse(http.StatusForbidden, "segment", "%q is private or has a rule, so a browser cannot change it", code)
		}
	}
	return e, nil
}

// isMacro knows the spellings of the usual tag managers and ad servers.
func isMacro(text string) bool {
	for _, marks := range [...][2]string{{"${", "}"}, {"{", "}"}, {"%%", "%%"}, {"[", "]"}} {
		if strings.HasPrefix(text, marks[0]) && strings.HasSuffix(text, marks[1]) {
			return true
		}
	}
	return false
}

// filled is a parameter's value, or nothing if it is a macro.
func filled(value string) string {
	if isMacro(value) {
		return ""
	}
	return value
}

func seconds(text string, faults *spelling.Faults) int64 {
	if text == "" {
		return 0
	}
	count, err := spelling.Count(text, event.MaxExpires)
	faults.Check("expires", err)
	return count
}

func amount(text string, faults *spelling.Faults) int64 {
	micros, err := spelling.Money(cmp.Or(text, "0"))
	faults.Check("value", err)
	return micros
}

// appendKeyValue passes over a pair that no rule could name, so that a page's stray text does not cost its page view.
func appendKeyValue(pairs []string, key, value string) []string {
	pair, err := targeting.Text(strings.TrimSpace(key) + "=" + strings.TrimSpace(value))
	if err != nil {
		return pairs
	}
	return append(pairs, pair)
}

func (s *Service) pageview(c echo.Context) error {
	e := s.visit(c, event.Pageview, consent.BuildProfile)
	for name, value := range web.Params(c.Request()) {
		switch key, custom := strings.CutPrefix(name, targeting.KeyPrefix); {
		case custom:
			e.Kv = appendKeyValue(e.Kv, key, value)
		case name == "url":
			e.Url = filled(value)
		case name == "referrer":
			e.Referrer = filled(value)
		}
	}
	e.Url = cmp.Or(e.Url, web.Header(c.Request(), "Referer"))
	return s.beacon(c, e)
}

func (s *Service) conversion(c echo.Context) error {
	e := s.visit(c, event.Conversion, consent.BuildProfile|consent.Measure)
	var faults spelling.Faults
	for name, value := range web.Params(c.Request()) {
		switch value = filled(value); name {
		case "name":
			e.Name = value
		case "value":
			e.Value = amount(value, &faults)
		case "order":
			e.Order = value
		case "advertiser":
			e.Advertiser = value
		}
	}
	if faults != nil {
		return faults
	}
	return s.beacon(c, e)
}
