package ingest

import (
	"net/http"
	"strings"
	"time"

	"github.com/labstack/echo/v4"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/adloom/adloom/internal/web"
	"github.com/adloom/adloom/topics"
	"github.com/adloom/adloom/topics/event"
	"github.com/adloom/adloom/topics/pb"
)

// One transparent pixel.
var gif = []byte("GIF89a\x01\x00\x01\x00\x80\x00\x00\x00\x00\x00\x00\x00\x00" +
	"!\xf9\x04\x01\x00\x00\x00\x00,\x00\x00\x00\x00\x01\x00\x01\x00\x00\x02\x02D\x01\x00;")

// record checks an event from the public listener and writes it to the log.
func (s *Service) record(c echo.Context, e *pb.Event, now time.Time) (*kgo.Record, error) {
	e.Public, e.ReceivedMs = true, now.UnixMilli()
	e.CatalogRevision = max(e.CatalogRevision, s.Catalog.Snapshot().Revision)
	if e.Invalid == "" {
		e.Invalid = automatic(c.Request())
	}
	if faults := event.Check(e); faults != nil {
		return nil, faults
	}
	web.NoStore(c)
	if e.Invalid != "" {
		c.Response().Header().Set("Adloom-Invalid", e.Invalid)
	}
	record := topics.Events.Record(s.Cluster, e.Visitor, e)
	return record, s.log.append(record)
}

// beacon records an event and answers with the pixel.
func (s *Service) beacon(c echo.Context, e *pb.Event, now time.Time) error {
	if _, err := s.record(c, e, now); err != nil {
		return err
	}
	return c.Blob(http.StatusOK, "image/gif", gif)
}

// automatic says why a request shows that no person caused it, or nothing.
func automatic(r *http.Request) string {
	if r.Method == http.MethodHead {
		return event.Head
	}
	for _, name := range [...]string{"Sec-Purpose", "Purpose", "X-Purpose", "X-Moz"} {
		if purpose := strings.ToLower(web.Header(r, name)); strings.Contains(purpose, "prefetch") || strings.Contains(purpose, "preview") {
			return event.Prefetch
		}
	}
	return ""
}
