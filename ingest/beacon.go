package ingest

import (
	"cmp"
	"context"
	"crypto/rand"
	"net/http"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/adloom/adloom/internal/consent"
	"github.com/adloom/adloom/internal/identity"
	"github.com/adloom/adloom/internal/web"
	"github.com/adloom/adloom/topics"
	"github.com/adloom/adloom/topics/catalog"
	"github.com/adloom/adloom/topics/event"
	"github.com/adloom/adloom/topics/pb"
	"github.com/adloom/adloom/topics/spelling"
)

// prepare makes an event fit for the log, and returns the rules that it breaks.
func prepare(e *pb.Event, snapshot *catalog.Snapshot, now time.Time) spelling.Faults {
	e.ReceivedMs, e.CatalogRevision = now.UnixMilli(), max(e.CatalogRevision, snapshot.Revision)
	snapshot.Minimize(e)
	return event.Check(e)
}

// visit starts an event by the request's visitor, who gets a cookie if they may have one.
// Without the permissions that it needs, it is anonymous.
func (s *Service) visit(c echo.Context, kind pb.EventType, needs consent.Permissions) *pb.Event {
	return eventOf(s.Ensure(c.Response(), c.Request(), time.Now()), c.Request(), kind, needs)
}

func eventOf(caller identity.Caller, r *http.Request, kind pb.EventType, needs consent.Permissions) *pb.Event {
	e := &pb.Event{
		Type: kind, Public: true, Visitor: caller.Visitor, Country: caller.Country, Device: caller.Device,
		Invalid: notAPerson(r, caller.Invalid, kind),
	}
	if !caller.Allow(needs) {
		e.Visitor, e.Anonymous = rand.Text(), true
		if kind != event.Pageview && kind != event.Conversion { // the others exist only to change a profile
			e.Invalid = cmp.Or(e.Invalid, event.NoConsent)
		}
	}
	return e
}

// notAPerson says why a request's event does not count, or nothing. sender is the reason that its client gives.
func notAPerson(r *http.Request, sender string, kind pb.EventType) string {
	if r.Method == http.MethodHead {
		return event.Head
	}
	for _, name := range [...]string{"Sec-Purpose", "Purpose", "X-Purpose", "X-Moz"} {
		if purpose := strings.ToLower(web.Header(r, name)); strings.Contains(purpose, "prefetch") || strings.Contains(purpose, "preview") {
			return event.Prefetch
		}
	}
	if sender == event.Tool && !event.Billable(kind) {
		return ""
	}
	return sender
}

// check prepares a request's event, and says in the answer if it is invalid.
func (s *Service) check(c echo.Context, e *pb.Event) error {
	if faults := prepare(e, s.Catalog.Snapshot(), time.Now()); faults != nil {
		return faults
	}
	web.NoStore(c)
	if e.Invalid != "" {
		c.Response().Header().Set("Adloom-Invalid", e.Invalid)
	}
	return nil
}

// record checks one event and makes it durable.
func (s *Service) record(c echo.Context, e *pb.Event) error {
	if err := s.check(c, e); err != nil {
		return err
	}
	return s.take(e)
}

// beacon records an event and answers with the pixel.
func (s *Service) beacon(c echo.Context, e *pb.Event) error {
	if err := s.record(c, e); err != nil {
		return err
	}
	return web.Pixel(c)
}

// apply waits until an event shows in Redis: in an account's profile too, for a sign-in. The spool is no use for that.
func (s *Service) apply(c echo.Context, e *pb.Event) error {
	err := s.check(c, e)
	if err != nil {
		return err
	}
	record := topics.Events.Record(s.Cluster, e.Visitor, e)
	if err := s.log.append(record); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(c.Request().Context(), acknowledgeWithin)
	defer cancel()
	if err = s.Progress.AwaitFolded(ctx, topics.Events.At(record.Partition, record.Offset+1)); err == nil && e.Type == event.SignIn {
		err = s.Progress.AwaitProfiles(ctx)
	}
	if err != nil {
		return web.Unavailable("the change is stored but not yet visible", err)
	}
	return nil
}
