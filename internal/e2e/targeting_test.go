package e2e

import (
	"net"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/maxmind/mmdbwriter"
	"github.com/maxmind/mmdbwriter/mmdbtype"
	"github.com/stretchr/testify/require"

	"github.com/adloom/adloom/internal/harness"
)

// writeGeography places the documentation ranges of both address families in one city.
func writeGeography(t *testing.T, path string, country, region, city mmdbtype.String) {
	tree, err := mmdbwriter.New(mmdbwriter.Options{DatabaseType: "Test-City", IncludeReservedNetworks: true})
	require.NoError(t, err)
	for _, cidr := range []string{"192.0.2.0/24", "2001:db8::/32"} {
		_, network, _ := net.ParseCIDR(cidr)
		require.NoError(t, tree.Insert(network, mmdbtype.Map{
			"country": mmdbtype.Map{"iso_code": country}, "subdivisions": mmdbtype.Slice{mmdbtype.Map{"iso_code": region}},
			"city": mmdbtype.Map{"names": mmdbtype.Map{"en": city}},
		}))
	}
	file, err := os.Create(path)
	require.NoError(t, err)
	defer file.Close()
	_, err = tree.WriteTo(file)
	require.NoError(t, err)
}

func TestFactsOfARequest(t *testing.T) {
	t.Parallel()
	const iPhone = "Mozilla/5.0 (iPhone; CPU iPhone OS 18_6 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) Version/18.6 Mobile/15E148 Safari/604.1"
	database := filepath.Join(t.TempDir(), "city.mmdb")
	writeGeography(t, database, "NO", "03", "Oslo")
	stack := harness.Up(t, "--geo-database", database, "--trusted-proxy", "127.0.0.1", "--country-header", "CF-IPCountry")
	stack.Apply(premises + `
line_items:
  - {id: oslo, campaign: spring, targeting: {country: {include: [NO]}, region: {include: [no-03]}, city: {include: [OSLO]}}, ads: [{id: oslo}]}
  - {id: belgium, campaign: spring, targeting: {country: {include: [be]}}, ads: [{id: belgium}]}
  - {id: iphone, campaign: spring, targeting: {device: {include: [mobile]}, os: {include: [ios]}, browser: {include: [safari]}}, ads: [{id: iphone}]}
  - {id: portuguese, campaign: spring, targeting: {language: {include: [pt]}}, ads: [{id: portuguese}]}
  - {id: news, campaign: spring, targeting: {domain: {include: [news.example], exclude: [kids.news.example]}}, ads: [{id: news}]}
  - {id: wide, campaign: spring, targeting: {size: {include: [728x90]}}, ads: [{id: wide, size: 728x90}]}`)
	visitor := stack.Visitor()
	for _, c := range [][3]string{
		{"X-Forwarded-For", "192.0.2.7", "oslo"}, {"X-Forwarded-For", "2001:db8::1", "oslo"},
		{"X-Forwarded-For", "192.0.2.7, 198.51.100.1", ""}, {"CF-IPCountry", "BE", "belgium"},
		{"User-Agent", iPhone, "iphone"}, {"Accept-Language", "pt-BR,en;q=0.8", "portuguese"},
		{"Referer", "https://Sport.News.example/a", "news"}, {"Referer", "https://kids.news.example/", ""},
	} {
		require.Equal(t, c[2], visitor.Ad("top", c[0], c[1]).Ad, c)
	}
	require.Equal(t, "wide", visitor.Ad("top&size=300x250,728x90").Ad)
	trusted := stack.Admin(http.MethodPost, "/v1/ads", object{"ip": "2001:db8::2", "user_agent": iPhone, "slots": []object{{"zone": "top"}, {"zone": "top"}}})
	require.Contains(t, trusted.Body, `"ad":"oslo"`)
	require.Contains(t, trusted.Body, `"ad":"iphone"`)

	writeGeography(t, database, "BE", "VLG", "Ghent")
	harness.Eventually(t, "the new database is in use", func() bool { return visitor.Ad("top", "X-Forwarded-For", "192.0.2.7").Ad == "belgium" })

	require.NoError(t, stack.Stop())
	stack.Flags = []string{"--geo-database", database}
	require.Empty(t, stack.Start().Visitor().Ad("top", "X-Forwarded-For", "192.0.2.7", "CF-IPCountry", "BE").Ad, "no proxy is trusted")
}
