package e2e

import (
	"bytes"
	"flag"
	"fmt"
	"image"
	"image/png"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"

	"github.com/adloom/adloom/ingest/catalogfile"
	"github.com/adloom/adloom/internal/harness"
	"github.com/adloom/adloom/internal/workload"
	"github.com/adloom/adloom/topics/pb"
)

var screenshots = flag.String("screenshots", "", "a folder for pictures of every page of the console")

// submit fills a form by keyboard, and presses Enter in its last field. fields are names and values.
func submit(browser *harness.Browser, fields ...string) {
	for i := 0; i < len(fields); i += 2 {
		control := fmt.Sprintf(`main [name="%s"]`, fields[i])
		browser.Eval(fmt.Sprintf("document.querySelector(`%s`).value = ''", control))
		browser.Do(chromedp.SendKeys(chromedp.CSS(control), fields[i+1]))
	}
	browser.Eval("window.left = false")
	browser.Do(chromedp.KeyEvent("\r"))
	browser.Await(`window.left !== false && document.readyState == "complete"`)
}

func runACampaignFromTheConsole(t *testing.T, stack *harness.Stack) {
	browser := harness.NewBrowser(t)
	browser.Open(stack.AdminURL)
	submit(browser, "token", "a guess")
	require.Contains(t, browser.Eval("document.body.innerText"), "That is not the admin token")
	submit(browser, "token", stack.AdminToken)

	browser.Open(stack.AdminURL + "/console/catalog/campaigns/edit")
	submit(browser, "id", "winter", "timezone", "Mars/Olympus", "advertiser", "acme")
	require.Equal(t, "timezone", browser.Eval("document.activeElement.name"))
	require.Contains(t, browser.Eval(`document.querySelector("#timezone-help").innerText`), "must be an IANA time zone")
	submit(browser, "timezone", "Europe/Oslo")
	browser.Click(".actions .primary")
	browser.Await(`document.querySelector("#campaign")?.value == "winter"`)

	var picture bytes.Buffer
	require.NoError(t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 300, 50))))
	browser.Do(chromedp.SetUploadFiles(chromedp.CSS(`[name="file:ads.0.image"]`), []string{harness.File(t, "skis.png", picture.String())}))
	browser.Eval(`document.querySelector("#priority").value = "sponsorship"`)
	submit(browser, "id", "skis", "zones", "top", "ads.0.id", "skis-a", "ads.0.url", "not a URL")
	require.Equal(t, "ads.0.url", browser.Eval("document.activeElement.name"))
	browser.Await(`document.querySelector(".preview img").naturalWidth == 300`)
	submit(browser, "ads.0.url", stack.DemoURL+"/shop/skis")
	require.Contains(t, browser.Eval("document.body.innerText"), "Saved.")
	stack.Sync()

	browser.Open(stack.DemoURL)
	browser.Await(`document.querySelector("[data-adloom-zone=top] img")?.naturalWidth == 300`)
	browser.Click("[data-adloom-zone=top] a")
	browser.Await(`location.pathname == "/shop/skis"`)
	stack.Sync()
	browser.Open(stack.AdminURL + "/console/campaigns/winter")
	// Simulated visitors may have clicked too.
	require.Equal(t, []string{"1"}, stack.SQL("SELECT count() FROM clicks WHERE campaign = 'winter' AND visitor IN (SELECT visitor FROM pageviews WHERE url LIKE '%/shop/skis')"))
	require.Regexp(t, `: [1-9]\d*$`, browser.Eval(`[...document.querySelectorAll("figure")[1].querySelectorAll("[title]")].map((bar) => bar.title).findLast((tip) => !tip.endsWith(": 0"))`))
	browser.Click(`td [value=pause]`)
	browser.Await(`document.querySelector("td [value=resume]")`)
}

var consolePages = []string{
	"", "/campaigns", "/campaigns/kitchen", "/reports?by=ad&by=device&measures=impressions&measures=ctr&measures=reach", "/segments?of=hiking+and+not+cooking",
	"/catalog/sites", "/catalog/line_items", "/catalog/line_items/edit?id=boots", "/catalog/campaigns/edit", "/catalog/segments/edit?id=sports-fan",
	"/catalog/content_lists/edit?id=featured", "/catalog/notifications", "/tags", "/explain?zone=sidebar&segments=hiking", "/visitors?id=reader-1", "/history", "/pipeline", "/keys", "/sign-in",
}

func TestEveryPageOfAnEmptyConsole(t *testing.T) {
	t.Parallel()
	everyPageFitsAndIsLabelled(t, harness.Up(t))
}

