package harness

import (
	"context"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"

	"github.com/adloom/adloom/internal/identity"
	"github.com/adloom/adloom/serving/client"
)

// Chrome is the User-Agent of a desktop browser.
const Chrome = "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0 Safari/537.36"

var plainClient = &http.Client{
	Transport:     &http.Transport{MaxIdleConnsPerHost: 128},
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// Answer is an HTTP response.
type Answer struct {
	t      testing.TB
	Status int
	Header http.Header
	Body   string
}

func try(client *http.Client, method, address string, body any, headers []string) (*Answer, error) {
	text, isText := body.(string)
	if !isText && body != nil {
		encoded, err := json.Marshal(body)
		if err != nil {
			return nil, err
		}
		text = string(encoded)
	}
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, address, strings.NewReader(text))
	if err != nil {
		return nil, err
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	return &Answer{Status: response.StatusCode, Header: response.Header, Body: string(answer)}, err
}

func call(t testing.TB, client *http.Client, method, address string, body any, headers []string) *Answer {
	t.Helper()
	answer, err := try(client, method, address, body, headers)
	require.NoError(t, err)
	answer.t = t
	return answer
}

// Is requires a status.
func (a *Answer) Is(status int) *Answer {
	a.t.Helper()
	require.Equal(a.t, status, a.Status, a.Body)
	return a
}

// Into decodes a successful answer.
func (a *Answer) Into(value any) {
	a.t.Helper()
	require.NoError(a.t, json.Unmarshal([]byte(a.Is(http.StatusOK).Body), value), a.Body)
}

// Refuses requires a problem document with a status, whose faults name the field.
func (a *Answer) Refuses(status int, field string) {
	a.t.Helper()
	require.Equal(a.t, "application/problem+json", a.Is(status).Header.Get("Content-Type"))
	require.Contains(a.t, a.Body, `"field":"`+field+`"`)
}

// Visitor is a browser with its own cookies. It does not follow redirects.
type Visitor struct {
	t       testing.TB
	client  *http.Client
	base    string
	headers []string
}

// Visitor returns a new visitor, who sends the headers (names and values) with each call.
func (s *Stack) Visitor(headers ...string) *Visitor {
	client := *plainClient
	client.Jar, _ = cookiejar.New(nil)
	return &Visitor{s.T, &client, s.PublicURL, append([]string{"User-Agent", Chrome}, headers...)}
}

// At is the same visitor at another node.
func (v *Visitor) At(node *Stack) *Visitor { return &Visitor{v.t, v.client, node.PublicURL, v.headers} }

func (v *Visitor) absolute(address string) string {
	if strings.HasPrefix(address, "/") {
		return v.base + address
	}
	return address
}

// Do calls a path of the public listener, or a URL.
func (v *Visitor) Do(method, address string, body any, headers ...string) *Answer {
	v.t.Helper()
	answer := v.Try(method, address, body, headers...)
	require.NotZero(v.t, answer.Status, answer.Body)
	return answer
}

// Get is Do for a GET.
func (v *Visitor) Get(address string, headers ...string) *Answer {
	v.t.Helper()
	return v.Do(http.MethodGet, address, nil, headers...)
}

// Try is Do for a server that may be down. The answer's status is then zero.
func (v *Visitor) Try(method, address string, body any, headers ...string) *Answer {
	answer, err := try(v.client, method, v.absolute(address), body, append(v.headers[:len(v.headers):len(v.headers)], headers...))
	if err != nil {
		answer = &Answer{Body: err.Error()}
	}
	answer.t = v.t
	return answer
}

// Acknowledged reports whether a GET was answered with 200, for a server that may be down.
func (v *Visitor) Acknowledged(address string) bool {
	return v.Try(http.MethodGet, address, nil).Status == http.StatusOK
}

// Cookie is the value of the visitor's cookie, or empty.
func (v *Visitor) Cookie() string {
	base, _ := url.Parse(v.base)
	for _, cookie := range v.client.Jar.Cookies(base) {
		return cookie.Value
	}
	return ""
}

// ID is the visitor's id in topics and tables. They must have a cookie.
func (v *Visitor) ID() string {
	id := identity.Parse(Keys, v.Cookie(), time.Now()).Visitor
	require.NotEmpty(v.t, id, "the visitor has no cookie")
	return id
}

// Me is what /v1/me says. query may be empty.
func (v *Visitor) Me(query string) (me client.Profile) {
	v.t.Helper()
	v.Get("/v1/me?" + query).Into(&me)
	return me
}

// Ad is a served ad. It is zero if there was none.
type Ad struct {
	Decision      string `json:"decision"`
	LineItem      string `json:"line_item"`
	Ad            string `json:"ad"`
	Creative      Object `json:"creative"`
	ImpressionURL string `json:"impression_url"`
	ViewURL       string `json:"view_url"`
	ClickURL      string `json:"click_url"`
}

// Ad asks for an ad. query is the zone and any further parameters.
func (v *Visitor) Ad(query string, headers ...string) (ad Ad) {
	v.t.Helper()
	if answer := v.Get("/v1/ad?zone="+query, headers...); answer.Status != http.StatusNoContent {
		answer.Into(&ad)
	}
	return ad
}

// See asks for an ad and, if there is one, shows it.
func (v *Visitor) See(query string) Ad {
	v.t.Helper()
	ad := v.Ad(query)
	if ad.Ad != "" {
		v.Get(ad.ImpressionURL).Is(http.StatusOK)
	}
	return ad
}

// Join joins segments, and returns once that shows. query is the codes and any further parameters.
func (v *Visitor) Join(query string) *Visitor {
	v.t.Helper()
	v.Do(http.MethodPost, "/v1/me/segments?segment="+query, nil).Is(http.StatusOK)
	return v
}

// Segments lists the codes that /v1/me/segments gives.
func (v *Visitor) Segments() (codes []string) {
	v.t.Helper()
	var answer struct {
		Segments []Object `json:"segments"`
	}
	v.Get("/v1/me/segments").Into(&answer)
	for _, membership := range answer.Segments {
		codes = append(codes, membership["segment"].(string))
	}
	return codes
}
