// Package page gives each page one spelling, and keeps what is personal out of it.
package page

import (
	"net/url"
	"slices"
	"strings"

	"github.com/adloom/adloom/topics/pb"
)

// KeepAll keeps every query parameter.
func KeepAll(string, string) bool { return true }

// Normalize drops a URL's fragment, credentials, default port and the query parameters that are not
// to be kept for its origin. It lowers the case of the scheme and host, sorts the parameters, and
// decodes the path. It never fails, because a page view with an odd URL still counts.
func Normalize(address string, keep func(origin, parameter string) bool) string {
	address, _, _ = strings.Cut(strings.TrimSpace(address), "#")
	address, query, _ := strings.Cut(address, "?")
	origin, path := Split(address)
	if origin != "" {
		scheme, host, _ := strings.Cut(strings.ToLower(origin), "://")
		host = host[strings.LastIndexByte(host, '@')+1:]
		if scheme == "https" {
			host = strings.TrimSuffix(host, ":443")
		} else {
			host = strings.TrimSuffix(host, ":80")
		}
		if origin = scheme + "://" + host; path == "" {
			path = "/"
		}
	}
	path, _, _ = strings.Cut(path, ";") // where some servers put a session id
	var kept []string
	for pair := range strings.SplitSeq(query, "&") {
		if name, _, _ := strings.Cut(pair, "="); name != "" && keep(origin, name) {
			kept = append(kept, pair)
		}
	}
	normal := origin + decoded(path)
	if slices.Sort(kept); kept != nil {
		normal += "?" + strings.Join(kept, "&")
	}
	return strings.ToValidUTF8(normal, "\uFFFD")
}

// decoded leaves a path as it is if a second Normalize would read its decoded form in another way.
func decoded(path string) string {
	plain, err := url.PathUnescape(path)
	if err != nil || plain != path && (strings.ContainsAny(plain, "%?#;") || strings.TrimSpace(plain) != plain || strings.Count(plain, "/") != strings.Count(path, "/")) {
		return path
	}
	return plain
}

// Split cuts a URL after its origin, which is empty for a bare path.
func Split(address string) (origin, rest string) {
	scheme, after, absolute := strings.Cut(address, "://")
	if !absolute || strings.Contains(scheme, "/") {
		return "", address
	}
	end := len(address)
	if slash := strings.IndexByte(after, '/'); slash >= 0 {
		end = len(scheme) + len("://") + slash
	}
	return address[:end], address[end:]
}

// Campaign returns a URL's utm_ parameters, or nil.
func Campaign(address string) *pb.Utm {
	address, _, _ = strings.Cut(address, "#")
	_, query, _ := strings.Cut(address, "?")
	if !strings.Contains(query, "utm_") {
		return nil
	}
	values, _ := url.ParseQuery(query) // which keeps the pairs that it can read
	get := func(name string) string {
		const longest = 100
		value := values.Get("utm_" + name)
		return strings.ToValidUTF8(value[:min(len(value), longest)], "")
	}
	return &pb.Utm{Source: get("source"), Medium: get("medium"), Campaign: get("campaign"), Term: get("term"), Content: get("content")}
}