func everyPageFitsAndIsLabelled(t *testing.T, stack *harness.Stack) {
	browser, empty := harness.NewBrowser(t), stack.DemoURL == ""
	browser.Open(stack.SignInLink)
	for i, page := range consolePages {
		if empty {
			page, _, _ = strings.Cut(page, "?")
		}
		browser.Open(stack.AdminURL + "/console" + page)
		for _, width := range []int64{1280, 390} {
			browser.Do(chromedp.EmulateViewport(width, 800))
			browser.Await(fmt.Sprint("innerWidth == ", width))
			require.Equal(t, []any{true, page == "/campaigns/kitchen" && empty, 0.0}, browser.Eval(`[
				document.documentElement.scrollWidth <= innerWidth, !!document.querySelector("[role=alert]"),
				[...document.querySelectorAll("input:not([type=hidden]), select, textarea")].filter((c) => !c.labels.length && !c.ariaLabel).length]`),
				"%s at %d: %s", page, width, browser.Eval(`document.querySelector("[role=alert]")?.innerText`))
			if *screenshots != "" {
				picture, err := chromedp.Run(browser.Tab, chromedp.FullScreenshot(100))
				require.NoError(t, err)
				require.NoError(t, os.WriteFile(filepath.Join(*screenshots, fmt.Sprintf("%s-%d-%02d.png", filepath.Base(t.Name()), width, i)), picture, 0o644))
			}
		}
	}
}

func TestFormsKeepWhatTheyAreNotToldToChange(t *testing.T) {
	t.Parallel()
	const hostile = `<script>document.title = "run"</script>"'; DROP TABLE x --🥾`
	stack, browser := harness.Up(t), harness.NewBrowser(t)
	document := workload.NewMarket(3).VariedCatalog(8, time.Now())
	for _, item := range document.LineItems { // a form leaves out what is empty
		maps.DeleteFunc(item.Targeting.Dimensions, func(_ string, c *pb.Condition) bool { return c.SizeVT() == 0 })
		item.Targeting.Dimensions["kv.any"] = &pb.Condition{All: []string{"1"}}
	}
	document.Campaigns[0].Name, document.Advertisers[0].Name, document.LineItems[0].Name, document.LineItems[0].Ads[0].Title = hostile, "=1+1", hostile, hostile
	stack.Apply(string(catalogfile.YAML(document)) + `
sites: [{id: s, origins: ["https://a.example", "https://b.example"]}]
segments: [{id: g, rule: {or: [{pageviews: {key: k, values: [NO, "1.0"]}}, {not: {inactive: 7d}}]}}]
content_lists: [{id: l, items: [{url: "https://a.example/?a=1,2", text: "two\nlines"}]}]`)
	stack.Admin(http.MethodPatch, "/v1/catalog/line_items/item1", `{"goal": {"impressions": 5000000}, "frequency_caps": [{"max": 2, "per": "90m"}],
		"targeting": {"kv.x": {"include": ["a, b", "\"c\""]}}}`).Is(http.StatusOK)
	before := stack.CLI("export")
	browser.Open(stack.SignInLink)
	edits := []string{"campaigns/edit?id=campaign", "zones/edit?id=zone1", "sites/edit?id=s", "segments/edit?id=g", "content_lists/edit?id=l"}
	for _, item := range document.LineItems {
		edits = append(edits, "line_items/edit?id="+item.Id)
	}
	for _, edit := range edits {
		browser.Open(stack.AdminURL + "/console/catalog/" + edit)
		browser.Click("#resource .primary")
		browser.Await(`location.search == "?done=saved" && document.readyState == "complete"`)
		require.NotEqual(t, "run", browser.Eval("document.title"))
	}
	require.Equal(t, before, stack.CLI("export"))

	browser.Open(stack.AdminURL + "/console/campaigns/campaign")
	require.Equal(t, hostile, browser.Eval(`document.querySelector("h1").textContent`))
	stack.Send(object{"type": "pageview", "visitor": hostile, "url": "/?utm_source=" + url.QueryEscape(`'); \ =x`)}, object{"type": "pageview", "visitor": "u", "url": "/"})
	browser.Open(stack.AdminURL + "/console/visitors?id=" + url.QueryEscape(hostile))
	require.Equal(t, hostile, browser.Eval(`document.querySelector("[name=id]").value`))
	require.Contains(t, stack.Admin(http.MethodGet, "/v1/visitors/"+url.PathEscape(hostile)+"/export", nil).Body, `"utm_source":"'); \\ =x"`)
	require.Equal(t, []object{{"sessions": 1.0}}, rowsOf(stack, "sessions?measures=sessions&utm_source="+url.QueryEscape(`'); \ =x`)))
	require.Equal(t, []string{hostile}, stack.SQL("SELECT name FROM catalog WHERE id = 'campaign'"))
	require.Equal(t, "name,n\n'=1+1,-1\n", stack.CLI("sql", "--format", "csv", "SELECT name, -1 AS n FROM catalog WHERE kind = 'advertisers'"))
}

