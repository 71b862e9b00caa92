// Package serving is the hot reads: ad decisions and the visitor's own profile. It never touches ClickHouse.
package serving

import (
	"context"
	"math/rand/v2"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/labstack/echo/v4"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/redis/go-redis/v9"

	"github.com/adloom/adloom/internal/identity"
	"github.com/adloom/adloom/internal/metrics"
	"github.com/adloom/adloom/internal/progress"
	"github.com/adloom/adloom/internal/retry"
	"github.com/adloom/adloom/serving/budget"
	"github.com/adloom/adloom/serving/decide"
	"github.com/adloom/adloom/serving/inventory"
	"github.com/adloom/adloom/topics"
)

// Dependencies are what the role is built from.
type Dependencies struct {
	Cluster  *topics.Cluster
	Redis    redis.UniversalClient
	Progress *progress.Board
	Metrics  *metrics.Set
	*identity.Identifier
	// PublicURL starts the tracking URLs that trusted servers get.
	PublicURL string
	// RedisDeadline is how long an ad request waits for Redis.
	RedisDeadline time.Duration
	// Hold is how long a decision counts toward caps and goals without an impression.
	Hold time.Duration
}

// Service is the serving role.
type Service struct {
	Dependencies
	*inventory.Follower
	store            *inventory.Store
	profiles         *profileReader
	traffic          *budget.Traffic
	leases           *budget.Leases
	decisions        *decisionLog
	requests         sync.Pool
	filled, unfilled prometheus.Counter
	// settledMs is a time before which every acknowledged impression shows in Redis and in this node's store.
	settledMs atomic.Int64
}

// New returns the role, which must be closed.
func New(dependencies Dependencies) (s *Service, err error) {
	s = &Service{Dependencies: dependencies, store: inventory.NewStore()}
	s.filled, s.unfilled = s.Metrics.Slots.WithLabelValues("filled"), s.Metrics.Slots.WithLabelValues("empty")
	s.Follower = inventory.NewFollower(s.Cluster, s.store)
	s.profiles = newProfileReader(s.Redis, s.Cluster)
	keys := s.profiles.keys
	s.traffic = budget.NewTraffic(s.Redis, keys.Shared("traffic"))
	s.leases = budget.NewLeases(s.Redis, func(id string) string { return keys.Shared("lease:" + id) }, s.traffic, s.lapsedBefore)
	s.requests.New = func() any {
		return &request{Service: s, Page: decide.NewPage(&s.store.Prior, s.leases, rand.NewPCG(rand.Uint64(), rand.Uint64()))}
	}
	s.decisions, err = newDecisionLog(s.Cluster, s.Metrics.DroppedDecisions)
	return s, err
}

// Close sends the last decisions and releases the connections to Kafka.
func (s *Service) Close() { s.decisions.close() }

// Flush sends the decisions so far to Kafka.
func (s *Service) Flush() { s.decisions.flush() }

// Routes adds the role's calls to the two listeners. They must not be served before AwaitLoaded has returned.
func (s *Service) Routes(public *echo.Echo, admin *echo.Group) {
	forSites := s.ForSites(public, func(origin string) bool { return s.store.Index().Catalog.HasOrigin(origin) })
	forSites(http.MethodGet, "/v1/ad", s.getAd)
	forSites(http.MethodPost, "/v1/ads", s.postAds)
	s.profileRoutes(forSites, admin)
	public.GET("/v1/frame", s.getFrame)
	public.Match([]string{http.MethodGet, http.MethodHead}, "/v1/email/image", s.emailImage)
	public.Match([]string{http.MethodGet, http.MethodHead}, "/v1/email/link", s.emailLink)

	admin.POST("/v1/ads", s.postTrustedAds)
	admin.POST("/v1/explain", s.explain)
	admin.GET("/v1/delivery", s.listDelivery)
	admin.GET("/v1/delivery/:id", s.getDelivery)
}

// Tasks is the role's background work, by name. Each runs until an error, and may then be run again.
func (s *Service) Tasks() map[string]func(context.Context) error {
	every := func(interval time.Duration, work func(context.Context) error) func(context.Context) error {
		return func(ctx context.Context) error { return retry.Every(ctx, interval, work) }
	}
	return map[string]func(context.Context) error{
		"follow the index":    s.FollowIndex,
		"follow delivery":     s.FollowDelivery,
		"read profiles":       s.profiles.send,
		"renew leases":        s.leases.Run,
		"settle reservations": every(time.Second, s.settle),
		"share traffic":       every(10*time.Second, func(ctx context.Context) error { return s.traffic.Share(ctx, time.Now()) }),
		"rank ads": every(time.Second, func(context.Context) error {
			s.store.Rerank(time.Now().UnixMilli())
			return nil
		}),
	}
}

// settle follows a mark through the pipeline. Reservations lapse by that mark and not by the clock,
// so that processors that fall behind cannot make a cap or a goal overshoot.
func (s *Service) settle(ctx context.Context) error {
	if index := s.store.Index(); !index.Capped && !index.Limited {
		return nil
	}
	started := time.Now()
	if err := s.Progress.AwaitDelivery(ctx); err != nil {
		return err
	}
	if err := s.Progress.CatchUp(ctx, "this node", progress.Local(s.Position), topics.Delivery.Spec); err != nil {
		return err
	}
	s.settledMs.Store(started.UnixMilli())
	return nil
}

func (s *Service) lapsedBefore() int64 { return s.settledMs.Load() - s.Hold.Milliseconds() }
