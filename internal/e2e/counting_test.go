package e2e

import (
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/adloom/adloom/internal/harness"
	"github.com/adloom/adloom/internal/token"
	"github.com/adloom/adloom/topics/pb"
)

const googlebot = "Mozilla/5.0 (compatible; Googlebot/2.1; +http://www.google.com/bot.html)"

func TestInvalidTraffic(t *testing.T) {
	t.Parallel()
	stack := harness.Up(t, "--trusted-proxy", "127.0.0.1", "--invalid-ranges-file", harness.File(t, "ranges", "# data centres\r\n192.0.2.0/24\r\n2001:db8::/32 # and more\r\n"))
	stack.Apply(shop)
	visitor := stack.Visitor().Join("golf")
	ad := visitor.Ad("sidebar")
	for _, c := range [][4]string{
		{"HEAD", "Accept", "*/*", "head"}, {"GET", "Sec-Purpose", "prefetch;prerender", "prefetch"}, {"GET", "Purpose", "prefetch", "prefetch"},
		{"GET", "X-Purpose", "preview", "prefetch"}, {"GET", "X-Moz", "prefetch", "prefetch"},
		{"GET", "User-Agent", googlebot, "crawler"}, {"GET", "User-Agent", "curl/8.5.0", "tool"},
		{"GET", "X-Forwarded-For", "192.0.2.9", "address"}, {"GET", "X-Forwarded-For", "2001:db8::9", "address"},
	} {
		for address, status := range map[string]int{ad.ImpressionURL: http.StatusOK, ad.ClickURL: http.StatusFound} {
			answer := visitor.Do(c[0], address, nil, c[1], c[2]).Is(status)
			require.Equal(t, []string{c[3], "no-store"}, []string{answer.Header.Get("Adloom-Invalid"), answer.Header.Get("Cache-Control")})
		}
	}
	altered := visitor.Get(ad.ClickURL[:len(ad.ClickURL)-9] + "AAAAAAAAA?url=https://evil.example")
	altered.Refuses(http.StatusBadRequest, "token")
	require.Empty(t, altered.Header.Get("Location"))

	stack.Admin(http.MethodDelete, "/v1/catalog/line_items/socks", nil).Is(http.StatusOK)
	old := harness.Keys.Append([]byte(token.ClickPath), token.Tracking, &pb.Event{Visitor: "u1", Decision: "d1", Ad: "socks-a", DecidedMs: time.Now().Add(-25 * time.Hour).UnixMilli()})
	expired := visitor.Get(string(old) + "?url=https://evil.example&fbclid=1").Is(http.StatusFound)
	require.Equal(t, []string{"expired", "https://acme.example/socks"}, []string{expired.Header.Get("Adloom-Invalid"), expired.Header.Get("Location")})

	crawler := stack.Visitor("User-Agent", googlebot)
	crawler.Get("/v1/pageview.gif?url=https://news.example/").Is(http.StatusOK)
	require.Empty(t, crawler.Cookie())
	tool := stack.Visitor("User-Agent", "curl/8.5.0").Join("hiking")
	require.Equal(t, "boots", tool.Ad("sidebar").LineItem)
	stack.Sync()
	require.Equal(t, []string{"0\t0\t2"}, stack.SQL("SELECT (SELECT count() FROM impressions), (SELECT count() FROM pageviews), (SELECT count() FROM sessions)"))
	require.Equal(t, []string{"address\t4", "altered\t1", "crawler\t3", "expired\t1", "head\t2", "prefetch\t8", "tool\t2"},
		stack.SQL("SELECT reason, count() FROM invalid GROUP BY reason ORDER BY reason"))
	require.Equal(t, []object{{"type": "click", "events": 4.0}, {"type": "impression", "events": 4.0}}, rowsOf(stack, "invalid?by=type&reason=prefetch"))
	for _, topic := range []string{"events", "invalid"} {
		require.NotRegexp(t, `192\.0\.2\.9|2001:db8`, stack.CLI("tail", topic)+stack.Log())
	}

	for range 105 {
		tool.Get(tool.Ad("sidebar").ClickURL, "User-Agent", harness.Chrome)
	}
	stack.Sync()
	require.Equal(t, []string{"100\t5"}, stack.SQL("SELECT count(), (SELECT count() FROM invalid WHERE reason = 'rate') FROM clicks"))
}

