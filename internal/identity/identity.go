// Package identity says who is behind a browser's request, and what they allow.
// An anonymous visitor's id is a hash of their cookie, whose secret never leaves the request.
package identity

import (
	"net/http"
	"time"

	"github.com/adloom/adloom/internal/consent"
	"github.com/adloom/adloom/internal/requestinfo"
	"github.com/adloom/adloom/internal/token"
	"github.com/adloom/adloom/topics/event"
)

// Identifier reads and sets cookies.
type Identifier struct {
	Tokens   *token.Keys
	Requests *requestinfo.Resolver
	// CookieDomain, if set, shares the cookie with that domain's other hosts.
	CookieDomain string
	// Vendor is the operator's id in TCF's vendor list, or zero.
	Vendor uint16
}

// Caller is the sender of a request.
type Caller struct {
	requestinfo.Client
	consent.Permissions
	// Cookie is zero without permission for one. A crawler has no permissions.
	Cookie
	// Returning says that the cookie came with the request.
	Returning bool
}

// Owner is the request's cookie, whatever its signals say: for calls in which visitors use their rights.
func (i *Identifier) Owner(r *http.Request) Cookie { return find(i.Tokens, r, time.Now()) }

// Read sets no cookie.
func (i *Identifier) Read(r *http.Request, now time.Time) Caller {
	caller := Caller{Client: i.Requests.Describe(r)}
	cookie := find(i.Tokens, r, now)
	if !cookie.OptedOut && (caller.Invalid == "" || caller.Invalid == event.Tool) {
		caller.Permissions = consent.Of(r).Permissions(i.Vendor)
	}
	if caller.Allow(consent.Cookie) || cookie.OptedOut {
		caller.Cookie, caller.Returning = cookie, cookie.Visitor != ""
	}
	return caller
}

// Ensure is Read, but gives a cookie to a visitor who may have one, and renews it when it is due.
func (i *Identifier) Ensure(w http.ResponseWriter, r *http.Request, now time.Time) Caller {
	caller := i.Read(r, now)
	if caller.Allow(consent.Cookie) && !caller.Returning {
		caller.Cookie = Anonymous()
	}
	if caller.OptedOut || caller.Visitor != "" && dayOf(now)-caller.day >= renewalDays {
		i.Set(w, r, caller.Cookie)
	}
	return caller
}

// Set sets the cookie, or removes it if it is zero.
func (i *Identifier) Set(w http.ResponseWriter, r *http.Request, cookie Cookie) {
	w.Header().Add("Set-Cookie", i.Header(r, cookie))
}

// Header is the value of the Set-Cookie header that Set sends.
func (i *Identifier) Header(r *http.Request, cookie Cookie) string {
	set := http.Cookie{
		Name: CookieName, Value: cookie.Value(i.Tokens, time.Now()), Domain: i.CookieDomain, Path: "/",
		MaxAge: lifetimeDays * daySeconds, HttpOnly: true, SameSite: http.SameSiteLaxMode,
	}
	if i.Requests.HTTPS(r) {
		set.Secure, set.SameSite = true, http.SameSiteNoneMode
	}
	if set.Value == "" {
		set.MaxAge = -1
	}
	return set.String()
}
