package compose

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"path/filepath"
	"slices"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/labstack/echo/v4"
	"github.com/redis/go-redis/v9"

	"github.com/adloom/adloom/ingest"
	"github.com/adloom/adloom/internal/adminapi"
	"github.com/adloom/adloom/internal/identity"
	"github.com/adloom/adloom/internal/profiles"
	"github.com/adloom/adloom/internal/progress"
	"github.com/adloom/adloom/internal/requestinfo"
	"github.com/adloom/adloom/internal/token"
	"github.com/adloom/adloom/processors"
	"github.com/adloom/adloom/queries"
	"github.com/adloom/adloom/queries/console"
	"github.com/adloom/adloom/queries/reports"
	"github.com/adloom/adloom/serving"
	"github.com/adloom/adloom/topics"
	"github.com/adloom/adloom/topics/catalog"
)

const (
	roleIngest     = "ingest"
	roleProcessors = "processors"
	roleServing    = "serving"
	roleQueries    = "queries"
)

var allRoles = []string{roleIngest, roleProcessors, roleServing, roleQueries}

// wiring builds a node's roles, and once each what they share.
type wiring struct {
	*node
	roles        []string
	instance     string
	publicRoutes *echo.Echo
	adminRouter  *echo.Echo
	adminRoutes  *echo.Group // behind the gate

	visitors  *identity.Identifier
	cluster   *topics.Cluster
	redis     redis.UniversalClient
	board     *progress.Board
	catalog   *catalog.Follower
	schema    *queries.Schema
	warehouse clickhouse.Conn
	needs     []need
	positions []func() topics.Offsets
}

// part is something to build if the node has any of the roles. It cannot be built without the flags.
type part struct {
	roles []string
	flags map[string]bool // whether each was given
	build func(context.Context) error
}

func (w *wiring) parts() []part {
	return []part{
		{allRoles, map[string]bool{"--admin-token": w.AdminToken != ""}, nil},
		{[]string{roleIngest, roleServing, roleQueries}, map[string]bool{"--signing-key": len(w.SigningKeys) > 0}, w.readRequests},
		{[]string{roleProcessors, roleQueries}, map[string]bool{"--clickhouse": w.ClickHouse != ""}, w.openWarehouse},
		{allRoles, map[string]bool{"--kafka": len(w.Kafka) > 0, "--redis": w.Redis != ""}, w.connect},
		{[]string{roleIngest, roleProcessors, roleQueries}, nil, w.followCatalog},
		{[]string{roleProcessors}, nil, w.processors},
		{[]string{roleIngest}, nil, w.ingest},
		{[]string{roleServing}, nil, w.serving},
		{[]string{roleQueries}, nil, w.queries},
	}
}

func (w *wiring) wire(ctx context.Context) error {
	parts := slices.DeleteFunc(w.parts(), func(p part) bool {
		return !slices.ContainsFunc(p.roles, func(role string) bool { return slices.Contains(w.roles, role) })
	})
	var missing []error
	for _, p := range parts {
		for flag, given := range p.flags {
			if !given {
				missing = append(missing, fmt.Errorf("these roles need %s, with the same value on every node", flag))
			}
		}
	}
	if missing != nil {
		return errors.Join(missing...)
	}
	for _, p := range parts {
		if p.build != nil {
			if err := p.build(ctx); err != nil {
				return err
			}
		}
	}
	w.keepRunning("announce this node", func(ctx context.Context) error { return w.board.Announce(ctx, w.positions) })
	return nil
}

func (w *wiring) readRequests(context.Context) (err error) {
	w.visitors = &identity.Identifier{CookieDomain: w.CookieDomain, Vendor: w.TCFVendor}
	if w.visitors.Tokens, err = token.NewKeys(w.SigningKeys); err != nil {
		return fmt.Errorf("--signing-key: %w", err)
	}
	if w.visitors.Requests, err = requestinfo.New(w.requestSources()); err != nil {
		return err
	}
	w.keepRunning("watch the geography database", w.visitors.Requests.Run)
	return nil
}

