package requestinfo

import (
	"regexp"
	"strings"

	"github.com/adloom/adloom/topics/event"
)

// These are general rules rather than a list of names, so that they also catch next year's crawlers.
var (
	// A mail service fetches an image because a person has opened the message.
	mailProxy = regexp.MustCompile(`googleimageproxy|ggpht\.com|yahoomailproxy|^mozilla/4\.0 \(compatible; ms-office|^microsoft (office|outlook)`)

	// A crawler names its trade, or gives an address at which to complain.
	crawler = regexp.MustCompile(`bot\b|bot[^a-z]|bots\b|crawl|spider|slurp|scrap|scan|fetcher|archiv|index|monitor|uptime|check|valid|` +
		`preview|probe|inspect|survey|research|analy[sz]|lighthouse|synthetic|ping(dom|er)|seo|rss|feed|sitemap|-user\b|agent\b|external|` +
		`google[- ]?(other|page|web|read|site|app|ads)|-google|https?:|www\.|@|[a-z]\.(com|org|net|io|ai)\b`)
	// Phones and apps whose names would trip those rules.
	innocent = regexp.MustCompile(`cubot|fban/[^\]]*|fb_iab/[^\]]*|isdarkmode.*|netflix\.com`)

	tool = regexp.MustCompile(`^$|^(curl|wget|httpie|xh|python|go-http|java|apache-http|okhttp|node|undici|axios|got|bun|deno|ruby|faraday|php|` +
		`guzzle|libwww|dart|reqwest|postman|insomnia|k6|hey|wrk|vegeta|apachebench|aiohttp|httpx)\b|^(python|postman|guzzle)|` +
		`powershell|headless|phantomjs|selenium|playwright|puppeteer|cypress`)

	// A browser names its platform and then its engine. Apps and TVs name their network stack or their device.
	browser = regexp.MustCompile(`^mozilla/5\.0 ?\(.*\).*(applewebkit|gecko|cobalt|chrome/|firefox/|safari/)|^opera/|^dalvik/|cfnetwork/|^roku|^appletv|^applecoremedia|hbbtv/|^ucweb`)
)

// machine says why a User-Agent is not a person's, or nothing.
func machine(userAgent string) (reason string) {
	lower := strings.ToLower(strings.TrimSpace(userAgent))
	switch {
	case mailProxy.MatchString(lower):
		return ""
	case crawler.MatchString(innocent.ReplaceAllString(lower, "")):
		return event.Crawler
	case tool.MatchString(lower):
		return event.Tool
	case !browser.MatchString(lower) || strings.Contains(lower, "compatible"):
		return event.Crawler
	}
	return ""
}
