package requestinfo

import (
	"regexp"
	"slices"
	"strings"

	"github.com/adloom/adloom/topics/event"
)

// patterns are alternatives. Go finds each that starts with plain text many times faster than one pattern for all.
type patterns []*regexp.Regexp

// anyOf takes patterns with white space between them.
func anyOf(list string) (compiled patterns) {
	for pattern := range strings.FieldsSeq(list) {
		compiled = append(compiled, regexp.MustCompile(pattern))
	}
	return compiled
}

func (p patterns) match(text string) bool {
	return slices.ContainsFunc(p, func(pattern *regexp.Regexp) bool { return pattern.MatchString(text) })
}

func (p patterns) remove(text string) string {
	for _, pattern := range p {
		text = pattern.ReplaceAllString(text, "")
	}
	return text
}

// These are general rules rather than a list of names, so that they also catch next year's crawlers.
var (
	// A mail service fetches an image because a person has opened the message.
	mailProxy = anyOf(`googleimageproxy ggpht\.com yahoomailproxy ^mozilla/4\.0\s\(compatible;\sms-office ^microsoft\s(office|outlook)`)

	// A crawler names its trade, or gives an address at which to complain.
	crawler = anyOf(`bot(\b|[^a-z]|s\b) crawl spider slurp scrap scan fetcher archiv index monitor uptime check valid
		preview probe inspect survey research analy[sz] lighthouse synthetic ping(dom|er) seo rss feed sitemap -user\b agent\b external
		google[-\s]?(other|page|web|read|site|app|ads) -google https?: www\. @ [a-z]\.(com|org|net|io|ai)\b`)
	// Phones and apps whose names would trip those rules.
	innocent = anyOf(`cubot fban/[^\]]* fb_iab/[^\]]* isdarkmode.* netflix\.com`)

	tool = anyOf(`^$ ^(curl|wget|httpie|xh|go-http|java|apache-http|okhttp|node|undici|axios|got|bun|deno|ruby|faraday|php)\b
		^(libwww|dart|reqwest|insomnia|k6|hey|wrk|vegeta|apachebench|aiohttp|httpx)\b ^(python|postman|guzzle)
		powershell headless phantomjs selenium playwright puppeteer cypress`)

	// A browser names its platform and then its engine. Apps and TVs name their network stack or their device.
	browser = anyOf(`^mozilla/5\.0\s?\(.*?\).*?(applewebkit|gecko|cobalt|chrome/|firefox/|safari/) ^(opera/|dalvik/|roku|appletv|applecoremedia|ucweb) cfnetwork/ hbbtv/`)
)

// machine says why a User-Agent is not a person's, or nothing.
func machine(userAgent string) (reason string) {
	lower := strings.ToLower(strings.TrimSpace(userAgent))
	switch {
	case mailProxy.match(lower):
		return ""
	case crawler.match(innocent.remove(lower)):
		return event.Crawler
	case tool.match(lower):
		return event.Tool
	case !browser.match(lower) || strings.Contains(lower, "compatible"):
		return event.Crawler
	}
	return ""
}
