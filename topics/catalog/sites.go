package catalog

import (
	"slices"

	"github.com/adloom/adloom/topics/page"
	"github.com/adloom/adloom/topics/pb"
)

func (d *draft) indexOrigins() {
	d.origins = map[string]*pb.Site{}
	for _, id := range d.IDs(Sites) {
		site := d.Entry(Sites, id).Resource.(*pb.Site)
		for _, origin := range site.Origins {
			d.origins[origin] = site
		}
	}
}

// HasOrigin reports whether a web origin is one of a site's.
func (s *Snapshot) HasOrigin(origin string) bool { return s.origins[origin] != nil }

// Page is the spelling under which a URL is stored and looked up.
func (s *Snapshot) Page(address string) string {
	return page.Normalize(address, func(origin, parameter string) bool {
		return slices.Contains(s.origins[origin].GetKeptParameters(), parameter)
	})
}

// Minimize gives an event's URLs their stored spelling, once it has taken the campaign parameters from them.
func (s *Snapshot) Minimize(e *pb.Event) {
	if e.Url != "" {
		if utm := page.Campaign(e.Url); utm != nil {
			e.Utm = utm
		}
		e.Url = s.Page(e.Url)
	}
	if e.Referrer != "" {
		e.Referrer = s.Page(e.Referrer)
	}
}
