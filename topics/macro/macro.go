// Package macro fills in the ${NAME} macros of creatives and landing pages.
package macro

import (
	"html"
	"math/rand/v2"
	"net/url"
	"strconv"
	"strings"
)

// Values are the facts of one decision. The ids need no escaping anywhere.
type Values struct {
	Ad, LineItem, Campaign, Zone, Decision string
	ClickURL, GDPR, Consent                string
}

// Has reports whether a text may hold a macro.
func Has(text string) bool { return strings.Contains(text, "${") }

// InURL prepares a URL, in which the click URL can stand only encoded.
func InURL(address string) string {
	return strings.ReplaceAll(address, "${CLICK_URL}", "${CLICK_URL_ENC}")
}

// Expand fills the macros in, and leaves unknown ones. What it adds is safe in HTML and in a JSON string.
func (v Values) Expand(text string) string {
	if !Has(text) {
		return text
	}
	const longestName = 16
	var expanded strings.Builder
	cacheBuster := strconv.Itoa(1e9 + rand.IntN(1e9))
	for {
		before, rest, found := strings.Cut(text, "${")
		if expanded.WriteString(before); !found {
			return expanded.String()
		}
		name, _, closed := strings.Cut(rest[:min(len(rest), longestName+1)], "}")
		if value, known := v.lookUp(name, cacheBuster); known && closed {
			expanded.WriteString(value)
			text = rest[len(name)+1:]
		} else {
			expanded.WriteString("${")
			text = rest
		}
	}
}

func (v Values) lookUp(name, cacheBuster string) (string, bool) {
	switch name {
	case "AD":
		return v.Ad, true
	case "LINE_ITEM":
		return v.LineItem, true
	case "CAMPAIGN":
		return v.Campaign, true
	case "ZONE":
		return v.Zone, true
	case "DECISION":
		return v.Decision, true
	case "CACHEBUSTER":
		return cacheBuster, true
	case "CLICK_URL":
		return html.EscapeString(v.ClickURL), true
	case "CLICK_URL_ENC":
		return url.QueryEscape(v.ClickURL), true
	case "GDPR":
		return url.QueryEscape(v.GDPR), true
	case "GDPR_CONSENT":
		return url.QueryEscape(v.Consent), true
	}
	return "", false
}

// Landing is a landing page with a campaign's parameters added before its fragment.
func (v Values) Landing(address, parameters string) string {
	address = v.Expand(address)
	added, _ := url.ParseQuery(v.Expand(strings.TrimPrefix(parameters, "?")))
	if address == "" || len(added) == 0 {
		return address
	}
	page, _, _ := strings.Cut(address, "#")
	separator := "?"
	if strings.Contains(page, "?") {
		separator = "&"
	}
	return page + separator + added.Encode() + address[len(page):]
}
