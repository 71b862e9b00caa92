// Package event holds the rules that an event must keep, whoever sends it.
package event

import (
	"fmt"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/adloom/adloom/topics/pb"
	"github.com/adloom/adloom/topics/spelling"
	"github.com/adloom/adloom/topics/targeting"
)

// The event types.
const (
	Pixel      = pb.EventType_EVENT_TYPE_PIXEL
	Pageview   = pb.EventType_EVENT_TYPE_PAGEVIEW
	Impression = pb.EventType_EVENT_TYPE_IMPRESSION
	View       = pb.EventType_EVENT_TYPE_VIEW
	Click      = pb.EventType_EVENT_TYPE_CLICK
	Conversion = pb.EventType_EVENT_TYPE_CONVERSION
)

// Reasons for which a record is set aside.
const (
	Undecodable = "undecodable"
	Malformed   = "malformed"
	Duplicate   = "duplicate"
	Expired     = "expired"
	Altered     = "altered"
	Mismatch    = "mismatch"
	Rate        = "rate"
	Limit       = "limit"
	Head        = "head"
	Prefetch    = "prefetch"
)

// Limits on an event.
const (
	// Retention is how long the warehouse keeps an event, and so how old one may be.
	Retention = 1095 * 24 * time.Hour
	// DecisionWindow is how long after a decision its events are counted.
	DecisionWindow = 24 * time.Hour
	// MaxBytes bounds an encoded event.
	MaxBytes = 32 << 10
	// MaxURL bounds a page's address.
	MaxURL = 4096
	// MaxExpires bounds a membership, in seconds.
	MaxExpires = 10 * 366 * 24 * 60 * 60

	maxAhead    = 24 * time.Hour
	maxID       = 256
	maxSegments = 200
)

var typeNames = []string{"", "pixel", "pageview", "impression", "view", "click", "conversion"}

// TypeName is the word for a type in APIs and SQL, and empty for an unknown one.
func TypeName(t pb.EventType) string {
	if t < 0 || int(t) >= len(typeNames) {
		return ""
	}
	return typeNames[t]
}

// TypeNamed is the inverse of TypeName, in any letter case.
func TypeNamed(name string) pb.EventType {
	for t, known := range typeNames {
		if strings.EqualFold(name, known) {
			return pb.EventType(t)
		}
	}
	return pb.EventType_EVENT_TYPE_UNSPECIFIED
}

// Check puts an event's codes in their canonical spelling and returns the rules that it breaks.
// Fields are named as in the HTTP API. ReceivedMs must be set.
func Check(e *pb.Event) spelling.Faults {
	var faults spelling.Faults
	faults.Check("visitor", CheckID(e.Visitor))
	if e.Id != "" {
		faults.Check("id", CheckID(e.Id))
	}
	if e.TimeMs == 0 {
		e.TimeMs = e.ReceivedMs
	}
	switch {
	case e.TimeMs < e.ReceivedMs-Retention.Milliseconds():
		faults.Add("time", "is older than the warehouse's retention of %d days", Retention/(24*time.Hour))
	case e.TimeMs > e.ReceivedMs+maxAhead.Milliseconds():
		faults.Add("time", "is more than a day in the future")
	}
	optional(&faults, "country", &e.Country, targeting.Country.Canonical)
	optional(&faults, "device", &e.Device, targeting.Device.Canonical)
	optional(&faults, "zone", &e.Zone, spelling.ID)
	optional(&faults, "invalid", &e.Invalid, spelling.Code)
	if len(e.Url) > MaxURL || !utf8.ValidString(e.Url) {
		faults.Add("url", "must be UTF-8 of at most %d bytes", MaxURL)
	}
	switch e.Type {
	case Pixel:
		checkPixel(e, &faults)
	case Pageview:
		if e.Url == "" {
			faults.Add("url", "is required")
		}
	case Impression, View, Click, Conversion:
		checkAdEvent(e, &faults)
	default:
		faults.Add("type", "must be one of %s", strings.Join(typeNames[1:], ", "))
	}
	return faults
}

// CheckID checks an id that a sender chooses freely, such as a visitor's.
func CheckID(id string) error {
	switch {
	case id == "":
		return spelling.ErrRequired
	case len(id) > maxID || !utf8.ValidString(id) || strings.ContainsFunc(id, unicode.IsControl):
		return fmt.Errorf("must be UTF-8 of at most %d bytes, without control characters", maxID)
	}
	return nil
}

func optional(faults *spelling.Faults, field string, value *string, canonical func(string) (string, error)) {
	if *value != "" {
		var err error
		*value, err = canonical(*value)
		faults.Check(field, err)
	}
}

func checkPixel(e *pb.Event, faults *spelling.Faults) {
	if count := len(e.Join) + len(e.Leave); count == 0 {
		faults.Add("segment", "is required, unless there is a segment to remove")
	} else if count > maxSegments {
		faults.Add("segment", "may name at most %d segments at once", maxSegments)
		return
	}
	e.Join = spelling.Set(faults, "segment", e.Join, spelling.Code)
	e.Leave = spelling.Set(faults, "remove", e.Leave, spelling.Code)
	if e.ExpiresS < 0 || e.ExpiresS > MaxExpires {
		faults.Add("expires", "must be a number of seconds, up to ten years")
	}
}

func checkAdEvent(e *pb.Event, faults *spelling.Faults) {
	if e.Invalid == Altered {
		return // nothing in an altered token is believed, so there is nothing to check
	}
	faults.Check("decision", CheckID(e.Decision))
	var err error
	e.Ad, err = spelling.ID(e.Ad)
	faults.Check("ad", err)
	for _, price := range []int64{e.Price.GetCpm(), e.Price.GetCpc(), e.Price.GetCpa()} {
		if price < 0 || price > spelling.MaxMoney {
			faults.Add("price", "is out of range")
		}
	}
}
