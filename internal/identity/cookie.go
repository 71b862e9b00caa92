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

	"github.com/adloom/adloom/internal/token"
	"github.com/adloom/adloom/topics/pb"
)

// CookieName is the name of the visitor's cookie.
const CookieName = "adloom_id"

// A cookie's value is a random secret, or this prefix and a token that names an account, or the opt-out.
const (
	accountPrefix = "a."
	optOut        = "opt-out"
)

const (
	secretBytes = 16
	idBytes     = 12
	// Browsers cap a cookie at 400 days. It carries its date, so that it is renewed monthly and not on every call.
	lifetimeDays = 400
	renewalDays  = 30
	daySeconds   = 86400
)

// Cookie is what a visitor's cookie says. The zero value is none.
type Cookie struct {
	Visitor  string
	SignedIn bool
	OptedOut bool

	secret [secretBytes]byte
	day    uint16 // on which it was set
}

// OptedOut is the cookie of a visitor who wants no other.
var OptedOut = Cookie{OptedOut: true}

// Anonymous returns the cookie of a new visitor.
func Anonymous() Cookie {
	var secret [secretBytes]byte
	rand.Read(secret[:])
	return fromSecret(secret, 0)
}

// SignedIn returns the cookie of an account.
func SignedIn(account string) Cookie { return Cookie{Visitor: account, SignedIn: true} }

func fromSecret(secret [secretBytes]byte, day uint16) Cookie {
	digest := sha256.Sum256(secret[:])
	var id [2 * idBytes]byte
	hex.Encode(id[:], digest[:idBytes])
	return Cookie{Visitor: string(id[:]), secret: secret, day: day}
}

func dayOf(at time.Time) uint16 { return uint16(at.Unix() / daySeconds) }

// Parse reads a cookie's value. One that is malformed, altered or too old is none.
func Parse(keys *token.Keys, value string, now time.Time) Cookie {
	if value == optOut {
		return OptedOut
	}
	if sealed, found := strings.CutPrefix(value, accountPrefix); found {
		facts, err := keys.Open(token.Account, sealed)
		if err != nil || now.Sub(time.UnixMilli(facts.TimeMs)) > lifetimeDays*daySeconds*time.Second {
			return Cookie{}
		}
		return Cookie{Visitor: facts.Visitor, SignedIn: true, day: dayOf(time.UnixMilli(facts.TimeMs))}
	}
	var plain [secretBytes + 2]byte
	if len(value) != base64.RawURLEncoding.EncodedLen(len(plain)) {
		return Cookie{}
	}
	if n, err := base64.RawURLEncoding.Decode(plain[:], []byte(value)); err != nil || n != len(plain) {
		return Cookie{}
	}
	return fromSecret([secretBytes]byte(plain[:]), binary.BigEndian.Uint16(plain[secretBytes:]))
}

// Value is the inverse of Parse.
func (c Cookie) Value(keys *token.Keys, now time.Time) string {
	switch {
	case c.OptedOut:
		return optOut
	case c.SignedIn:
		return string(keys.Append([]byte(accountPrefix), token.Account, &pb.Event{Visitor: c.Visitor, TimeMs: now.UnixMilli()}))
	case c.Visitor == "":
		return ""
	}
	return base64.RawURLEncoding.EncodeToString(binary.BigEndian.AppendUint16(c.secret[:], dayOf(now)))
}

// find scans the header itself, because http.Request.Cookie would parse every cookie of the site.
func find(keys *token.Keys, r *http.Request, now time.Time) (found Cookie) {
	for _, header := range r.Header["Cookie"] {
		for pair := range strings.SplitSeq(header, ";") {
			if value, named := strings.CutPrefix(strings.TrimSpace(pair), CookieName+"="); named && (found.Visitor == "" || value == optOut) {
				if found = Parse(keys, value, now); found.OptedOut {
					return found
				}
			}
		}
	}
	return found
}
