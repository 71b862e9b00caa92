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

func refuse(record *kgo.Record, e *pb.Event, reason, detail string) *pb.Invalid {
	const keptBytes = 4 << 10
	return &pb.Invalid{
		TimeMs: time.Now().UnixMilli(), Visitor: visitorOf(record, e), Type: e.GetType(), Reason: reason,
		Detail: strings.ToValidUTF8(detail, "\uFFFD"), Raw: record.Value[:min(len(record.Value), keptBytes)],
	}
}

// admit overwrites e with an event that anyone may have written, and makes it well formed or else says why it is set aside.
func admit(e *pb.Event, record *kgo.Record, now time.Time) *pb.Invalid {
	*e = pb.Event{}
	if err := e.UnmarshalVTUnsafe(record.Value); err != nil {
		return refuse(record, nil, event.Undecodable, err.Error())
	}
	if len(record.Value) > event.MaxBytes && e.Type != event.Merge && e.Type != event.Order {
		return refuse(record, e, event.Malformed, "the record is larger than 32 KB")
	}
	e.ReceivedMs = cmp.Or(e.ReceivedMs, record.Timestamp.UnixMilli())
	if age := now.UnixMilli() - e.ReceivedMs; age > event.Retention.Milliseconds() || -age > event.DecisionWindow.Milliseconds() {
		return refuse(record, e, event.Malformed, "received_ms is far from the present")
	}
	if faults := event.Check(e); faults != nil {
		return refuse(record, e, event.Malformed, faults.Error())
	}
	if e.Type != event.Conversion {
		e.Advertiser, e.Value = "", 0
	}
	e.LineItem, e.Campaign, e.Site, e.Attribution, e.Segments = "", "", "", "", nil
	e.ImpressionMs, e.Implied, e.Cost, e.Budget, e.Sender, e.Sequence = 0, false, 0, nil, 0, 0
	if e.Invalid != "" {
		return setAside(e, e.Invalid)
	}
	return nil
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