func TestConversionsAreCreditedOnce(t *testing.T) {
	t.Parallel()
	stack := harness.Up(t)
	stack.Apply(`
zones: [{id: z}]
advertisers: [{id: acme}, {id: zenith}]
campaigns: [{id: acme, advertiser: acme, click_window: 7d}, {id: zenith, advertiser: zenith}]
line_items:
  - {id: acme, campaign: acme, price: {cpa: 3}, ads: [{id: a1, url: "https://acme.example"}, {id: a2, url: "https://acme.example"}]}
  - {id: zenith, campaign: zenith, paused: true, ads: [{id: z1}]}`)
	const day = 24 * time.Hour
	touch := func(visitor, kind, ad string, ago time.Duration) object {
		return object{"type": kind, "visitor": visitor, "decision": visitor + ad, "ad": ad, "zone": "z", "time": time.Now().Add(-ago)}
	}
	buys := func(visitor, order string) object {
		return object{"type": "conversion", "visitor": visitor, "order": order, "value": 9.99}
	}
	forAcme := buys("named", "6")
	forAcme["advertiser"] = "acme"
	stack.Send(
		touch("click-wins", "click", "a1", 6*day), touch("click-wins", "view", "a2", time.Hour), buys("click-wins", "1"),
		touch("last-click", "click", "a2", day), touch("last-click", "click", "a1", 2*day), buys("last-click", "2"),
		touch("old-click", "click", "a1", 8*day), touch("old-click", "view", "a2", time.Hour), buys("old-click", "3"),
		touch("old-view", "view", "a1", 2*day), buys("old-view", "4"),
		touch("shown", "impression", "a1", time.Hour), buys("shown", "5"), buys("shown", "5"),
		touch("named", "view", "a1", 2*time.Hour), touch("named", "click", "z1", time.Hour), forAcme,
	)
	stack.Send(touch("other-device", "click", "a1", time.Hour), buys("other-device", "1"))
	require.Equal(t, []string{
		"click-wins\ta1\tclick\t3000000", "last-click\ta2\tclick\t3000000", "old-click\ta2\tview\t3000000",
		"old-view\t\t\t0", "shown\ta1\timpression\t3000000", "named\ta1\tview\t3000000",
	}, stack.SQL("SELECT visitor, ad, attribution, cost_micros FROM conversions WHERE value_micros = 9990000 ORDER BY order_id"))
	require.Equal(t, []string{"other-device", "shown"}, stack.SQL("SELECT visitor FROM invalid WHERE reason = 'duplicate' ORDER BY visitor"))

	buyer := stack.Visitor()
	ad := buyer.Ad("z")
	buyer.Get(ad.ClickURL)
	for _, query := range []string{"name=signup", "name=signup&order={{ORDER}}", "name=sale&value=12.5&order=A-7", "name=sale&order=A-7"} {
		buyer.Get("/v1/conversion.gif?" + query).Is(http.StatusOK)
	}
	buyer.Get("/v1/conversion.gif?value=free").Refuses(http.StatusBadRequest, "value")
	stack.Sync()
	require.Equal(t, []string{"sale\t12500000", "signup\t0"}, stack.SQL("SELECT name, value_micros FROM conversions WHERE decision = '"+ad.Decision+"' ORDER BY name"))
}

