package serving

import (
	"cmp"
	"fmt"
	"net/http"
	"net/netip"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/adloom/adloom/internal/consent"
	"github.com/adloom/adloom/internal/web"
	"github.com/adloom/adloom/serving/inventory"
	"github.com/adloom/adloom/topics/event"
	"github.com/adloom/adloom/topics/spelling"
	"github.com/adloom/adloom/topics/targeting"
)

const maxSlots = 50

func (s *Service) getAd(c echo.Context) error {
	return s.withSlot(c, s.browserVisit(c), func(r *request, zone *inventory.Zone, page string) error {
		if r.fromBrowser(page); !r.fill(zone) {
			return c.NoContent(http.StatusNoContent)
		}
		return web.EncodedJSON(c, http.StatusOK, r.body)
	})
}

// withSlot reads one slot from the query.
func (s *Service) withSlot(c echo.Context, v visit, answer func(r *request, zone *inventory.Zone, page string) error) error {
	r := s.begin(v)
	defer r.end()
	var zoneID, page string
	slot := slotFacts{facts: &r.Facts}
	for name, value := range web.Params(c.Request()) {
		switch key, custom := strings.CutPrefix(name, targeting.KeyPrefix); {
		case custom:
			slot.addKey(key, value)
		case name == "zone":
			zoneID = value
		case name == "size":
			slot.addSizes(value)
		case name == "url":
			page = value
		}
	}
	zone, err := r.zone("zone", zoneID)
	if err := cmp.Or(err, slot.faults.Err()); err != nil {
		return err
	}
	web.NoStore(c)
	return answer(r, zone, page)
}

// pageBody asks for several slots. The page's key-values apply to each slot that does not set the key itself.
type pageBody struct {
	URL   string               `json:"url"`
	KV    map[string]web.Words `json:"kv"`
	Slots []struct {
		Zone string               `json:"zone"`
		Size web.Words            `json:"size"`
		KV   map[string]web.Words `json:"kv"`
	} `json:"slots"`
}

func (s *Service) postAds(c echo.Context) error {
	var body pageBody
	if err := web.Bind(c, &body); err != nil {
		return err
	}
	return s.answerPage(c, s.browserVisit(c), &body, func(r *request) { r.fromBrowser(body.URL) })
}

// postTrustedAds serves a server that asks on behalf of a visitor.
func (s *Service) postTrustedAds(c echo.Context) error {
	var body struct {
		pageBody
		Visitor   string `json:"visitor"`
		IP        string `json:"ip"`
		UserAgent string `json:"user_agent"`
		Language  string `json:"language"`
	}
	if err := web.Bind(c, &body); err != nil {
		return err
	}
	var faults spelling.Faults
	address, err := netip.ParseAddr(body.IP)
	if err != nil && body.IP != "" {
		faults.Check("ip", spelling.Not(body.IP, "an IPv4 or IPv6 address"))
	}
	if body.Visitor != "" {
		faults.Check("visitor", event.CheckID(body.Visitor))
	}
	if faults != nil {
		return faults
	}
	v := s.arrive(c.Request())
	s.identify(&v, body.Visitor, body.Visitor != "", s.Requests.DescribeRemote(address, body.UserAgent), consent.Of(v.call).Permissions(s.Vendor))
	return s.answerPage(c, v, &body.pageBody, func(r *request) {
		r.baseURL = append(r.baseURL, s.PublicURL...)
		r.addLanguage(body.Language)
		r.addDomain(body.URL)
	})
}

// answerPage checks every slot before it decides any, so that a refused call reserves nothing.
func (s *Service) answerPage(c echo.Context, v visit, body *pageBody, addFacts func(*request)) error {
	if len(body.Slots) == 0 || len(body.Slots) > maxSlots {
		return web.Refuse(http.StatusBadRequest, "slots", "must have 1 to %d entries", maxSlots)
	}
	r := s.begin(v)
	defer r.end()
	zones := make([]*inventory.Zone, len(body.Slots))
	for i, slot := range body.Slots {
		if zones[i] = r.index.Zone(slot.Zone); zones[i] == nil {
			_, err := r.zone(fmt.Sprintf("slots.%d.zone", i), slot.Zone)
			return err
		}
		if err := r.setSlot(slot.Size, slot.KV, body.KV); err != nil {
			return err
		}
	}
	addFacts(r)
	r.body = append(r.body, `{"ads":[`...)
	for i, slot := range body.Slots {
		if i > 0 {
			r.body = append(r.body, ',')
		}
		if _ = r.setSlot(slot.Size, slot.KV, body.KV); !r.fill(zones[i]) {
			r.body = append(r.body, "null"...)
		}
	}
	r.body = append(r.body, "]}"...)
	return web.EncodedJSON(c, http.StatusOK, r.body)
}

func (r *request) setSlot(sizes []string, own, inherited map[string]web.Words) error {
	r.Facts.Clear(targeting.Size)
	r.Facts.ClearKeys()
	slot := slotFacts{facts: &r.Facts}
	for _, list := range sizes {
		slot.addSizes(list)
	}
	for i, keys := range [...]map[string]web.Words{own, inherited} {
		for name, values := range keys {
			if _, overridden := own[name]; i == 0 || !overridden {
				for _, value := range values {
					slot.addKey(name, value)
				}
			}
		}
	}
	return slot.faults.Err()
}