func TestKeysAndSessions(t *testing.T) {
	t.Parallel()
	stack := harness.Up(t)
	stack.Apply(threePrices)
	stack.Send(object{"type": "click", "visitor": "u", "decision": "0", "ad": "a0"}, object{"type": "impression", "visitor": "u", "decision": "1", "ad": "a1"})
	keys := map[string]map[string]string{}
	for scope, advertiser := range map[string]string{"admin": "", "events": "", "reports": "", "advertiser": "v1"} {
		var made map[string]string
		require.NoError(t, json.Unmarshal([]byte(stack.Admin(http.MethodPost, "/v1/keys", object{"name": scope, "scope": scope, "advertiser": advertiser}).Is(http.StatusCreated).Body), &made))
		require.NotContains(t, stack.CLI("tail", "keys")+stack.Admin(http.MethodGet, "/v1/keys", nil).Body, made["key"])
		keys[scope] = made
	}
	with := func(scope, call string) *harness.Answer {
		method, path, _ := strings.Cut(call, " ")
		return stack.Admin(method, path, nil, "Authorization", "Bearer "+keys[scope]["key"])
	}
	for call, allowed := range map[string]string{
		"POST /v1/events": "events", "GET /v1/reports/ctr": "reports advertiser", "GET /v1/reports/ctr?advertiser=v0": "reports", "GET /v1/reports/segments": "reports",
		"GET /v1/reports/invalid": "reports", "GET /v1/delivery": "reports", "GET /v1/catalog": "", "GET /v1/keys": "", "GET /v1/visitors/u": "", "GET /console": "",
	} {
		for scope := range keys {
			want := http.StatusForbidden
			if scope == "admin" || slices.Contains(strings.Fields(allowed), scope) {
				want = http.StatusOK
			}
			require.Equal(t, want, with(scope, call).Status, "%s with %s", call, scope)
		}
	}
	require.JSONEq(t, `{"rows": [{"ad": "a1", "impressions": 1, "clicks": 0, "ctr": 0, "index": null}]}`, with("advertiser", "GET /v1/reports/ctr").Body)
	require.JSONEq(t, `{"rows": []}`, with("advertiser", "GET /v1/reports/delivery?by=&ad=a0").Body)

	form := func(v *harness.Visitor, path, body string, headers ...string) *harness.Answer {
		return v.Do(http.MethodPost, stack.AdminURL+"/console"+path, body, append(headers, "Content-Type", "application/x-www-form-urlencoded")...)
	}
	stack.Visitor().Get(stack.SignInLink).Is(http.StatusSeeOther)
	stack.Visitor().Get(stack.SignInLink).Is(http.StatusUnauthorized)
	operator := stack.Visitor()
	form(operator, "/sign-in", "token="+keys["reports"]["key"]).Is(http.StatusUnauthorized)
	form(operator, "/sign-in", "token="+keys["admin"]["key"]).Is(http.StatusSeeOther)
	csrf := regexp.MustCompile(`name="csrf" value="(\w+)"`).FindStringSubmatch(operator.Get(stack.AdminURL + "/console").Body)[1]
	const pause = "id=c0&action=pause&csrf="
	form(operator, "/catalog/campaigns", pause).Is(http.StatusForbidden)
	form(operator, "/catalog/campaigns", pause+csrf, "Sec-Fetch-Site", "same-site").Is(http.StatusForbidden)
	operator.Do(http.MethodPut, stack.AdminURL+"/v1/catalog", "{}").Is(http.StatusForbidden)
	form(operator, "/catalog/campaigns", pause+csrf).Is(http.StatusSeeOther)

	stack.Admin(http.MethodDelete, "/v1/keys/"+keys["admin"]["id"], nil).Is(http.StatusOK)
	with("admin", "GET /v1/catalog").Is(http.StatusUnauthorized)
	require.Equal(t, "/console/sign-in", operator.Get(stack.AdminURL+"/console").Header.Get("Location"))
	harness.Eventually(t, "guesses are refused", func() bool { return form(operator, "/sign-in", "token=guess").Status == http.StatusTooManyRequests })
}