func TestMacrosFramesAndEmail(t *testing.T) {
	t.Parallel()
	stack := harness.Up(t)
	stack.Apply(`
zones: [{id: html}, {id: native}, {id: mail}]
advertisers: [{id: acme}]
campaigns: [{id: spring, advertiser: acme, landing_parameters: "utm_source=daily news&utm_content=${AD}"}]
line_items:
  - id: html
    campaign: spring
    zones: [html]
    ads:
      - id: rich
        url: "https://acme.example/?z=${ZONE}#part"
        html: "<a href='${CLICK_URL}' data-x='${UNKNOWN}'>"
        impression_trackers: ["https://count.example/i?n=${CACHEBUSTER}&c=${GDPR_CONSENT}&to=${CLICK_URL}"]
  - {id: native, campaign: spring, zones: [native, mail], price: {cpm: 9}, ads: [{id: text, title: "<script>alert(1)</script>", url: "https://acme.example"}]}
  - id: mail
    campaign: spring
    zones: [mail]
    ads: [{id: one, image: "https://cdn.example/one", url: "https://acme.example/one"}, {id: two, image: "https://cdn.example/two", url: "https://acme.example/two"}]`)
	visitor := stack.Visitor()
	var ad struct {
		harness.Ad
		Trackers []string `json:"impression_trackers"`
	}
	visitor.Get("/v1/ad?zone=html&gdpr=0&gdpr_consent=%22%3E%26").Into(&ad)
	require.Equal(t, "<a href='"+ad.ClickURL+"' data-x='${UNKNOWN}'>", ad.Creative["html"])
	require.Regexp(t, `^https://count.example/i\?n=\d{10}&c=%22%3E%26&to=`+url.QueryEscape(ad.ClickURL)+`$`, ad.Trackers[0])
	require.Equal(t, "https://acme.example/?z=html&utm_content=rich&utm_source=daily+news#part", visitor.Get(ad.ClickURL).Header.Get("Location"))
	require.NotContains(t, visitor.Get("/v1/ad?zone=html", "Sec-GPC", "1").Body, "count.example")

	frame := visitor.Get("/v1/frame?zone=native").Is(http.StatusOK)
	require.Contains(t, frame.Body, "&lt;script&gt;alert(1)")
	require.NotContains(t, frame.Header.Get("Content-Security-Policy"), "allow-same-origin")

	follow := func(path, userAgent string) string {
		reader := stack.Visitor("User-Agent", userAgent)
		target := reader.Get(reader.Get(path).Is(http.StatusFound).Header.Get("Location")).Is(http.StatusFound).Header.Get("Location")
		require.Empty(t, reader.Cookie())
		return target
	}
	const gmail = "Mozilla/5.0 (Windows NT 5.1; rv:11.0) Gecko Firefox/11.0 (via ggpht.com GoogleImageProxy)"
	for key := 'a'; key < 'k'; key++ {
		image := follow("/v1/email/image?zone=mail&key="+string(key), gmail)
		require.Equal(t, image, follow("/v1/email/image?zone=mail&key="+string(key), gmail))
		require.Contains(t, follow("/v1/email/link?zone=mail&key="+string(key), harness.Chrome), strings.Replace(image, "cdn", "acme", 1)+"?")
	}
	visitor.Get("/v1/email/image?zone=mail").Refuses(http.StatusBadRequest, "key")
	stack.Sync()
	require.Equal(t, []string{"10\t0\t10"}, stack.SQL("SELECT count(), sum(implied), (SELECT count() FROM clicks WHERE zone = 'mail') FROM impressions WHERE zone = 'mail'"))
}

func TestPixelsAsPagesSendThem(t *testing.T) {
	t.Parallel()
	stack := harness.Up(t)
	for _, query := range []string{
		"segment=a&amp;segment=b", "segment=a,b&cb=1234&ord=[timestamp]", "segment=A,%20b,", "segment=a,+b,${SEGMENT}", "segment=a&segment=b&segment=a&expires=",
	} {
		visitor := stack.Visitor()
		visitor.Get("/v1/pixel.gif?"+query, "Cookie", "adloom_id=stale\"; x").Is(http.StatusOK)
		stack.Sync()
		require.Equal(t, []string{"a", "b"}, visitor.Segments(), query)
	}
	stack.Visitor().Get("/v1/pixel.gif?segment=%25%25SEGMENT%25%25").Refuses(http.StatusBadRequest, "segment")
	stack.Visitor().Get("/v1/pageview.gif?url=https://ann:secret@News.example/%E9%9D%B4%FF%3Femail%3Dann", "Referer", "\xff").Is(http.StatusOK)
	stack.Sync()
	require.Equal(t, []string{"https://news.example/靴\uFFFD"}, stack.SQL("SELECT url FROM pageviews"))
	require.NotRegexp(t, "secret|email", stack.CLI("tail", "events"))
}
