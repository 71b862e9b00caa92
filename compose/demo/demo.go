// Package demo fills a stack with a sample catalog and simulated visitors, through the calls that real ones make.
package demo

import (
	"bytes"
	"context"
	_ "embed"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/adloom/adloom/internal/adminapi"
	"github.com/adloom/adloom/internal/retry"
)

//go:embed catalog.yaml
var catalog []byte

const (
	visitors     = 100
	betweenPages = time.Second
	viewed       = 0.7 // of impressions
)

// interest is a section of the site, the segment that its readers join, and the ads that they like.
type interest struct {
	section, segment string
	likes            []string
}

var interests = []interest{
	{"outdoors", "hiking", []string{"boots", "tents"}},
	{"food", "cooking", []string{"pans", "recipe-box"}},
	{"sports", "football", nil},
}

var userAgents = []string{
	"Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0 Safari/537.36",
	"Mozilla/5.0 (iPhone; CPU iPhone OS 18_6 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) Version/18.6 Mobile/15E148 Safari/604.1",
	"Mozilla/5.0 (Linux; Android 10; K) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0 Mobile Safari/537.36",
	"Mozilla/5.0 (Macintosh; Intel Mac OS X 10.15; rv:143.0) Gecko/20100101 Firefox/143.0",
}

// Load applies the sample catalog and its history. A stack that has one keeps what was edited, and only its links follow the site.
func Load(ctx context.Context, stack adminapi.Runtime) error {
	document, oldURL := catalog, "https://news.example"
	var site struct {
		Origins []string `json:"origins"`
	}
	if stack.Decode(ctx, http.MethodGet, "/v1/catalog/sites/news", nil, &site) == nil && len(site.Origins) > 0 {
		current, err := stack.Call(ctx, http.MethodGet, "/v1/catalog", nil)
		if err != nil {
			return err
		}
		document, oldURL = current, site.Origins[0]
	}
	if _, err := stack.Call(ctx, http.MethodPut, "/v1/catalog", bytes.ReplaceAll(document, []byte(oldURL), []byte(stack.DemoURL))); err != nil {
		return err
	}
	if site.Origins == nil {
		if err := sendHistory(ctx, stack); err != nil {
			return err
		}
	}
	_, err := stack.Call(ctx, http.MethodPost, "/v1/sync", nil)
	return err
}

// Visit sends visitors until the context ends.
func Visit(ctx context.Context, stack adminapi.Runtime) {
	crowd := make([]*visitor, visitors)
	for i := range crowd {
		jar, _ := cookiejar.New(nil)
		crowd[i] = &visitor{
			interest: interests[i%len(interests)], userAgent: userAgents[rand.IntN(len(userAgents))], publicURL: stack.PublicURL, siteURL: stack.DemoURL,
			browser: &http.Client{Jar: jar, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }},
		}
	}
	_ = retry.Until(ctx, "simulate visitors", func(ctx context.Context) error {
		// Some come back far more often than others.
		return retry.Every(ctx, betweenPages, func(ctx context.Context) error { return crowd[rand.IntN(1+rand.IntN(visitors))].readPage(ctx) })
	})
}

type visitor struct {
	interest
	userAgent, publicURL, siteURL string
	browser                       *http.Client
}

func (v *visitor) readPage(ctx context.Context) error {
	reading := v.interest
	if rand.Float64() < 0.1 {
		reading = interests[rand.IntN(len(interests))]
	}
	page := fmt.Sprintf("%s/%s/story-%d", v.siteURL, reading.section, rand.IntN(30))
	for _, path := range []string{"/v1/pageview.gif?url=" + url.QueryEscape(page), "/v1/pixel.gif?expires=86400&segment=" + reading.segment} {
		if _, err := v.get(ctx, v.publicURL+path); err != nil {
			return err
		}
	}
	for _, zone := range []string{"top", "sidebar"} {
		if err := v.seeAd(ctx, "/v1/ad?zone="+zone+"&kv.section="+reading.section); err != nil {
			return err
		}
	}
	return nil
}

func (v *visitor) seeAd(ctx context.Context, path string) error {
	answer, err := v.get(ctx, v.publicURL+path)
	var ad struct {
		LineItem   string `json:"line_item"`
		Impression string `json:"impression_url"`
		View       string `json:"view_url"`
		Click      string `json:"click_url"`
	}
	if err != nil || json.Unmarshal(answer, &ad) != nil || ad.Impression == "" {
		return err
	}
	for _, step := range []struct {
		url    string
		chance float64
	}{{ad.Impression, 1}, {ad.View, viewed}, {ad.Click, v.clickRate(ad.LineItem) / viewed}} {
		if rand.Float64() >= step.chance {
			break
		}
		if _, err := v.get(ctx, step.url); err != nil {
			return err
		}
	}
	return nil
}

func (i interest) clickRate(lineItem string) float64 {
	for _, liked := range i.likes {
		if liked == lineItem {
			return 0.06
		}
	}
	return 0.015
}

func (v *visitor) get(ctx context.Context, address string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("User-Agent", v.userAgent)
	response, err := v.browser.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	return io.ReadAll(response.Body)
}