func (w *wiring) openClickHouse(flag, address string, settings clickhouse.Settings) (clickhouse.Conn, *clickhouse.Options, error) {
	options, err := w.clickHouseOptions(flag, address)
	if err != nil {
		return nil, nil, err
	}
	maps.Copy(options.Settings, settings)
	conn, err := clickhouse.Open(new(*options))
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", flag, err)
	}
	w.onStop(func() { _ = conn.Close() })
	return conn, options, nil
}

func (w *wiring) openWarehouse(context.Context) error {
	var settings clickhouse.Settings
	if w.ClickHouseCluster != "" { // so that an insert outlives the replica that took it
		settings = clickhouse.Settings{"insert_quorum": "auto"}
	}
	conn, options, err := w.openClickHouse("--clickhouse", w.ClickHouse, settings)
	if err != nil {
		return err
	}
	w.warehouse, w.schema = conn, &queries.Schema{Options: *options, Cluster: w.ClickHouseCluster}
	w.needs = append(w.needs, need{roleProcessors, "ClickHouse", conn.Ping}, need{roleQueries, "ClickHouse", conn.Ping})
	return nil
}

func (w *wiring) connect(ctx context.Context) (err error) {
	if w.redis, err = connectRedis(ctx, w.settings); err != nil {
		return err
	}
	w.onStop(func() { _ = w.redis.Close() })
	if w.cluster, err = connectKafka(ctx, w.settings); err != nil {
		return err
	}
	w.onStop(w.cluster.Close)
	w.needs = append(w.needs, need{roleProcessors, "Kafka", w.cluster.Ping},
		need{roleProcessors, "Redis", func(ctx context.Context) error { return w.redis.Ping(ctx).Err() }})
	w.board = progress.NewBoard(w.cluster, w.redis)
	w.adminRoutes.POST("/v1/sync", w.syncWith(w.board))
	w.adminRoutes.GET("/v1/lag", lagOf(w.board))
	w.gate.Cluster = w.cluster
	w.gate.Routes(w.adminRoutes, w.keepFollowing(&w.gate.Follower))
	return nil
}

// follows makes every sync wait for a view that this process keeps of some topics.
func (w *wiring) follows(position func() topics.Offsets, specs ...*topics.Spec) (caughtUp func(context.Context) error) {
	caughtUp = func(ctx context.Context) error {
		return w.board.CatchUp(ctx, "this node", progress.Local(position), specs...)
	}
	w.views = append(w.views, caughtUp)
	w.announce(position)
	return caughtUp
}

// announce adds to what the node tells the others of its progress.
func (w *wiring) announce(position func() topics.Offsets) {
	w.positions = append(w.positions, position)
}

// keepFollowing also makes readiness wait for the view.
func (w *wiring) keepFollowing(f *topics.Follower) (caughtUp func(context.Context) error) {
	w.keepRunning("follow "+f.Topic.Name, f.Run)
	caughtUp = w.follows(f.Position, f.Topic)
	w.awaits = append(w.awaits, caughtUp)
	return caughtUp
}

func (w *wiring) followCatalog(context.Context) error {
	w.catalog = catalog.NewFollower(w.cluster)
	w.keepRunning("follow the catalog", w.catalog.Run)
	w.follows(w.catalog.Position, topics.Catalog.Spec)
	w.awaits = append(w.awaits, func(ctx context.Context) error {
		_, err := w.catalog.Current(ctx)
		return err
	})
	return nil
}

func (w *wiring) processors(context.Context) error {
	service := &processors.Service{
		Cluster: w.cluster, Catalog: w.catalog, Progress: w.board, Redis: w.redis, ClickHouse: w.warehouse,
		Schema: w.schema, Replicated: w.ClickHouseCluster != "", Metrics: w.metrics,
		ProfileLifetime: time.Duration(w.ProfileLifetime), Instance: w.instance,
	}
	service.Routes(w.adminRoutes)
	w.keepRunning("run the processors", service.Run)
	if slices.Contains(w.roles, roleServing) { // or its first ads would miss the profiles that are being restored
		w.awaits = append(w.awaits, w.board.AwaitProfiles)
	}
	return nil
}

