package serving

import (
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/adloom/adloom/internal/consent"
	"github.com/adloom/adloom/internal/requestinfo"
	"github.com/adloom/adloom/internal/token"
	"github.com/adloom/adloom/internal/web"
	"github.com/adloom/adloom/serving/decide"
	"github.com/adloom/adloom/serving/inventory"
	"github.com/adloom/adloom/topics/event"
	"github.com/adloom/adloom/topics/macro"
	"github.com/adloom/adloom/topics/pb"
	"github.com/adloom/adloom/topics/profile"
	"github.com/adloom/adloom/topics/spelling"
	"github.com/adloom/adloom/topics/targeting"
)

// request is one call for ads. It is pooled, with its buffers.
type request struct {
	*Service
	*decide.Page
	index *inventory.Index
	// visitor is empty if the decision may not be linked to one.
	visitor string
	// invalid says why its events will not be billed.
	invalid string
	// measured lets third parties' trackers through.
	measured bool
	call     *http.Request
	decision string
	baseURL  []byte
	token    []byte
	body     []byte
	encoded  []byte
	profile  pb.ServingProfile
}

func (s *Service) begin(call *http.Request) *request {
	r := s.requests.Get().(*request)
	r.index, r.visitor, r.baseURL, r.body = s.store.Index(), "", r.baseURL[:0], r.body[:0]
	r.call, r.invalid, r.measured = call, "", false
	r.Reset(r.index, time.Now().UnixMilli())
	return r
}

func (r *request) end() { r.requests.Put(r) }

func (r *request) zone(field, id string) (*inventory.Zone, error) {
	if id == "" {
		return nil, spelling.Faults{{Field: field, Rule: spelling.ErrRequired.Error()}}
	}
	zone := r.index.Zone(id)
	if zone == nil {
		return nil, web.Refuse(http.StatusNotFound, field, "%.80q is not in the catalog", id)
	}
	return zone, nil
}

// loadVisitor adds the visitor's segments and caps. If Redis does not answer, the request goes on without them.
func (r *request) loadVisitor(visitor string, within time.Duration) error {
	lapsedMs := r.lapsedBefore() // before the read, so that the profile is at least as new
	stored, err := r.profiles.read(visitor, r.index.Capped, within)
	if err != nil {
		return err
	}
	// The profile's strings point into the request's buffer, and so last as long as the request.
	p := &r.profile
	p.ResetVT()
	r.encoded = append(r.encoded[:0], stored.profile...)
	if err := p.UnmarshalVTUnsafe(r.encoded); err != nil {
		return err
	}
	profile.Segments(p, r.index.Rules, r.NowMs, func(in profile.Interval) { r.Facts.Add(targeting.Segment, in.Segment) })
	r.History.Reset(p.CapUses, stored.holds, lapsedMs)
	// Impressions that are not linked to the visitor would never count toward a cap.
	r.Known = r.visitor != "" && stored.erased == ""
	return nil
}

// identify uses as much of a visitor as they allow. returning says that they may have a profile.
func (r *request) identify(visitor string, returning bool, client requestinfo.Client, allowed consent.Permissions) {
	client.AddTo(&r.Facts)
	// A tool may have asked for a browser, so its ads are judged by whoever shows them.
	if r.measured = allowed.Allow(consent.Measure); client.Invalid != event.Tool {
		r.invalid = client.Invalid
	}
	if allowed.Allow(consent.BuildProfile | consent.Measure) {
		r.visitor = visitor
	}
	if returning && allowed.Allow(consent.UseProfile) {
		if r.loadVisitor(visitor, r.RedisDeadline) != nil {
			r.Metrics.WithoutProfile.Inc()
		}
	}
}

// Hold implements decide.Holder. It has what the profile's read has left of the deadline. A hold that is given up
// on may still be taken, and then lapses.
func (r *request) Hold(item *inventory.Item) bool {
	run := func(command redis.Cmder) error {
		return r.profiles.run(command, max(time.Until(time.UnixMilli(r.NowMs).Add(r.RedisDeadline)), r.RedisDeadline/8), &r.profiles.holding)
	}
	held, err := r.History.Hold(run, r.profiles.keys.Holds(r.visitor), item.Caps, profile.Hash(r.decision), r.NowMs)
	r.Known = err == nil
	return held
}

// newDecisionID starts with the time, so that ids sort and compress well.
func newDecisionID(nowMs int64) string {
	var id [16]byte
	binary.BigEndian.PutUint64(id[:], uint64(nowMs))
	binary.BigEndian.PutUint64(id[8:], rand.Uint64())
	var text [28]byte
	hex.Encode(text[:], id[2:])
	return string(text[:])
}

// fill decides a slot and logs the decision. If there is an ad, it appends it to the body as JSON.
func (r *request) fill(zone *inventory.Zone) bool {
	r.traffic.Count()
	r.decision = newDecisionID(r.NowMs)
	choice := r.Choose(zone, r)
	key := cmp.Or(r.visitor, r.decision)
	logged := pb.Decision{
		TimeMs: r.NowMs, Visitor: r.visitor, Zone: zone.Config.Id, Site: zone.Config.Site,
		Country: r.Facts.First(targeting.Country), Device: r.Facts.First(targeting.Device),
	}
	if choice.Ad != nil {
		logged.Decision, logged.LineItem, logged.Ad = r.decision, choice.Item.ID, choice.Ad.ID
		logged.Campaign, logged.Advertiser = choice.Item.Campaign, choice.Item.Advertiser
		r.token = r.Tokens.Append(r.token[:0], token.Tracking, &pb.Event{
			Visitor: key, Anonymous: r.visitor == "", Invalid: r.invalid,
			Decision: r.decision, Ad: choice.Ad.ID, Zone: logged.Zone, DecidedMs: r.NowMs,
			Price: choice.Item.Price, Country: logged.Country, Device: logged.Device, CatalogRevision: r.index.Revision,
		})
		r.appendAd(choice, zone)
		r.filled.Inc()
	} else {
		r.unfilled.Inc()
	}
	r.decisions.write(key, &logged)
	return choice.Ad != nil
}

// appendAd writes JSON by hand, which is safe because ids, tokens and host names need no escaping.
func (r *request) appendAd(choice decide.Choice, zone *inventory.Zone) {
	b := append(append(r.body, `{"decision":"`...), r.decision...)
	b = append(append(b, `","zone":"`...), zone.Config.Id...)
	b = append(append(b, `","line_item":"`...), choice.Item.ID...)
	b = append(append(b, `","ad":"`...), choice.Ad.ID...)
	creative := choice.Ad.Creative
	if r.measured {
		creative += choice.Ad.Trackers
	}
	if choice.Ad.HasMacros {
		signals := consent.Of(r.call)
		creative = macro.Values{
			Ad: choice.Ad.ID, LineItem: choice.Item.ID, Campaign: choice.Item.Campaign, Zone: zone.Config.Id, Decision: r.decision,
			ClickURL: string(r.baseURL) + token.ClickPath + string(r.token), GDPR: signals.GDPR, Consent: signals.TCF,
		}.Expand(creative)
	}
	b = append(append(b, `","creative":`...), creative...)
	for _, link := range [...][2]string{
		{`,"impression_url":"`, token.ImpressionPath}, {`,"view_url":"`, token.ViewPath}, {`,"click_url":"`, token.ClickPath},
	} {
		b = append(append(append(b, link[0]...), r.baseURL...), link[1]...)
		b = append(append(b, r.token...), '"')
	}
	b = append(b, '}')
	r.body = b
}
