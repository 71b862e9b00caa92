package visitor

import (
	"cmp"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/adloom/adloom/topics"
	"github.com/adloom/adloom/topics/event"
	"github.com/adloom/adloom/topics/pb"
)

// admit returns the well-formed event in a record that anyone may have written, or else why it is set aside.
func admit(record *kgo.Record, now time.Time) (*pb.Event, *pb.Invalid) {
	refuse := func(e *pb.Event, reason, detail string) (*pb.Event, *pb.Invalid) {
		const keptBytes = 4 << 10
		visitor := cmp.Or(e.GetVisitor(), string(record.Key))
		if event.CheckID(visitor) != nil {
			visitor = ""
		}
		return nil, &pb.Invalid{
			TimeMs: now.UnixMilli(), Visitor: visitor, Type: e.GetType(), Reason: reason,
			Detail: strings.ToValidUTF8(detail, "\uFFFD"), Raw: record.Value[:min(len(record.Value), keptBytes)],
		}
	}
	e, err := topics.Events.Decode(record.Value)
	if err != nil {
		return refuse(nil, event.Undecodable, err.Error())
	}
	if len(record.Value) > event.MaxBytes && e.Type != event.Merge && e.Type != event.Order {
		return refuse(e, event.Malformed, "the record is larger than 32 KB")
	}
	e.ReceivedMs = cmp.Or(e.ReceivedMs, record.Timestamp.UnixMilli())
	if age := now.UnixMilli() - e.ReceivedMs; age > event.Retention.Milliseconds() || -age > event.DecisionWindow.Milliseconds() {
		return refuse(e, event.Malformed, "received_ms is far from the present")
	}
	if faults := event.Check(e); faults != nil {
		return refuse(e, event.Malformed, faults.Error())
	}
	if e.Type != event.Conversion {
		e.Advertiser, e.Value = "", 0
	}
	e.LineItem, e.Campaign, e.Site, e.Attribution, e.Segments = "", "", "", "", nil
	e.ImpressionMs, e.Implied, e.Cost, e.Budget = 0, false, 0, nil
	if e.Invalid != "" {
		return nil, setAside(e, e.Invalid)
	}
	return e, nil
}

func setAside(e *pb.Event, reason string) *pb.Invalid {
	if e.Type == event.Order {
		if conversion, err := topics.Events.Decode(e.Carried); err == nil {
			e = conversion
		}
	}
	if e.Carried, e.Account, e.Text = nil, "", ""; e.Anonymous {
		e.Visitor = ""
	}
	return &pb.Invalid{TimeMs: e.TimeMs, Visitor: e.Visitor, Type: e.Type, Reason: reason, Event: e}
}
