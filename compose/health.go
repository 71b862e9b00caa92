package compose

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/adloom/adloom/internal/web"
	"github.com/adloom/adloom/processors/warehouse"
)

const checkWithin = 2 * time.Second

// need is something without which a role cannot do its job. Serving has none, once its index is loaded.
type need struct {
	role, what string
	check      func(context.Context) error
}

func healthy(c echo.Context) error { return c.String(http.StatusOK, "ok\n") }

// unmet checks what the roles need, all at once, and gives the causes by role.
func (w *wiring) unmet(ctx context.Context, roles []string) map[string]error {
	ctx, cancel := context.WithTimeout(ctx, checkWithin)
	defer cancel()
	failures := make([]error, len(w.needs))
	var checking sync.WaitGroup
	for i, n := range w.needs {
		if slices.Contains(roles, n.role) {
			checking.Go(func() { failures[i] = n.check(ctx) })
		}
	}
	checking.Wait()
	causes := map[string]error{}
	for i, n := range w.needs {
		if failures[i] != nil { // whose text could name addresses to a caller who has no token
			causes[n.role] = fmt.Errorf("%s cannot reach %s", n.role, n.what)
		}
	}
	return causes
}

// readiness answers for all of the node's roles, or for those that `role` names.
func (w *wiring) readiness(c echo.Context) error {
	roles := w.roles
	if asked := c.QueryParam("role"); asked != "" {
		roles = strings.Split(asked, ",")
	}
	if w.draining.Load() {
		return web.Fail(http.StatusServiceUnavailable, "stopping")
	}
	var causes []error
	unmet := w.unmet(c.Request().Context(), roles)
	for _, role := range roles {
		if !slices.Contains(w.roles, role) {
			return web.Refuse(http.StatusNotFound, "role", "%.80q does not run on this node", role)
		}
		causes = append(causes, unmet[role])
	}
	if err := errors.Join(causes...); err != nil {
		return web.Fail(http.StatusServiceUnavailable, "%v", err)
	}
	return healthy(c)
}

// scrape first measures what nothing counts as it happens.
func (w *wiring) scrape(c echo.Context) error {
	ctx, cancel := context.WithTimeout(c.Request().Context(), checkWithin)
	defer cancel()
	var measuring sync.WaitGroup
	if slices.Contains(w.roles, roleProcessors) {
		measuring.Go(func() {
			lags, err := w.board.Lags(ctx, warehouse.Topics())
			if err != nil {
				w.metrics.Lag.Reset()
			}
			for _, lag := range lags {
				w.metrics.Lag.WithLabelValues(lag.Stage).Set(float64(lag.Behind))
			}
		})
	}
	unmet := w.unmet(ctx, w.roles)
	for _, role := range w.roles {
		w.metrics.Ready.WithLabelValues(role).Set(map[bool]float64{true: 1}[unmet[role] == nil])
	}
	measuring.Wait()
	w.metrics.Handler().ServeHTTP(c.Response(), c.Request())
	return nil
}
