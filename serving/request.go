package serving

import (
	"context"
	"encoding/binary"
	"encoding/hex"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/adloom/adloom/internal/token"
	"github.com/adloom/adloom/internal/web"
	"github.com/adloom/adloom/serving/decide"
	"github.com/adloom/adloom/serving/inventory"
	"github.com/adloom/adloom/topics/pb"
	"github.com/adloom/adloom/topics/profile"
	"github.com/adloom/adloom/topics/spelling"
	"github.com/adloom/adloom/topics/targeting"
)

// holdWithin is longer than the deadline of a read: Redis has just answered one, and a hold that is
// given up on may still be taken.
const holdWithin = 250 * time.Millisecond

// request is one call for ads. It is pooled, with its buffers.
type request struct {
	*Service
	*decide.Page
	index    *inventory.Index
	visitor  string
	decision string
	baseURL  []byte
	token    []byte
	body     []byte
	encoded  []byte
	profile  pb.ServingProfile
}

func (s *Service) begin(now time.Time) (*request, error) {
	if !s.Loaded() {
		return nil, web.Fail(http.StatusServiceUnavailable, "the index is still loading; try again")
	}
	r := s.requests.Get().(*request)
	r.index, r.visitor, r.baseURL, r.body = s.store.Index(), "", r.baseURL[:0], r.body[:0]
	r.Reset(r.index, now.UnixMilli())
	return r, nil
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
func (r *request) loadVisitor(within time.Duration) error {
	lapsedMs := r.lapsedBefore() // before the read, so that the profile is at least as new
	encoded, holds, err := r.profiles.read(r.visitor, r.index.Capped, within)
	if err != nil {
		return err
	}
	// The profile's strings point into the request's buffer, and so last as long as the request.
	p := &r.profile
	p.ResetVT()
	r.encoded = append(r.encoded[:0], encoded...)
	if err := p.UnmarshalVTUnsafe(r.encoded); err != nil {
		return err
	}
	for _, m := range p.Memberships {
		if profile.Active(m, p.LapsesMs, r.NowMs) {
			r.Facts.Add(targeting.Segment, m.Segment)
		}
	}
	r.History.Reset(p.CapUses, holds, lapsedMs)
	r.Known = true
	return nil
}

// Hold implements decide.Holder.
func (r *request) Hold(item *inventory.Item) bool {
	ctx, cancel := context.WithTimeout(context.Background(), max(holdWithin, r.RedisDeadline))
	defer cancel()
	held, err := r.History.Hold(ctx, r.Redis, r.profiles.keys.Holds(r.visitor), item.Caps, profile.Hash(r.decision), r.NowMs)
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
	logged := pb.Decision{
		TimeMs: r.NowMs, Visitor: r.visitor, Zone: zone.Config.Id, Site: zone.Config.Site,
		Country: r.Facts.First(targeting.Country), Device: r.Facts.First(targeting.Device),
	}
	if choice.Ad != nil {
		logged.Decision, logged.LineItem, logged.Ad = r.decision, choice.Item.ID, choice.Ad.ID
		r.token = r.Tokens.Append(r.token[:0], &pb.Event{
			Visitor: r.visitor, Decision: r.decision, Ad: choice.Ad.ID, Zone: logged.Zone, DecidedMs: r.NowMs,
			Price: choice.Item.Price, Country: logged.Country, Device: logged.Device, CatalogRevision: r.index.Revision,
		})
		r.appendAd(choice, zone)
	}
	r.decisions.write(&logged)
	return choice.Ad != nil
}

// appendAd writes JSON by hand, which is safe because ids, tokens and host names need no escaping.
func (r *request) appendAd(choice decide.Choice, zone *inventory.Zone) {
	b := append(append(r.body, `{"decision":"`...), r.decision...)
	b = append(append(b, `","zone":"`...), zone.Config.Id...)
	b = append(append(b, `","line_item":"`...), choice.Item.ID...)
	b = append(append(b, `","ad":"`...), choice.Ad.ID...)
	b = append(append(b, `","creative":`...), choice.Ad.Creative...)
	for _, link := range [...][2]string{
		{`,"impression_url":"`, token.ImpressionPath}, {`,"view_url":"`, token.ViewPath}, {`,"click_url":"`, token.ClickPath},
	} {
		b = append(append(append(b, link[0]...), r.baseURL...), link[1]...)
		b = append(append(b, r.token...), '"')
	}
	b = append(b, '}')
	r.body = b
}
