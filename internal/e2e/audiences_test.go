package e2e

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/adloom/adloom/internal/harness"
)

const audiences = shop + `
segments:
  - {id: hiking, rule: {pageviews: {path: /trails/*, at_least: 2, within: 7d}}}
  - {id: lapsed, rule: {inactive: 5d}}
  - {id: clicker, rule: {clicked: {campaign: spring}, not: {converted: {campaign: spring}}}}
  - {id: staff, private: true}
content_lists:
  - {id: featured, items: [{url: "https://news.example/a?utm_source=list", title: A}, {url: "https://news.example/b"}, {url: "https://news.example/c"}]}
notifications:
  - {id: all, text: For everyone}
  - {id: golf, segments: [golf, tennis], text: For golfers}
  - {id: staff, segments: [staff], text: For staff}
  - {id: over, end: 2020-01-01}
  - {id: soon, start: 2090-01-01}
`

// listed gives one field of each entry of the list in an answer.
func listed(answer *harness.Answer, list, field string) (values []string) {
	var lists map[string][]object
	answer.Into(&lists)
	for _, entry := range lists[list] {
		values = append(values, entry[field].(string))
	}
	return values
}

func TestRuleSegments(t *testing.T) {
	t.Parallel()
	stack := harness.Up(t)
	visitor := stack.Visitor()
	read := func(path string) {
		visitor.Get("/v1/pageview.gif?url=https://news.example" + path).Is(http.StatusOK)
		stack.Sync()
	}
	members := func() []string { return stack.SQL("SELECT segment FROM memberships ORDER BY segment") }
	read("/trails/before-the-rule")
	stack.Apply(audiences)
	read("/trails/1")
	require.Empty(t, visitor.Segments())
	read("/trails/2")
	visitor.Get("/v1/pixel.gif?remove=hiking").Refuses(http.StatusForbidden, "segment")
	ad := visitor.See("sidebar")
	require.Equal(t, "boots", ad.LineItem)
	visitor.Get(ad.ClickURL)
	stack.Send(pageview("away", "/", time.Now().AddDate(0, 0, -6)))
	require.Equal(t, []string{"clicker", "hiking", "lapsed"}, members())
	visitor.Get("/v1/conversion.gif?name=sale")
	stack.Admin(http.MethodPatch, "/v1/catalog/segments/hiking", object{"name": "Hikers"}).Is(http.StatusOK)
	stack.Sync()
	require.Equal(t, []string{"hiking"}, visitor.Segments(), "a new name keeps the members")

	stack.Admin(http.MethodPatch, "/v1/catalog/segments/hiking", `{"rule": {"pageviews": {"at_least": 1}}}`).Is(http.StatusOK)
	stack.Admin(http.MethodDelete, "/v1/catalog/segments/lapsed", nil).Is(http.StatusOK)
	for range 2 { // putting the old rules back brings no member back
		stack.Sync()
		require.Empty(t, visitor.Segments())
		require.Empty(t, members())
		require.Equal(t, "socks", visitor.Ad("sidebar").LineItem)
		stack.Apply(audiences)
	}
}

func TestFreshContentAndNotifications(t *testing.T) {
	t.Parallel()
	stack := harness.Up(t)
	stack.Apply(audiences)
	golfer, other := stack.Visitor().Join("golf"), stack.Visitor().Join("chess")
	golfer.Get("/v1/pageview.gif?url=https://news.example/a")
	stack.Send(object{"type": "pixel", "visitor": other.ID(), "segment": "staff"})
	require.Equal(t, []string{"https://news.example/b"}, listed(golfer.Get("/v1/me/fresh?list=featured&limit=1"), "items", "url"))
	require.Len(t, listed(other.Get("/v1/me/fresh?list=featured"), "items", "url"), 3)
	require.Equal(t, 1, *golfer.Me("list=featured").SeenCount)
	golfer.Get("/v1/me/fresh?list=nothing").Refuses(http.StatusNotFound, "list")

	unread := func(v *harness.Visitor) []string { return listed(v.Get("/v1/me/notifications"), "notifications", "id") }
	require.Equal(t, []string{"all", "golf"}, unread(golfer))
	require.Equal(t, []string{"all"}, unread(stack.Visitor()))
	for i := range 40 {
		id := fmt.Sprint("n", i)
		stack.Admin(http.MethodPut, "/v1/catalog/notifications/"+id, object{"segments": "golf"}).Is(http.StatusCreated)
		harness.Eventually(t, "the notice shows", func() bool { return len(unread(golfer)) == 3 })
		golfer.Do(http.MethodPost, "/v1/me/notifications/"+id+"/read", nil).Is(http.StatusOK)
		require.Equal(t, []string{"all", "golf"}, unread(golfer))
	}
	require.Equal(t, []string{"all", "staff"}, unread(other))
	require.Equal(t, 41, strings.Count(stack.CLI("tail", "catalog"), "\n"), "a notice is one record")
	require.Equal(t, 2, strings.Count(stack.CLI("tail", "profiles"), `"key":"`+other.ID()), "and writes no profile")
}

