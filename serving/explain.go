package serving

import (
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/adloom/adloom/internal/web"
	"github.com/adloom/adloom/topics/spelling"
	"github.com/adloom/adloom/topics/targeting"
)

// patientRead is how long a call that is no use without the profile waits for it.
const patientRead = 2 * time.Second

func (s *Service) explain(c echo.Context) error {
	var body struct {
		Zone     string               `json:"zone"`
		Visitor  string               `json:"visitor"`
		Segments web.Words            `json:"segments"`
		KV       map[string]web.Words `json:"kv"`
		// Any dimension, by its name.
		Dimensions map[string]web.Words `json:",embed"`
	}
	if err := web.Bind(c, &body); err != nil {
		return err
	}
	v := s.arrive(c.Request())
	if v.visitor = body.Visitor; v.visitor != "" {
		if err := s.load(&v, v.visitor, max(patientRead, s.RedisDeadline)); err != nil {
			return web.Unavailable("Redis did not answer", err)
		}
	}
	r := s.begin(v)
	defer r.end()
	zone, err := r.zone("zone", body.Zone)
	if err != nil {
		return err
	}
	if err := r.setSlot(nil, body.KV, nil); err != nil {
		return err
	}
	var faults spelling.Faults
	for _, code := range body.Segments {
		faults.Check("segments", r.Facts.Read(targeting.Segment, code))
	}
	for _, name := range slices.Sorted(maps.Keys(body.Dimensions)) {
		dimension, known := targeting.Named(name)
		if !known {
			faults.Add(name, "is not a known field%s", spelling.Suggest(name, targeting.Names()))
			continue
		}
		for _, value := range body.Dimensions[name] {
			faults.Check(name, r.Facts.Read(dimension, value))
		}
	}
	if faults != nil {
		return faults
	}
	// Without a visitor, the question is about one who has seen no ad.
	r.Known = r.Known || v.visitor == ""
	return web.JSON(c, http.StatusOK, r.Explain(zone))
}
