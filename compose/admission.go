package compose

import (
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/adloom/adloom/internal/metrics"
	"github.com/adloom/adloom/internal/token"
	"github.com/adloom/adloom/internal/web"
)

// A large body counts as one request for each bytesPerRequest, so that the limit also bounds memory.
const bytesPerRequest, largestBody = 256 << 10, 64 << 20

// Those who are waiting for a page, and those who watch the node, are refused last.
var favoured = []string{token.ClickPath + ":token", "/healthz", "/readyz", "/metrics"}

var statusClasses = [...]string{"0xx", "1xx", "2xx", "3xx", "4xx", "5xx"}

var errOverloaded = web.Fail(http.StatusServiceUnavailable, "too many requests are under way; try again")

// admission times a listener's requests, and refuses at once those beyond the most that may be under way or waiting.
type admission struct {
	listener string
	most     int64
	metrics  *metrics.Set
	queue    *queue
	underWay atomic.Int64
}

func (a *admission) wrap(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		started, weight := time.Now(), int64(1)
		if length := c.Request().ContentLength; length > 0 {
			weight += min(length, largestBody) / bytesPerRequest
		} else if length < 0 {
			weight += largestBody / bytesPerRequest / 16
		}
		others := max(a.underWay.Add(weight)-weight, min(a.queue.ahead(started), a.most))
		defer a.underWay.Add(-weight)
		if others >= a.most && (others >= 2*a.most || !slices.Contains(favoured, c.Path())) {
			a.metrics.Shed.WithLabelValues(a.listener).Inc()
			return errOverloaded
		}
		if err := next(c); err != nil {
			c.Error(err)
		}
		class := statusClasses[min(c.Response().Status/100, len(statusClasses)-1)]
		a.metrics.Requests.WithLabelValues(a.listener, c.Path(), class).Observe(time.Since(started).Seconds())
		return nil
	}
}