func TestOnlyTheSitesMayCallFromABrowser(t *testing.T) {
	t.Parallel()
	stack := harness.Up(t)
	stack.Apply(shop)
	visitor := stack.Visitor().Join("golf")
	for _, call := range [][2]string{
		{"GET", "/v1/me"}, {"GET", "/v1/me/export"}, {"GET", "/v1/ad?zone=sidebar"}, {"OPTIONS", "/v1/ads"}, {"POST", "/v1/me/segments?segment=a"}, {"DELETE", "/v1/me"},
	} {
		for _, origin := range []string{"https://evil.example", "null", "https://news.example.evil.example"} {
			refusal := visitor.Do(call[0], call[1], nil, "Origin", origin)
			refusal.Refuses(http.StatusForbidden, "Origin")
			require.Empty(t, refusal.Header.Get("Access-Control-Allow-Origin"))
		}
		allowed := visitor.Do(call[0], call[1], nil, "Origin", "https://news.example")
		require.Less(t, allowed.Status, 300, call)
		require.Equal(t, "https://news.example", allowed.Header.Get("Access-Control-Allow-Origin"))
	}
	visitor.Do(http.MethodPost, "/v1/me/sign-out", nil, "Sec-Fetch-Site", "cross-site").Refuses(http.StatusForbidden, "Origin")
}

func TestSigningIn(t *testing.T) {
	t.Parallel()
	stack := harness.Up(t)
	stack.Apply(audiences)
	signed := func(key, account string, lasts time.Duration) object {
		token, err := jwt.NewWithClaims(jwt.SigningMethodHS256, jwt.MapClaims{"sub": account, "exp": time.Now().Add(lasts).Unix()}).SignedString([]byte(key))
		require.NoError(t, err)
		return object{"token": token}
	}
	laptop, phone := stack.Visitor().Join("golf"), stack.Visitor().Join("chess")
	laptop.Get("/v1/pageview.gif?url=https://news.example/trails/1")
	laptop.Do(http.MethodPost, "/v1/me/notifications/all/read", nil)
	phone.Get("/v1/pageview.gif?url=https://news.example/trails/2")
	for _, wrong := range []object{signed("another key", "ann", time.Minute), signed(stack.SignInKey, "ann", -time.Minute), signed(stack.SignInKey, "ann", 24*time.Hour)} {
		laptop.Do(http.MethodPost, "/v1/me/sign-in", wrong).Refuses(http.StatusForbidden, "token")
	}
	anonymous := laptop.Cookie()
	laptop.Do(http.MethodPost, "/v1/me/sign-in", signed(stack.SignInKey, "ann", time.Minute)).Is(http.StatusOK)
	for _, cookie := range []string{phone.Cookie(), phone.Cookie(), anonymous} {
		require.Contains(t, stack.Admin(http.MethodPost, "/v1/sign-in", object{"account": "ann", "cookie": cookie}).Body, `"set_cookie":"adloom_id=a.`)
	}

	me := laptop.Me("url=https://news.example/trails/2")
	require.Equal(t, []any{"ann", uint64(2), uint64(2), uint32(2), true}, []any{*me.Visitor, me.Pageviews, me.UniquePages, me.Session.Pageviews, *me.Seen})
	require.Equal(t, []string{"chess", "golf", "hiking"}, laptop.Segments())
	require.Equal(t, []string{"golf"}, listed(laptop.Get("/v1/me/notifications"), "notifications", "id"))
	require.Empty(t, stack.Visitor("Cookie", "adloom_id="+anonymous).Segments(), "the old cookie opens nothing")
	stack.Sync()
	require.Equal(t, []string{"ann\t3"}, stack.SQL("SELECT visitor, count() FROM memberships GROUP BY visitor"))
	require.Equal(t, []string{"ann\t2"}, stack.SQL("SELECT visitor, pageviews FROM sessions"))

	laptop.Do(http.MethodPost, "/v1/me/sign-in", signed(stack.SignInKey, "bob", time.Minute)).Is(http.StatusOK)
	require.Empty(t, laptop.Segments(), "one account is not merged into another")
	laptop.Do(http.MethodPost, "/v1/me/sign-out", nil).Is(http.StatusOK)
	require.Len(t, laptop.Join("tennis").ID(), 24)
	require.Len(t, about(stack, "ann", "").Segments, 3)
}

