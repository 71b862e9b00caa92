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
	"github.com/adloom/adloom/internal/token"
	"github.com/adloom/adloom/internal/web"
	"github.com/adloom/adloom/serving/decide"
	"github.com/adloom/adloom/serving/inventory"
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
	visit
	decision string
	baseURL  []byte
	token    []byte
	body     []byte
	encoded  []byte
	profile  pb.ServingProfile
	logged   pb.Decision
}

func (s *Service) begin(v visit) *request {
	r := s.requests.Get().(*request)
	r.visit, r.baseURL, r.body = v, r.baseURL[:0], r.body[:0]
	r.Reset(r.index, v.started.UnixMilli())
	if v.client.AddTo(&r.Facts); v.loaded && r.addProfile() != nil {
		r.Metrics.WithoutProfile.Inc()
	}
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

// addProfile adds the visitor's segments and caps.
func (r *request) addProfile() error {
	// The profile's strings point into the request's buffer, and so last as long as the request.
	p := &r.profile
	p.ResetVT()
	r.encoded = append(r.encoded[:0], r.stored.profile...)
	if err := p.UnmarshalVTUnsafe(r.encoded); err != nil {
		return err
	}
	profile.Segments(p, r.index.Rules, r.NowMs, func(in profile.Interval) { r.Facts.Add(targeting.Segment, in.Segment) })
	r.History.Reset(p.CapUses, r.stored.holds, r.lapsedMs)
	// Impressions that are not linked to the visitor would never count toward a cap.
	r.Known = r.visitor != "" && r.stored.erased == ""
	return nil
}

// Hold implements decide.Holder. It has what the profile's read has left of the deadline. A hold that is given up
// on may still be taken, and then lapses.
func (r *request) Hold(item *inventory.Item) bool {
	run := func(command redis.Cmder) error {
		return r.profiles.run(r.profiles.holding.after(max(time.Until(r.started.Add(r.RedisDeadline)), r.RedisDeadline/8)), command)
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
	logged := &r.logged
	*logged = pb.Decision{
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
	r.decisions.write(key, logged)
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
