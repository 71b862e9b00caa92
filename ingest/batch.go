package ingest

import (
	"bytes"
	"net/http"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/adloom/adloom/internal/web"
	"github.com/adloom/adloom/topics/catalog"
	"github.com/adloom/adloom/topics/event"
	"github.com/adloom/adloom/topics/pb"
	"github.com/adloom/adloom/topics/spelling"
)

const (
	maxBatchLines = 10_000
	maxBatchBytes = 64 << 20
)

// trustedEvent is one line of a batch.
type trustedEvent struct {
	Type       string               `json:"type"`
	Visitor    string               `json:"visitor"`
	ID         string               `json:"id"`
	Time       string               `json:"time"`
	URL        string               `json:"url"`
	Segment    web.Words            `json:"segment"`
	Remove     web.Words            `json:"remove"`
	Expires    int64                `json:"expires"`
	Decision   string               `json:"decision"`
	Ad         string               `json:"ad"`
	Zone       string               `json:"zone"`
	Country    string               `json:"country"`
	Device     string               `json:"device"`
	Referrer   string               `json:"referrer"`
	KV         map[string]web.Words `json:"kv"`
	Name       string               `json:"name"`
	Value      web.Words            `json:"value"`
	Order      web.Words            `json:"order"`
	Advertiser string               `json:"advertiser"`
	Account    string               `json:"account"`
}

// postEvents stores all of a batch or, if any line is wrong, none of it.
func (s *Service) postEvents(c echo.Context) error {
	body, err := web.Body(c, maxBatchBytes)
	if err != nil {
		return err
	}
	now, snapshot := time.Now(), s.Catalog.Snapshot()
	var batch []*pb.Event
	var faults spelling.Faults
	number, events := 0, 0
	for line := range bytes.Lines(bytes.TrimPrefix(body, []byte("\uFEFF"))) {
		if number++; len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		if events++; events > maxBatchLines {
			return web.Refuse(http.StatusRequestEntityTooLarge, "body", "must have at most %d events", maxBatchLines)
		}
		e, broken := parseLine(line, snapshot, now)
		for _, fault := range broken {
			fault.Line = number
			faults = append(faults, fault)
		}
		if faults == nil {
			batch = append(batch, e)
		}
	}
	if faults != nil {
		return faults
	}
	if err := s.take(batch...); err != nil {
		return err
	}
	return web.JSON(c, http.StatusOK, map[string]int{"accepted": len(batch)})
}

func parseLine(line []byte, snapshot *catalog.Snapshot, now time.Time) (*pb.Event, spelling.Faults) {
	if len(line) > event.MaxBytes/2 {
		return nil, spelling.Faults{{Field: "event", Rule: "must be at most 16 KB"}}
	}
	var sent trustedEvent
	if faults := web.DecodeJSON(line, &sent); faults != nil {
		return nil, faults
	}
	e := &pb.Event{
		Type: event.TypeNamed(sent.Type), Visitor: sent.Visitor, Id: sent.ID,
		Url: sent.URL, ExpiresS: sent.Expires, Decision: sent.Decision, Ad: sent.Ad, Zone: sent.Zone,
		Country: sent.Country, Device: sent.Device, Referrer: sent.Referrer, Name: sent.Name, Order: strings.Join(sent.Order, ","),
		Advertiser: sent.Advertiser, Account: sent.Account,
	}
	for _, codes := range sent.Segment {
		e.Join = spelling.List(e.Join, codes)
	}
	for _, codes := range sent.Remove {
		e.Leave = spelling.List(e.Leave, codes)
	}
	for key, values := range sent.KV {
		for _, value := range values {
			e.Kv = appendKeyValue(e.Kv, key, value)
		}
	}
	var faults spelling.Faults
	if value := strings.Join(sent.Value, ","); e.Type == event.Conversion {
		e.Value = amount(value, &faults)
	} else {
		e.Text = value
	}
	for _, code := range e.Join {
		if snapshot.Rules[strings.ToLower(code)] != 0 {
			faults.Add("segment", "%q has a rule, which alone says who is in it", code)
		}
	}
	if sent.Time != "" {
		if at, err := time.Parse(time.RFC3339, sent.Time); err != nil {
			faults.Check("time", spelling.Not(sent.Time, "an RFC 3339 time such as 2027-01-02T10:00:00Z"))
		} else {
			e.TimeMs = max(at.UnixMilli(), 1) // zero would mean "now"
		}
	}
	return e, append(faults, prepare(e, snapshot, now)...)
}
