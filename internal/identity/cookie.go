// Package identity tells visitors apart by a cookie, whose secret never leaves the request.
package identity

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"net/http"
	"strings"
	"time"
)

// CookieName is the name of the visitor's cookie.
const CookieName = "adloom_id"

const (
	secretBytes = 16
	idBytes     = 12
	// Browsers cap a cookie at 400 days. It carries its date, so that it is renewed monthly and not on every call.
	lifetimeDays = 400
	renewalDays  = 30
	daySeconds   = 86400
)

type cookie [secretBytes + 2]byte

func (c *cookie) visitor() string {
	digest := sha256.Sum256(c[:secretBytes])
	var id [2 * idBytes]byte
	hex.Encode(id[:], digest[:idBytes])
	return string(id[:])
}

// read scans the header itself, because http.Request.Cookie would parse every cookie of the site.
func read(r *http.Request) (found cookie, ok bool) {
	for _, header := range r.Header["Cookie"] {
		for pair := range strings.SplitSeq(header, ";") {
			value, named := strings.CutPrefix(strings.TrimSpace(pair), CookieName+"=")
			if !named || len(value) != base64.RawURLEncoding.EncodedLen(len(found)) {
				continue
			}
			if n, err := base64.RawURLEncoding.Decode(found[:], []byte(value)); err == nil && n == len(found) {
				return found, true
			}
		}
	}
	return found, false
}

// Visitor returns the id of a request's visitor, and false if it has no valid cookie.
func Visitor(r *http.Request) (string, bool) {
	found, ok := read(r)
	if !ok {
		return "", false
	}
	return found.visitor(), true
}

// Ensure is Visitor, but gives a cookie to a visitor who has none. known is false for such a one.
func Ensure(w http.ResponseWriter, r *http.Request, https bool, now time.Time) (visitor string, known bool) {
	found, known := read(r)
	today := uint16(now.Unix() / daySeconds)
	if known && today-binary.BigEndian.Uint16(found[secretBytes:]) < renewalDays {
		return found.visitor(), true
	}
	if !known {
		rand.Read(found[:secretBytes])
	}
	binary.BigEndian.PutUint16(found[secretBytes:], today)
	set(w, base64.RawURLEncoding.EncodeToString(found[:]), lifetimeDays*daySeconds, https)
	return found.visitor(), known
}

func set(w http.ResponseWriter, value string, maxAge int, https bool) {
	sameSite := http.SameSiteLaxMode
	if https {
		sameSite = http.SameSiteNoneMode
	}
	http.SetCookie(w, &http.Cookie{
		Name: CookieName, Value: value, Path: "/", MaxAge: maxAge, HttpOnly: true, Secure: https, SameSite: sameSite,
	})
}