func TestImport(t *testing.T) {
	t.Parallel()
	stack := harness.Up(t)
	day := time.Now().UTC().AddDate(0, 0, -2).Format(time.DateOnly)
	clean := "type,visitor,time,url,segment\npageview,WHO,DAYT10:00:00Z,https://news.example/é,\npageview,WHO,DAYT10:00:00Z,https://news.example/é,\npixel,WHO,DAYT11:00:00Z,,hiking\n"
	same := func(text string) string { return text }
	spellings := map[string]func(string) string{
		"clean": same,
		"mac":   strings.NewReplacer("segment\n", "segment,Colleague\r", "\n", ",Ann\r").Replace,
		"excel": strings.NewReplacer("type,visitor", "\uFEFFExport of visitors;;\r\n;;\r\nType;Visitor ", "\n", "\r\n;;;;\r\n", ",", ";", "T1", " 1", ":00Z", "").Replace,
		"utf16": func(text string) string {
			encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(text, ",", "\t"))
			return encoded
		},
		"gzip": func(text string) string {
			var packed bytes.Buffer
			w := gzip.NewWriter(&packed)
			_, _ = w.Write([]byte(text))
			require.NoError(t, w.Close())
			return packed.String()
		},
		"ndjson": func(string) string {
			view := object{"type": "pageview", "visitor": "ndjson", "time": day + "T10:00:00Z", "url": "https://news.example/é"}
			return harness.NDJSON(view, object{"visitor": "ndjson", "time": day + "T11:00:00Z", "segment": []string{"Hiking"}}, view)
		},
	}
	for name, respell := range spellings {
		file := respell(strings.NewReplacer("WHO", name, "DAY", day).Replace(clean))
		require.Equal(t, "3 rows imported, 0 rejected.\n", stack.CLI("import", harness.File(t, name, file)), name)
		require.Zero(t, harness.Command(t, strings.NewReader(file), "import", "-", "--data", stack.Data).Status)
	}
	require.Equal(t, []string{day + " 10:00:00.000\thttps://news.example/é\t12\t6"}, stack.SQL("SELECT time, url, count(), uniqExact(visitor) FROM pageviews GROUP BY ALL"))
	require.Equal(t, []string{"6"}, stack.SQL("SELECT count() FROM pixels"))

	list := harness.File(t, "list.csv", "visitor,time,expires\nann,,30d\nbob,03/04/2027,\n,,60\ncat,,,extra\ndan\n")
	for range 2 {
		result := stack.Try("import", list, "--segment", "subscriber")
		require.Equal(t, []any{1, "2 rows imported, 3 rejected.\n"}, []any{result.Status, result.Out})
		for _, reason := range []string{"list.csv:3: time must be a date with the year first", "list.csv:4: visitor is required", `list.csv:5: has "extra" in column 4`} {
			require.Contains(t, result.Err, reason)
		}
	}
	require.Equal(t, []string{"ann", "dan"}, stack.SQL("SELECT visitor FROM pixels WHERE segment = 'subscriber' ORDER BY visitor"))
	stack.CLI("import", harness.File(t, "sales.csv", "type;visitor;value\nconversion;ann;1.234,50\n"))
	require.Equal(t, []string{"1234500000"}, stack.SQL("SELECT value_micros FROM conversions"))
	require.Contains(t, stack.Try("import", harness.File(t, "typo.csv", "visitor,segmnet\n")).Err, `did you mean "segment"`)
}
