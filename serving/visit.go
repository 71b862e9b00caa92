package serving

import (
	"net/http"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/adloom/adloom/internal/consent"
	"github.com/adloom/adloom/internal/requestinfo"
	"github.com/adloom/adloom/serving/inventory"
	"github.com/adloom/adloom/topics/event"
)

// visit is who asks for ads. It is all that a call holds while it waits for Redis, so that
// the few requests in use at once stay in the processor's cache.
type visit struct {
	call    *http.Request
	index   *inventory.Index
	started time.Time
	client  requestinfo.Client
	// visitor is empty if the decision may not be linked to one.
	visitor string
	// invalid says why its events will not be billed.
	invalid string
	// measured lets third parties' trackers through.
	measured bool
	// loaded says that Redis has answered with stored. Holds from before lapsedMs no longer count.
	loaded   bool
	stored   stored
	lapsedMs int64
}

// arrive starts the visit of a caller of whom nothing is known.
func (s *Service) arrive(call *http.Request) visit {
	return visit{call: call, index: s.store.Index(), started: time.Now()}
}

func (s *Service) load(v *visit, visitor string, within time.Duration) (err error) {
	v.lapsedMs = s.lapsedBefore() // before the read, so that the profile is at least as new
	v.stored, err = s.profiles.read(visitor, v.index.Capped, within)
	v.loaded = err == nil
	return err
}

// identify uses as much of a visitor as they allow. returning says that they may have a profile.
// If Redis does not answer, the visit goes on without it.
func (s *Service) identify(v *visit, visitor string, returning bool, client requestinfo.Client, allowed consent.Permissions) {
	v.client, v.measured = client, allowed.Allow(consent.Measure)
	// A tool may have asked for a browser, so its ads are judged by whoever shows them.
	if client.Invalid != event.Tool {
		v.invalid = client.Invalid
	}
	if allowed.Allow(consent.BuildProfile | consent.Measure) {
		v.visitor = visitor
	}
	if returning && allowed.Allow(consent.UseProfile) && s.load(v, visitor, s.RedisDeadline) != nil {
		s.Metrics.WithoutProfile.Inc()
	}
}

// browserVisit takes the visitor from a browser's own request.
func (s *Service) browserVisit(c echo.Context) visit {
	v := s.arrive(c.Request())
	caller := s.Ensure(c.Response(), v.call, v.started)
	s.identify(&v, caller.Visitor, caller.Returning, caller.Client, caller.Permissions)
	return v
}
