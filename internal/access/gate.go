// Package access guards the admin listener: the admin token, API keys with their scopes, and the console's sign-in.
package access

import (
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/labstack/echo/v4"

	"github.com/adloom/adloom/internal/token"
	"github.com/adloom/adloom/internal/web"
	"github.com/adloom/adloom/topics"
	"github.com/adloom/adloom/topics/pb"
)

const scopeAdmin, scopeEvents, scopeReports, scopeAdvertiser, scopeMetrics = "admin", "events", "reports", "advertiser", "metrics"

// Scopes lists what a key can be for.
var Scopes = []string{scopeAdmin, scopeEvents, scopeReports, scopeAdvertiser, scopeMetrics}

// The routes of each scope but admin, which has them all.
var routesOf = map[string][]string{
	scopeEvents:     {"/v1/events", "/v1/sync"},
	scopeReports:    {"/v1/reports/:name", "/v1/delivery", "/v1/delivery/:id"},
	scopeAdvertiser: {"/v1/reports/:name"},
	scopeMetrics:    {"/metrics", "/v1/lag"},
}

// Gate knows the keys. Its Follower must run.
type Gate struct {
	topics.Follower
	// Tokens seals the console's sessions. Without it there are none.
	Tokens *token.Keys

	adminID  string
	keys     sync.Map // by id, which is the secret's digest
	attempts attempts
	links    sync.Map
}

// NewGate returns a gate that so far knows only the admin token.
func NewGate(adminToken string) *Gate {
	g := &Gate{adminID: digest(adminToken)}
	g.Topic, g.Each = topics.Keys.Spec, g.note
	return g
}

// Secrets are long and random, so a plain hash keeps them safe, and looking one up by it leaks nothing in time.
func digest(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:16])
}

var adminKey = &pb.ApiKey{Scope: scopeAdmin}

func (g *Gate) key(id string) *pb.ApiKey {
	if id == g.adminID {
		return adminKey
	}
	stored, _ := g.keys.Load(id)
	key, _ := stored.(*pb.ApiKey)
	return key
}

// Advertiser is the one whose reports the call is limited to, or empty.
func Advertiser(c echo.Context) string {
	advertiser, _ := c.Get(scopeAdvertiser).(string)
	return advertiser
}

// Guard admits a bearer whose scope has the route, or a browser that has signed in.
func (g *Gate) Guard(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		scheme, secret, _ := strings.Cut(web.Header(c.Request(), "Authorization"), " ")
		switch key := g.key(digest(secret)); {
		case scheme == "" && g.SignedIn(c):
			if err := checkForgery(c); err != nil {
				return err
			}
		case key == nil || !strings.EqualFold(scheme, "Bearer"):
			c.Response().Header().Set("WWW-Authenticate", "Bearer")
			return web.Refuse(http.StatusUnauthorized, "Authorization", "must be Bearer and the admin token or an API key")
		case key.Scope != scopeAdmin && !slices.Contains(routesOf[key.Scope], c.Path()):
			return web.Refuse(http.StatusForbidden, "Authorization", "has the scope %s, which does not allow this call", key.Scope)
		default:
			c.Set(scopeAdvertiser, key.Advertiser)
		}
		return next(c)
	}
}
