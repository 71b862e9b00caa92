package demo

import (
	"embed"
	"errors"
	"html/template"
	"log/slog"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/adloom/adloom/serving/client"
)

var (
	//go:embed site.html
	siteFiles embed.FS
	sitePage  = template.Must(template.ParseFS(siteFiles, "site.html"))
)

// Site is a small publisher, on an origin of its own.
type Site struct {
	URL    string
	server *http.Server
	adloom *client.Client
}

// ServeSite serves the site on a listener until it is closed.
func ServeSite(listener net.Listener, publicURL string) *Site {
	s := &Site{URL: "http://" + listener.Addr().String(), adloom: &client.Client{URL: publicURL, Timeout: 5 * time.Second}}
	routes := http.NewServeMux()
	for _, pattern := range []string{"GET /{$}", "GET /{section}/{story}"} {
		routes.Handle(pattern, s.adloom.Middleware(http.HandlerFunc(s.page)))
	}
	s.server = &http.Server{Handler: routes, ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = s.server.Serve(listener) }()
	return s
}

// Close stops the site.
func (s *Site) Close() { _ = s.server.Close() }

func (s *Site) page(w http.ResponseWriter, r *http.Request) {
	fresh, freshErr := s.adloom.Fresh(r, "featured", 4)
	notices, noticesErr := s.adloom.Notifications(r)
	title := strings.ReplaceAll(r.PathValue("story"), "-", " ")
	err := sitePage.Execute(w, map[string]any{
		"Adloom": s.adloom.URL, "Section": r.PathValue("section"), "Title": title, "Order": strconv.FormatInt(time.Now().UnixMilli(), 36),
		"Me": client.ProfileOf(r), "Fresh": fresh, "Notices": notices,
	})
	if err := errors.Join(freshErr, noticesErr, err); err != nil && r.Context().Err() == nil {
		slog.Warn("the demo site is incomplete", "error", err)
	}
}
