package compose

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/adloom/adloom/internal/web"
)

const (
	drainWithin = 15 * time.Second
	// How long a request may take to arrive, and then to be answered.
	publicWithin, adminWithin = 30 * time.Second, 11 * time.Minute
)

// listener answers from the moment that it is opened: with 503, until it is given its routes.
type listener struct {
	URL    string
	server *http.Server
	router atomic.Pointer[echo.Echo]
}

func openListener(flag, address string, within time.Duration) (*listener, error) {
	socket, err := net.Listen("tcp", address)
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, fmt.Errorf("%s is in use: stop what listens there, or choose another address with %s", address, flag)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", flag, err)
	}
	bound := *socket.Addr().(*net.TCPAddr)
	if bound.IP.IsUnspecified() {
		bound.IP = net.IPv4(127, 0, 0, 1)
	}
	l := &listener{URL: "http://" + bound.String()}
	starting := web.NewRouter()
	starting.GET("/healthz", healthy)
	starting.Any("/*", func(echo.Context) error { return web.Fail(http.StatusServiceUnavailable, "still starting; try again") })
	l.router.Store(starting)
	l.server = &http.Server{
		Handler: l, MaxHeaderBytes: 64 << 10, ErrorLog: slog.NewLogLogger(slog.Default().Handler(), slog.LevelWarn),
		ReadHeaderTimeout: publicWithin, ReadTimeout: within, WriteTimeout: within, IdleTimeout: 2 * time.Minute,
	}
	go func() { _ = l.server.Serve(socket) }()
	return l, nil
}

func (l *listener) ServeHTTP(w http.ResponseWriter, r *http.Request) { l.router.Load().ServeHTTP(w, r) }

// drain lets the calls that are under way finish.
func (l *listener) drain() {
	ctx, cancel := context.WithTimeout(context.Background(), drainWithin)
	defer cancel()
	if l.server.Shutdown(ctx) != nil {
		_ = l.server.Close()
	}
}
