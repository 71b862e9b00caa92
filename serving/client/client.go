// Package client lets a Go site record page views and read its visitors' profiles. It needs only the standard library.
//
//	adloom := &client.Client{URL: "https://ads.news.example"}
//	http.Handle("/", adloom.Middleware(pages))
package client

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"time"
)

const cookieName = "adloom_id"

// Client calls Adloom's public listener on behalf of the browser whose request it is given.
type Client struct {
	// URL is the public listener.
	URL string
	// Timeout bounds each call. Default: 250 ms.
	Timeout time.Duration
	// HTTP is the client to call with. Default: http.DefaultClient.
	HTTP *http.Client
	// Consent, if set, gives a request's gdpr, gdpr_consent, gpp and gpp_sid parameters.
	Consent func(*http.Request) url.Values
}

type profileKey struct{}

// ProfileOf is the visitor as they were before this page view. It is empty if Adloom did not answer.
func ProfileOf(r *http.Request) *Profile {
	profile, _ := r.Context().Value(profileKey{}).(*Profile)
	return cmp.Or(profile, new(Profile))
}

// Middleware records a page view for each GET of a document, and gives the handler the profile. A failure never stops the page.
func (c *Client) Middleware(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		profile, page := new(Profile), url.Values{"url": {pageURL(r)}, "referrer": {r.Referer()}}
		_, err := c.call(r, http.MethodGet, "/v1/me", page, profile)
		if err == nil && r.Method == http.MethodGet && cmp.Or(r.Header.Get("Sec-Fetch-Dest"), "document") == "document" {
			var cookies []string
			cookies, err = c.call(r, http.MethodPost, "/v1/pageview.gif", page, nil)
			for _, cookie := range cookies {
				w.Header().Add("Set-Cookie", cookie)
			}
		}
		if err != nil && !errors.Is(err, context.Canceled) {
			slog.Warn("Adloom did not answer", "error", err)
		}
		next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), profileKey{}, profile)))
	})
}

// Fresh lists up to limit items of a content list that the visitor has not viewed, this page apart.
func (c *Client) Fresh(r *http.Request, list string, limit int) ([]Item, error) {
	var answer struct{ Items []Item }
	_, err := c.call(r, http.MethodGet, "/v1/me/fresh", url.Values{"list": {list}, "limit": {strconv.Itoa(limit)}, "url": {pageURL(r)}}, &answer)
	return answer.Items, err
}

// Notifications lists those that the visitor has not read.
func (c *Client) Notifications(r *http.Request) ([]Notification, error) {
	var answer struct{ Notifications []Notification }
	_, err := c.call(r, http.MethodGet, "/v1/me/notifications", nil, &answer)
	return answer.Notifications, err
}

// MarkRead marks a notification as read.
func (c *Client) MarkRead(r *http.Request, id string) error {
	_, err := c.call(r, http.MethodPost, "/v1/me/notifications/"+url.PathEscape(id)+"/read", nil, nil)
	return err
}

func pageURL(r *http.Request) string {
	scheme := "http"
	if r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https" {
		scheme = "https"
	}
	return scheme + "://" + r.Host + r.URL.RequestURI()
}

// call passes on, of the browser's cookies, only Adloom's.
func (c *Client) call(browser *http.Request, method, path string, query url.Values, into any) (setCookies []string, err error) {
	ctx, cancel := context.WithTimeout(browser.Context(), cmp.Or(c.Timeout, 250*time.Millisecond))
	defer cancel()
	address := c.URL + path + "?" + query.Encode()
	if c.Consent != nil {
		address += "&" + c.Consent(browser).Encode()
	}
	request, err := http.NewRequestWithContext(ctx, method, address, nil)
	if err != nil {
		return nil, err
	}
	for _, name := range []string{"User-Agent", "Sec-Gpc", "Sec-Purpose", "Purpose", "X-Purpose", "X-Moz", "X-Forwarded-For", "X-Forwarded-Proto"} {
		request.Header[name] = browser.Header[name]
	}
	if peer, _, err := net.SplitHostPort(browser.RemoteAddr); err == nil {
		request.Header["X-Forwarded-For"] = append(append([]string(nil), browser.Header["X-Forwarded-For"]...), peer)
	}
	for _, cookie := range browser.CookiesNamed(cookieName) {
		request.AddCookie(cookie)
	}
	response, err := cmp.Or(c.HTTP, http.DefaultClient).Do(request)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, errors.Unwrap(err)) // without the query, which names the page
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s: %s", path, response.Status, body)
	}
	if err == nil && into != nil {
		err = json.Unmarshal(body, into)
	}
	return response.Header["Set-Cookie"], err
}
