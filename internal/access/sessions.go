package access

import (
	"crypto/rand"
	"crypto/subtle"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/adloom/adloom/internal/token"
	"github.com/adloom/adloom/internal/web"
	"github.com/adloom/adloom/topics/pb"
)

const (
	sessionCookie   = "adloom_console"
	sessionLifetime = 12 * time.Hour
	linkLifetime    = 24 * time.Hour
	maxFailures     = 10 // from one address in a minute
	maxFormBytes    = 16 << 20
)

// attempts counts each address's failures in the present minute.
type attempts struct {
	sync.Mutex
	minute   int64
	failures map[string]int
}

// try counts an attempt as a failure unless it succeeds, and refuses to make one past the limit.
func (a *attempts) try(r *http.Request, succeeds func() bool) error {
	address, _, _ := net.SplitHostPort(r.RemoteAddr)
	a.Lock()
	defer a.Unlock()
	if minute := time.Now().Unix() / 60; minute != a.minute {
		a.minute, a.failures = minute, map[string]int{}
	}
	if a.failures[address] >= maxFailures {
		return web.Fail(http.StatusTooManyRequests, "Too many attempts. Wait a minute.")
	}
	if !succeeds() {
		a.failures[address]++
		return web.Fail(http.StatusUnauthorized, "That is not the admin token, an admin key, or a link that is still unused.")
	}
	return nil
}

// NewLink returns a code that signs in once, on this node.
func (g *Gate) NewLink() string {
	code := rand.Text()
	g.links.Store(digest(code), time.Now().Add(linkLifetime))
	return code
}

// SignIn starts a session for the admin token, an admin key or a link's code. It ends when its key is revoked.
func (g *Gate) SignIn(c echo.Context, secret string) error {
	if err := new(http.CrossOriginProtection).Check(c.Request()); err != nil {
		return web.Fail(http.StatusForbidden, "The form came from another site.")
	}
	id := digest(secret)
	err := g.attempts.try(c.Request(), func() bool {
		if ends, isLink := g.links.LoadAndDelete(id); isLink && time.Now().Before(ends.(time.Time)) {
			id = g.adminID
		}
		return g.key(id).GetScope() == scopeAdmin
	})
	if err == nil {
		sealed := g.Tokens.Append(nil, token.Console, &pb.Event{Id: id, TimeMs: time.Now().UnixMilli()})
		setSession(c, string(sealed), int(sessionLifetime.Seconds()))
	}
	return err
}

// SignOut removes the session's cookie.
func SignOut(c echo.Context) { setSession(c, "", -1) }

func setSession(c echo.Context, value string, maxAge int) {
	c.SetCookie(&http.Cookie{
		Name: sessionCookie, Value: value, Path: "/", MaxAge: maxAge, HttpOnly: true, Secure: c.Scheme() == "https", SameSite: http.SameSiteLaxMode,
	})
}

func sessionOf(c echo.Context) string {
	if cookie, err := c.Cookie(sessionCookie); err == nil {
		return cookie.Value
	}
	return ""
}

// SignedIn reports whether the request has a live session.
func (g *Gate) SignedIn(c echo.Context) bool {
	if g.Tokens == nil {
		return false
	}
	session, err := g.Tokens.Open(token.Console, sessionOf(c))
	return err == nil && time.Since(time.UnixMilli(session.TimeMs)) < sessionLifetime && g.key(session.Id).GetScope() == scopeAdmin
}

// FormToken is what a session's forms must send as the field "csrf".
func FormToken(c echo.Context) string { return digest("form " + sessionOf(c)) }

func checkForgery(c echo.Context) error {
	r := c.Request()
	if r.Method == http.MethodGet || r.Method == http.MethodHead {
		return nil
	}
	r.Body = http.MaxBytesReader(c.Response(), r.Body, maxFormBytes)
	if new(http.CrossOriginProtection).Check(r) != nil || subtle.ConstantTimeCompare([]byte(r.PostFormValue("csrf")), []byte(FormToken(c))) != 1 {
		return web.Refuse(http.StatusForbidden, "csrf", "must come from one of the console's own forms, of at most %d MB", maxFormBytes>>20)
	}
	return nil
}
