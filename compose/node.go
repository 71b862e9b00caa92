package compose

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/http/pprof"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/adloom/adloom/internal/access"
	"github.com/adloom/adloom/internal/metrics"
	"github.com/adloom/adloom/internal/progress"
	"github.com/adloom/adloom/internal/retry"
	"github.com/adloom/adloom/internal/web"
	"github.com/adloom/adloom/processors/warehouse"
	"github.com/adloom/adloom/topics"
)

const syncWithin = 5 * time.Minute

// node is the life of a process that runs roles. What it starts is stopped in reverse, after its listeners.
type node struct {
	*settings
	public, admin *listener
	stops         []func()
	// awaits are what must hold before it is ready, and views what a sync waits for in this process.
	awaits, views []func(context.Context) error
	// flush sends on what this process has not yet written to the log.
	flush   func()
	spool   func() topics.Offsets
	gate    *access.Gate
	metrics *metrics.Set
	// data is the folder that has the spool.
	data string
	// backups is nil unless the node has embedded servers.
	backups  *backups
	draining atomic.Bool
}

// openNode takes the ports first, so that one in use is reported before anything else has started.
func openNode(s *settings, data string) (n *node, err error) {
	if s.LogFormat == "json" {
		slog.SetDefault(slog.New(slog.NewJSONHandler(os.Stderr, nil)))
	}
	n = &node{settings: s, data: data, flush: func() {}, gate: access.NewGate(s.AdminToken), metrics: metrics.New()}
	n.spool = func() topics.Offsets { return progress.SpoolPosition(0) }
	if n.public, err = openListener("--listen", s.Listen, publicWithin); err != nil {
		return nil, err
	}
	if n.admin, err = openListener("--admin-listen", s.AdminListen, adminWithin); err != nil {
		n.public.drain()
		return nil, err
	}
	return n, nil
}

func (n *node) onStop(stop func()) { n.stops = append(n.stops, stop) }

// warn goes on answering for a while, but tells load balancers and clients to go elsewhere.
func (n *node) warn(lasts time.Duration) {
	n.draining.Store(true)
	n.public.server.SetKeepAlivesEnabled(false)
	time.Sleep(lasts)
}

func (n *node) stop() {
	n.draining.Store(true)
	var draining sync.WaitGroup
	draining.Go(n.public.drain)
	draining.Go(n.admin.drain)
	draining.Wait()
	for _, stop := range slices.Backward(n.stops) {
		stop()
	}
}

// keepRunning runs work in the background, and again after each error, until the node stops.
func (n *node) keepRunning(what string, work func(context.Context) error) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { _ = retry.Until(ctx, what, work) })
	n.onStop(func() {
		cancel()
		running.Wait()
	})
}

// start wires the roles and returns once they are ready.
func (n *node) start(ctx context.Context, roles []string, instance string) error {
	paceCollector()
	public, admin := web.NewRouter(), web.NewRouter()
	for name, router := range map[string]*echo.Echo{"public": public, "admin": admin} {
		waiting, err := newQueue()
		if err != nil {
			return err
		}
		n.onStop(waiting.close)
		router.Use((&admission{listener: name, most: n.MaxRequests, metrics: n.metrics, queue: waiting}).wrap)
	}
	w := &wiring{node: n, roles: roles, instance: instance, publicRoutes: public, adminRouter: admin, adminRoutes: admin.Group("", n.gate.Guard)}
	admin.GET("/healthz", healthy)
	admin.GET("/readyz", w.readiness)
	w.adminRoutes.GET("/metrics", w.scrape)
	if n.backups != nil {
		w.adminRoutes.GET("/v1/backup", n.backups.get)
	}
	w.adminRoutes.GET("/debug/pprof/profile", echo.WrapHandler(http.HandlerFunc(pprof.Profile)))
	w.adminRoutes.GET("/debug/pprof/*", echo.WrapHandler(http.HandlerFunc(pprof.Index)))
	if err := w.wire(ctx); err != nil {
		return err
	}
	for _, await := range n.awaits {
		if err := retry.Until(ctx, "get ready", await); err != nil {
			return err
		}
	}
	n.public.router.Store(public)
	n.admin.router.Store(admin)
	return nil
}

func (n *node) syncWith(board *progress.Board) echo.HandlerFunc {
	return func(c echo.Context) error {
		ctx, cancel := context.WithTimeout(c.Request().Context(), syncWithin)
		defer cancel()
		n.flush()
		err := progress.Await(ctx, "this node's spool", progress.Local(n.spool), progress.SpoolPosition(0))
		if err == nil {
			err = board.Sync(ctx, warehouse.Topics())
		}
		// The board knows a node only while Redis does.
		for _, view := range n.views {
			if err == nil {
				err = view(ctx)
			}
		}
		if err != nil {
			return web.Fail(http.StatusServiceUnavailable, "not in sync: %v", err)
		}
		return web.JSON(c, http.StatusOK, map[string]bool{"synced": true})
	}
}

func lagOf(board *progress.Board) echo.HandlerFunc {
	return func(c echo.Context) error {
		lags, err := board.Lags(c.Request().Context(), warehouse.Topics())
		if err != nil {
			return web.Unavailable("Kafka or Redis did not answer", err)
		}
		return web.JSON(c, http.StatusOK, map[string][]progress.Lag{"stages": lags})
	}
}

// publicURL is the public listener, for links that are made without a browser's request to it.
func (n *node) publicURL() string { return cmp.Or(n.PublicURL, n.public.URL) }

// unlessStopped drops the error of a start that a signal cut short.
func unlessStopped(ctx context.Context, err error) error {
	if ctx.Err() != nil && errors.Is(err, context.Canceled) {
		return nil
	}
	return err
}
