package ingest

import (
	"cmp"
	"errors"
	"net/http"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/labstack/echo/v4"

	"github.com/adloom/adloom/internal/consent"
	"github.com/adloom/adloom/internal/identity"
	"github.com/adloom/adloom/internal/web"
	"github.com/adloom/adloom/topics/event"
	"github.com/adloom/adloom/topics/pb"
)

const longestSignInToken = time.Hour

// link merges an anonymous cookie's profile into an account's. One account's is never merged into another's.
func (s *Service) link(c echo.Context, from identity.Cookie, account string) error {
	if err := event.CheckID(account); err != nil {
		return web.Refuse(http.StatusBadRequest, "account", "%v", err)
	}
	if from.Visitor == "" || from.SignedIn {
		return nil
	}
	return s.apply(c, &pb.Event{Type: event.SignIn, Visitor: from.Visitor, Account: account})
}

func (s *Service) signInForVisitor(c echo.Context) error {
	var body struct {
		Account string `json:"account"`
		Cookie  string `json:"cookie"`
	}
	if err := web.Bind(c, &body); err != nil {
		return err
	}
	from := identity.Parse(s.Tokens, body.Cookie, time.Now())
	if from.OptedOut {
		return web.Refuse(http.StatusConflict, "cookie", "says that the visitor has opted out")
	}
	if err := s.link(c, from, body.Account); err != nil {
		return err
	}
	return web.JSON(c, http.StatusOK, map[string]string{"visitor": body.Account, "set_cookie": s.Header(c.Request(), identity.SignedIn(body.Account))})
}

func (s *Service) accountOf(signed string) (string, error) {
	if s.SignInKey == "" {
		return "", errors.New("this server has no --sign-in-key")
	}
	var claims jwt.RegisteredClaims
	_, err := jwt.ParseWithClaims(signed, &claims, func(*jwt.Token) (any, error) { return []byte(s.SignInKey), nil },
		jwt.WithValidMethods([]string{"HS256"}), jwt.WithExpirationRequired())
	if err == nil && time.Until(claims.ExpiresAt.Time) > longestSignInToken+time.Minute {
		err = errors.New("it must expire within an hour")
	}
	return claims.Subject, err
}

func (s *Service) signInWithToken(c echo.Context) error {
	var body struct {
		Token string `json:"token"`
	}
	if err := web.Bind(c, &body); err != nil {
		return err
	}
	account, err := s.accountOf(body.Token)
	if err != nil {
		return web.Refuse(http.StatusForbidden, "token", "is refused: %v", err)
	}
	caller := s.Read(c.Request(), time.Now())
	if !caller.Allow(consent.BuildProfile) {
		c.Response().Header().Set("Adloom-Invalid", cmp.Or(notAPerson(c.Request(), caller.Invalid, event.SignIn), event.NoConsent))
		return web.JSON(c, http.StatusOK, map[string]any{"visitor": nil})
	}
	if err := s.link(c, caller.Cookie, account); err != nil {
		return err
	}
	s.Set(c.Response(), c.Request(), identity.SignedIn(account))
	return web.JSON(c, http.StatusOK, map[string]string{"visitor": account})
}

// signOut removes the cookie, so that the next call is a new visitor's.
func (s *Service) signOut(c echo.Context) error {
	if !s.Owner(c.Request()).OptedOut {
		s.Set(c.Response(), c.Request(), identity.Cookie{})
	}
	return web.JSON(c, http.StatusOK, map[string]any{"visitor": nil})
}
