// Package event holds the rules that an event must keep, whoever sends it.
package event

import (
	"fmt"
	"slices"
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
	Data       = pb.EventType_EVENT_TYPE_DATA
	Read       = pb.EventType_EVENT_TYPE_READ
	SignIn     = pb.EventType_EVENT_TYPE_SIGN_IN
	Erase      = pb.EventType_EVENT_TYPE_ERASE
	Merge      = pb.EventType_EVENT_TYPE_MERGE
	Order      = pb.EventType_EVENT_TYPE_ORDER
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
	Crawler     = "crawler"
	Tool        = "tool"
	Address     = "address"
	NoConsent   = "no_consent"
	Erased      = "erased"
)

var reasons = []string{Undecodable, Malformed, Duplicate, Expired, Altered, Mismatch, Rate, Limit, Head, Prefetch, Crawler, Tool, Address, NoConsent, Erased}

// KnownReason is the reason, or "other" for one that another producer has made up.
func KnownReason(reason string) string {
	if slices.Contains(reasons, reason) {
		return reason
	}
	return "other"
}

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

	maxAhead     = 24 * time.Hour
	maxID        = 256
	maxSegments  = 200
	maxKeyValues = 50
	maxText      = 1024
)

var typeNames = []string{"", "pixel", "pageview", "impression", "view", "click", "conversion", "data", "read", "sign_in", "erase", "merge", "order"}

// TypeName is the word for a type in APIs and SQL, and empty for an unknown one.
func TypeName(t pb.EventType) string {
	if t < 0 || int(t) >= len(typeNames) {
		return ""
	}
	return typeNames[t]
}

// TypeNamed is the inverse of TypeName, in any letter case, for the types that are not internal.
func TypeNamed(name string) pb.EventType {
	for t, known := range typeNames[:Merge] {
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
	if e.ExpiresS < 0 || e.ExpiresS > MaxExpires {
		faults.Add("expires", "must be a number of seconds, up to ten years")
	}
	for _, text := range [...]struct {
		field, value string
		longest      int
	}{{"url", e.Url, MaxURL}, {"referrer", e.Referrer, MaxURL}, {"value", e.Text, maxText}, {"order", e.Order, maxID}} {
		if len(text.value) > text.longest || !utf8.ValidString(text.value) {
			faults.Add(text.field, "must be UTF-8 of at most %d bytes", text.longest)
		}
	}
	switch {
	case e.Invalid == Altered: // nothing in its token is believed, so there is nothing to check
	case e.Type == Pixel:
		checkPixel(e, &faults)
	case e.Type == Pageview:
		checkPageview(e, &faults)
	case e.Type == Conversion:
		checkConversion(e, &faults)
	case Billable(e.Type):
		checkAdEvent(e, &faults)
	case e.Type == Data || e.Type == Read:
		required(&faults, "name", &e.Name, spelling.ID)
	case e.Type == SignIn:
		faults.Check("account", CheckID(e.Account))
	case TypeName(e.Type) == "":
		faults.Add("type", "must be one of %s", strings.Join(typeNames[1:Merge], ", "))
	}
	return faults
}

// Billable reports whether events of a type can be charged for.
func Billable(t pb.EventType) bool { return Impression <= t && t <= Conversion }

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

func required(faults *spelling.Faults, field string, value *string, canonical func(string) (string, error)) {
	var err error
	*value, err = canonical(*value)
	faults.Check(field, err)
}

func optional(faults *spelling.Faults, field string, value *string, canonical func(string) (string, error)) {
	if *value != "" {
		required(faults, field, value, canonical)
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
}

func checkPageview(e *pb.Event, faults *spelling.Faults) {
	if e.Url == "" {
		faults.Add("url", "is required")
	}
	if len(e.Kv) > maxKeyValues {
		faults.Add("kv", "may have at most %d values", maxKeyValues)
		return
	}
	e.Kv = spelling.Set(faults, "kv", e.Kv, targeting.Text)
}

func checkConversion(e *pb.Event, faults *spelling.Faults) {
	optional(faults, "name", &e.Name, targeting.Text)
	optional(faults, "advertiser", &e.Advertiser, spelling.ID)
	if e.Order = strings.TrimSpace(e.Order); e.Value < 0 || e.Value > spelling.MaxMoney {
		faults.Add("value", "is out of range")
	}
	if e.Decision != "" || e.Ad != "" {
		checkAdEvent(e, faults)
	}
}

func checkAdEvent(e *pb.Event, faults *spelling.Faults) {
	faults.Check("decision", CheckID(e.Decision))
	required(faults, "ad", &e.Ad, spelling.ID)
	for _, price := range []int64{e.Price.GetCpm(), e.Price.GetCpc(), e.Price.GetCpa()} {
		if price < 0 || price > spelling.MaxMoney {
			faults.Add("price", "is out of range")
		}
	}
}
