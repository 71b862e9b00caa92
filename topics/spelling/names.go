package spelling

import (
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/adloom/adloom/topics/page"
)

const maxName = 64

func isName(text string, dots bool) bool {
	for i := range len(text) {
		switch c := text[i]; {
		case 'a' <= c && c <= 'z', 'A' <= c && c <= 'Z', '0' <= c && c <= '9', c == '-', c == '_':
		case c == '.' && dots && i > 0:
		default:
			return false
		}
	}
	return len(text) > 0 && len(text) <= maxName
}

// Code reads a segment code or a label. Letter case is folded.
func Code(text string) (string, error) {
	if text = strings.TrimSpace(text); !isName(text, false) {
		return "", Not(text, `1-64 letters, digits, "-" or "_"`)
	}
	return strings.ToLower(text), nil
}

// ID reads the id of something in the catalog.
func ID(text string) (string, error) {
	if text = strings.TrimSpace(text); !isName(text, true) {
		return "", Not(text, `1-64 letters, digits, "-", "_" or "."`)
	}
	return text, nil
}

// OneOf returns a reader for the given lower-case words.
func OneOf(words ...string) func(string) (string, error) {
	return func(text string) (string, error) {
		if i := slices.Index(words, strings.ToLower(strings.TrimSpace(text))); i >= 0 {
			return words[i], nil
		}
		return "", Not(text, "one of %s", strings.Join(words, ", "))
	}
}

var sizePattern = regexp.MustCompile(`^\s*([1-9]\d{0,4})\s*[xX×]\s*([1-9]\d{0,4})\s*$`)

// Size reads a width and height.
func Size(text string) (string, error) {
	match := sizePattern.FindStringSubmatch(text)
	if match == nil {
		return "", Not(text, "a size such as 300x250")
	}
	return match[1] + "x" + match[2], nil
}

// URL reads an absolute http or https URL, and keeps its spelling.
func URL(text string) (string, error) {
	const longest = 4096
	text = strings.TrimSpace(text)
	parsed, err := url.Parse(text)
	if err != nil || (parsed.Scheme != "http" && parsed.Scheme != "https") || parsed.Hostname() == "" || len(text) > longest {
		return "", Not(text, "an http or https URL of at most %d bytes", longest)
	}
	return text, nil
}

// Origin reads a web origin, and spells it as browsers send it.
func Origin(text string) (string, error) {
	checked, err := URL(text)
	parsed, _ := url.Parse(checked)
	if err != nil || strings.Trim(parsed.Path, "/") != "" || parsed.RawQuery != "" || parsed.User != nil {
		return "", Not(text, "an origin such as https://news.example")
	}
	defaultPort := map[string]string{"http": ":80", "https": ":443"}[parsed.Scheme]
	return parsed.Scheme + "://" + strings.TrimSuffix(strings.ToLower(parsed.Host), defaultPort), nil
}

// Pages reads a path or URL in which "*" stands for any text, and spells it as pages are recorded.
func Pages(text string) (string, error) {
	const longest = 1000
	text = strings.TrimSpace(text)
	pattern := page.Normalize(text, page.KeepAll)
	if len(text) > longest || !strings.HasPrefix(pattern, "/") && !strings.HasPrefix(pattern, "*") && !strings.HasPrefix(pattern, "http") {
		return "", Not(text, "a path such as /sports/*, or a URL")
	}
	return pattern, nil
}

// List splits a list that is separated by commas, and drops its empty entries.
func List(into []string, text string) []string {
	for entry := range strings.SplitSeq(text, ",") {
		if entry = strings.TrimSpace(entry); entry != "" {
			into = append(into, entry)
		}
	}
	return into
}
