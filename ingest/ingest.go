// Package ingest is every write to the log: pixels, tracking URLs, batches of events and catalog changes.
// It answers only after Kafka has acknowledged, or the event is in the spool.
package ingest

import (
	"net/http"
	"sync"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/adloom/adloom/ingest/tag"
	"github.com/adloom/adloom/internal/identity"
	"github.com/adloom/adloom/internal/metrics"
	"github.com/adloom/adloom/internal/profiles"
	"github.com/adloom/adloom/internal/progress"
	"github.com/adloom/adloom/internal/token"
	"github.com/adloom/adloom/topics"
	"github.com/adloom/adloom/topics/catalog"
)

// Dependencies are what the role is built from.
type Dependencies struct {
	Cluster  *topics.Cluster
	Catalog  *catalog.Follower
	Progress *progress.Board
	Profiles profiles.Reader
	Metrics  *metrics.Set
	*identity.Identifier
	// SignInKey is the secret under which trusted servers sign sign-in tokens. Without one, none is accepted.
	SignInKey string
	// PublicURL starts the URLs of uploaded images.
	PublicURL string
	// An event that Kafka has not acknowledged after SpoolAfter goes to SpoolDir, which holds up to SpoolLimit bytes.
	SpoolAfter time.Duration
	SpoolDir   string
	SpoolLimit int64
}

// Service is the ingest role.
type Service struct {
	Dependencies
	*Intake
	// Images must be kept running.
	Images  *topics.Follower
	images  images
	log     *logWriter
	editing sync.Mutex // spares this node's catalog edits from racing each other
}

// New returns the role, which must be closed.
func New(dependencies Dependencies) (*Service, error) {
	log, err := newLogWriter(dependencies.Cluster)
	if err != nil {
		return nil, err
	}
	s := &Service{Dependencies: dependencies, log: log}
	if s.Intake, err = newIntake(dependencies, log); err != nil {
		log.close()
		return nil, err
	}
	s.Images = s.images.follow(s.Cluster)
	return s, nil
}

// Close releases the spool and the connections to Kafka.
func (s *Service) Close() {
	s.spool.Close()
	s.log.close()
}

// Routes adds the role's calls to the two listeners.
func (s *Service) Routes(public *echo.Echo, admin *echo.Group) {
	fetches := []string{http.MethodGet, http.MethodHead}
	beacons := []string{http.MethodGet, http.MethodHead, http.MethodPost}
	public.Match(beacons, "/v1/pixel.gif", s.pixel)
	public.Match(beacons, "/v1/pageview.gif", s.pageview)
	public.Match(beacons, "/v1/conversion.gif", s.conversion)
	public.Match(beacons, token.ImpressionPath+":token", s.impression)
	public.Match(beacons, token.ViewPath+":token", s.view)
	public.Match(fetches, token.ClickPath+":token", s.click)
	public.Match(fetches, "/adloom.js", tag.Serve)
	public.Match(fetches, imagePath+":name", s.getImage)

	forSites := s.ForSites(public, func(origin string) bool { return s.Catalog.Snapshot().HasOrigin(origin) })
	forSites(http.MethodPost, "/v1/me/segments", s.changeSegments)
	forSites(http.MethodPost, "/v1/me/notifications/:notification/read", s.readMine)
	forSites(http.MethodPost, "/v1/me/sign-in", s.signInWithToken)
	forSites(http.MethodPost, "/v1/me/sign-out", s.signOut)
	forSites(http.MethodPost, "/v1/me/opt-out", s.eraseMe(identity.OptedOut))
	forSites(http.MethodDelete, "/v1/me/opt-out", s.optIn)
	forSites(http.MethodDelete, "/v1/me", s.eraseMe(identity.Cookie{}))

	admin.POST("/v1/events", s.postEvents)
	admin.POST("/v1/images", s.postImage)
	admin.POST("/v1/sign-in", s.signInForVisitor)
	admin.DELETE("/v1/visitors/:id", s.eraseVisitor)
	admin.PUT("/v1/visitors/:id/data/:name", s.setDatum)
	admin.DELETE("/v1/visitors/:id/data/:name", s.setDatum)
	admin.POST("/v1/visitors/:id/notifications/:notification/read", s.readForVisitor)
	s.catalogRoutes(admin)
}