func (w *wiring) ingest(context.Context) error {
	service, err := ingest.New(ingest.Dependencies{
		Cluster: w.cluster, Catalog: w.catalog, Progress: w.board, Identifier: w.visitors,
		Profiles: profiles.NewReader(w.cluster, w.redis), SignInKey: w.SignInKey, PublicURL: w.publicURL(), Metrics: w.metrics,
		SpoolAfter: w.SpoolAfter, SpoolDir: filepath.Join(w.data, spoolFolder, w.Prefix+"events"), SpoolLimit: int64(w.SpoolSize),
	})
	if err != nil {
		return err
	}
	w.onStop(service.Close)
	w.keepFollowing(service.Images)
	w.spool = func() topics.Offsets { return progress.SpoolPosition(service.Spooled()) }
	w.announce(w.spool)
	w.keepRunning("send on the spool", service.SendSpooled)
	w.needs = append(w.needs, need{roleIngest, "Kafka, and its spool is full or cannot be written", service.Ready})
	service.Routes(w.publicRoutes, w.adminRoutes)
	return nil
}

func (w *wiring) serving(context.Context) error {
	service, err := serving.New(serving.Dependencies{
		Cluster: w.cluster, Redis: w.redis, Progress: w.board, Identifier: w.visitors,
		PublicURL: w.publicURL(), RedisDeadline: w.RedisDeadline, Hold: w.Hold, Metrics: w.metrics,
	})
	if err != nil {
		return err
	}
	w.onStop(service.Close)
	w.flush = service.Flush
	for what, work := range service.Tasks() {
		w.keepRunning(what, work)
	}
	w.follows(service.Position, topics.Catalog.Spec, topics.Delivery.Spec)
	w.awaits = append(w.awaits, service.AwaitLoaded)
	service.Routes(w.publicRoutes, w.adminRoutes)
	return nil
}

func (w *wiring) queries(context.Context) error {
	var limits clickhouse.Settings
	if w.Analyst == "" { // an analyst's own user has limits of its own, which it may not set
		limits = clickhouse.Settings{"readonly": 1, "max_execution_time": 60, "max_memory_usage": 4_000_000_000}
	}
	analyst, _, err := w.openClickHouse("--clickhouse-analyst", cmp.Or(w.Analyst, w.ClickHouse), limits)
	if err != nil {
		return err
	}
	w.awaits = append(w.awaits, func(ctx context.Context) error {
		if err := w.schema.Migrate(ctx); err != nil {
			return cmp.Or(untrusted("--clickhouse", err), fmt.Errorf("%w; start it, or check --clickhouse", err))
		}
		return nil
	})
	service := &queries.Service{Engine: reports.Engine{ClickHouse: w.warehouse}, Analyst: analyst, Profiles: profiles.NewReader(w.cluster, w.redis)}
	service.Routes(w.adminRoutes)
	if slices.Contains(w.roles, roleIngest) && slices.Contains(w.roles, roleServing) { // the console calls them on its own node
		w.gate.Tokens = w.visitors.Tokens
		api := adminapi.Runtime{PublicURL: w.publicURL(), AdminURL: w.admin.URL, AdminToken: w.AdminToken}
		(&console.Console{Reports: service.Engine, Catalog: w.catalog, Gate: w.gate, API: api}).Routes(w.adminRouter)
	}
	forSites := w.visitors.ForSites(w.publicRoutes, func(origin string) bool { return w.catalog.Snapshot().HasOrigin(origin) })
	forSites(http.MethodGet, "/v1/me/export", func(c echo.Context) error { return service.ExportMine(c, w.visitors.Owner(c.Request()).Visitor) })
	return nil
}
