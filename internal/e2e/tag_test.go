package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"github.com/adloom/adloom/internal/harness"
	"github.com/adloom/adloom/internal/workload"
)

// publisher serves a page with the tag, from another origin than the stack's. head goes before the tag.
func publisher(t *testing.T, stack *harness.Stack, head string) string {
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if fmt.Fprint(w, "<!doctype html><link rel=icon href=data:,>"); r.URL.Path == "/landing" {
			return
		}
		fmt.Fprintf(w, `%s<script>onmessage = (event) => { window.escaped = event.data }</script>
<script async src="%s/adloom.js" data-kv-section="news"></script>
<div id=top data-adloom-zone=top></div><div id=rich data-adloom-zone=rich></div><div id=none data-adloom-zone=none style="height:50px"></div>
<div style="height:4000px"></div><div id=foot data-adloom-zone=foot data-kv-place=low></div><div style="height:400px"></div>`, head, stack.PublicURL)
	}))
	t.Cleanup(site.Close)
	stack.Apply(strings.ReplaceAll(`
sites: [{id: news, origins: [SITE]}]
zones: [{id: top}, {id: rich}, {id: none}, {id: foot}]
advertisers: [{id: acme}]
campaigns: [{id: spring, advertiser: acme}]
line_items:
  - {id: top, campaign: spring, zones: [top], targeting: {kv.section: {include: [news]}, kv.place: {exclude: [low]}}, ads: [{id: top, title: "<b>Dry</b> feet"}]}
  - {id: foot, campaign: spring, zones: [foot], targeting: {kv.place: {include: [low]}}, ads: [{id: foot, title: Tents, url: "SITE/landing?from=${AD}#here"}]}
  - id: rich
    campaign: spring
    zones: [rich]
    ads:
      - id: rich
        size: 300x100
        html: <script>let reach = origin; try { reach += parent.document.title + " and the page" } catch {} parent.postMessage(reach, "*")</script>`, "SITE", site.URL))
	return site.URL
}

func awaitRows(t *testing.T, stack *harness.Stack, query string, want ...string) {
	t.Helper()
	harness.Eventually(t, query, func() bool { return len(stack.SQL(query)) >= len(want) })
	stack.Sync()
	require.Equal(t, want, stack.SQL(query))
}

func TestTagInABrowser(t *testing.T) {
	t.Parallel()
	stack, browser := harness.Up(t), harness.NewBrowser(t)
	site := publisher(t, stack, `<script>(window.adloom ||= []).push(["segment", "hiking", 600])</script>`)
	packed := stack.Visitor().Get("/adloom.js", "Accept-Encoding", "gzip")
	require.Equal(t, "gzip", packed.Header.Get("Content-Encoding"))
	require.LessOrEqual(t, len(packed.Body), 4000)

	browser.Open(site + "/story?email=ann")
	awaitRows(t, stack, "SELECT ad FROM views ORDER BY ad", "rich", "top")
	require.Equal(t, []string{"rich", "top"}, stack.SQL("SELECT ad FROM impressions ORDER BY ad"))
	require.Equal(t, []any{"<b>Dry</b> feet ", "null", 0.0, 1.0}, browser.Eval(`[document.querySelector("#top").textContent, escaped, none.offsetHeight,
		performance.getEntriesByType("resource").filter((entry) => entry.name.includes("/v1/ads")).length]`))

	browser.Eval(`history.pushState(0, "", "/next"), history.replaceState(0, "", "/next?tab=2"), foot.scrollIntoView()`)
	awaitRows(t, stack, "SELECT ad FROM views ORDER BY ad", "foot", "rich", "top")
	browser.Eval(`adloom.push(["conversion", {name: "signup"}])`)
	awaitRows(t, stack, "SELECT ad, attribution FROM conversions", "foot\tview")
	browser.Click("#foot a")
	browser.Await(`location.href == "` + site + `/landing?from=foot#here"`)
	stack.Sync()
	require.Equal(t, "ad,impressions,clicks\nfoot,1,1\nrich,1,0\ntop,1,0\n", selectColumns(stack.CLI("report", "ctr", "--format", "csv"), "ad", "impressions", "clicks"))
	require.Equal(t, []string{site + "/story\t" + site + "/next\t2\t3"}, stack.SQL("SELECT entry_page, exit_page, pageviews, impressions FROM sessions"))
	require.Equal(t, []string{"1\t0"}, stack.SQL("SELECT count(), (SELECT count() FROM invalid) FROM memberships"))
	require.Len(t, browser.Cookies(), 1)
}

func TestTagWithoutPermission(t *testing.T) {
	t.Parallel()
	stack, browser := harness.Up(t), harness.NewBrowser(t)
	withCMP := func(purposes ...int) string {
		return `<script>window.__tcfapi = (command, version, listener) =>
			setTimeout(listener, 50, {gdprApplies: true, eventStatus: "tcloaded", tcString: "` + workload.TCF(purposes...) + `"}, true)</script>`
	}
	for i, c := range []struct {
		head    string
		headers object
		cookies int
	}{{"", object{"Sec-GPC": "1"}, 0}, {withCMP(3, 4, 7), object{}, 0}, {"<script>window.__tcfapi = () => {}</script>", object{}, 0}, {withCMP(1, 3, 4, 7), object{}, 1}} {
		browser.SendHeaders(c.headers)
		browser.Open(publisher(t, stack, c.head))
		harness.Eventually(t, fmt.Sprint("the page and its ad are counted: ", c), func() bool {
			return len(stack.SQL("SELECT 1 FROM impressions WHERE ad = 'top'")) == i+1 && len(stack.SQL("SELECT 1 FROM pageviews")) == i+1
		})
		require.Len(t, browser.Cookies(), c.cookies, c)
		require.Len(t, stack.SQL("SELECT 1 FROM pageviews WHERE visitor != ''"), c.cookies)
	}
}

func visitTheDemoSite(t *testing.T, stack *harness.Stack) {
	browser := harness.NewBrowser(t)
	for _, path := range []string{"/sports/the-cup-final", "/sports/ten-laps-to-go", "/"} {
		browser.Open(stack.DemoURL + path)
		stack.Sync()
	}
	browser.Await(`document.querySelector(".adloom-ad")`)
	text := browser.Eval("document.body.innerText")
	require.Regexp(t, `(?s)season pass.*A week on the ridge.*2, of 2 pages.*sports-fan`, text)
	require.NotContains(t, text, "The cup final")
	click := func(selector string) { // once the ads above it have stopped moving the page
		browser.Await(`document.querySelectorAll("[data-adloom-state=filled], [data-adloom-state=empty]").length >= 2`)
		browser.Click(selector)
	}
	click(".notice button")
	browser.Await(`document.querySelectorAll(".notice").length == 1`)
	browser.Do(chromedp.Reload())
	require.Equal(t, 1.0, browser.Eval(`document.querySelectorAll(".notice").length`))
	click("#profile button")
	browser.Await(`document.querySelector("#profile").innerText.includes("0, of 0 pages")`)
}
