package serving

import (
	"net/http"
	"strings"

	"github.com/adloom/adloom/internal/web"
	"github.com/adloom/adloom/topics/spelling"
	"github.com/adloom/adloom/topics/targeting"
)

// maxValues bounds the custom values of a slot, and its sizes.
const maxValues = 500

// slotFacts reads the custom keys and sizes of one slot.
type slotFacts struct {
	facts  *targeting.Facts
	count  int
	faults spelling.Faults
}

func (s *slotFacts) room(field string) bool {
	if s.count++; s.count == maxValues+1 {
		s.faults.Add(field, "is past the limit of %d custom values and sizes", maxValues)
	}
	return s.count <= maxValues
}

// addKey passes over a value that no line item could name, so that a page's stray text costs it no ad.
func (s *slotFacts) addKey(name, text string) {
	if value, err := targeting.Text(text); s.room("kv") && err == nil {
		s.facts.AddKey(strings.ToLower(name), value)
	}
}

func (s *slotFacts) addSizes(list string) {
	for size := range strings.SplitSeq(list, ",") {
		if s.room("size") {
			s.faults.Check("size", s.facts.Read(targeting.Size, size))
		}
	}
}

// fromBrowser takes the facts from a browser's own request. page may be empty.
func (r *request) fromBrowser(page string) {
	r.baseURL = r.Requests.AppendBaseURL(r.baseURL, r.call)
	r.addLanguage(web.Header(r.call, "Accept-Language"))
	r.addDomain(pageOf(r.call, page))
}

func pageOf(call *http.Request, stated string) string {
	if stated != "" {
		return stated
	}
	if referrer := web.Header(call, "Referer"); referrer != "" {
		return referrer
	}
	return web.Header(call, "Origin")
}

// addLanguage takes the visitor's first choice. A header that cannot be read leaves the language unknown.
func (r *request) addLanguage(header string) {
	if end := strings.IndexAny(header, ",;"); end >= 0 {
		header = header[:end]
	}
	_ = r.Facts.Read(targeting.Language, header)
}

func (r *request) addDomain(address string) {
	_, host, _ := strings.Cut(address, "://")
	if end := strings.IndexAny(host, "/?#:"); end >= 0 {
		host = host[:end]
	}
	_ = r.Facts.Read(targeting.Domain, host)
}
