// Package topics is the typed registry of Adloom's Kafka topics, with the means to create, write and read them.
package topics

import (
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"google.golang.org/protobuf/proto"

	"github.com/adloom/adloom/topics/pb"
)

const (
	day     = 24 * time.Hour
	forever = 0
)

// The topics.
var (
	Events = stream[pb.Event](Spec{Name: "events", Key: "visitor", Retention: 30 * day,
		Holds: "Every raw event, unchecked. The one topic that other producers write to."})
	Catalog = stream[pb.CatalogChange](Spec{Name: "catalog", Key: "none", Retention: forever, Single: true,
		Holds: "Changes to the catalog: its master copy and audit trail."})
	Decisions = stream[pb.Decision](Spec{Name: "decisions", Key: "visitor", Retention: 7 * day,
		Holds: "Ad requests and their outcomes. Best effort: dropped rather than delay an ad."})
	Pixels      = checked("pixels", "Valid pixels, each once.")
	Pageviews   = checked("pageviews", "Valid page views, each once.")
	Impressions = checked("impressions", "At most one impression per decision, with its cost.")
	Views       = checked("views", "At most one view per decision.")
	Clicks      = checked("clicks", "At most one click per decision, with its cost.")
	Conversions = checked("conversions", "Valid conversions, with their cost.")
	Invalid     = stream[pb.Invalid](Spec{Name: "invalid", Key: "visitor", Retention: 30 * day,
		Holds: "Whatever was set aside, with the reason."})
	Sessions = stream[pb.Session](Spec{Name: "sessions", Key: "visitor", Retention: 30 * day,
		Holds: "Each new version of a session."})
	Memberships = stream[pb.MembershipChange](Spec{Name: "memberships", Key: "visitor", Retention: 30 * day,
		Holds: "Each change to a segment membership."})
	// It outlasts the other streams, so that whoever replays them still learns whom to leave out.
	Erasures = stream[pb.Erasure](Spec{Name: "erasures", Key: "visitor", Retention: 45 * day,
		Holds: "Visitors who were erased."})
	Unbilled = stream[pb.Event](Spec{Name: "unbilled", Key: "line item", Retention: 30 * day,
		Holds: "Internal: valid ad events on their way to being charged."})
	Profiles = table[pb.Profile](Spec{Name: "profiles", Key: "visitor",
		Holds: "Each visitor's state. Redis is its view."})
	Delivery = table[pb.Delivery](Spec{Name: "delivery", Key: "line item",
		Holds: "Each line item's counts, spend, reach and click rates."})
	Index = table[pb.IndexRecord](Spec{Name: "index", Key: "zone or line item", Single: true,
		Holds: "Internal: the serving index."})
	Keys         = table[pb.ApiKey](Spec{Name: "keys", Key: "hash", Single: true, Holds: "Internal: API keys."})
	Images       = stream[pb.Image](Spec{Name: "images", Key: "hash", Retention: forever, Single: true, Holds: "Internal: uploaded images."})
	Installation = table[pb.Installation](Spec{Name: "installation", Key: "none", Single: true,
		Holds: "Internal: the format and the partition count of these topics."})
)

// All lists every topic.
var All = []*Spec{
	Events.Spec, Catalog.Spec, Decisions.Spec, Pixels.Spec, Pageviews.Spec, Impressions.Spec, Views.Spec,
	Clicks.Spec, Conversions.Spec, Invalid.Spec, Sessions.Spec, Memberships.Spec, Erasures.Spec,
	Unbilled.Spec, Profiles.Spec, Delivery.Spec, Index.Spec, Keys.Spec, Images.Spec, Installation.Spec,
}

// ByEventType gives the topic in which valid events of a type end up.
var ByEventType = map[pb.EventType]Topic[pb.Event, *pb.Event]{
	pb.EventType_EVENT_TYPE_PIXEL:      Pixels,
	pb.EventType_EVENT_TYPE_PAGEVIEW:   Pageviews,
	pb.EventType_EVENT_TYPE_IMPRESSION: Impressions,
	pb.EventType_EVENT_TYPE_VIEW:       Views,
	pb.EventType_EVENT_TYPE_CLICK:      Clicks,
	pb.EventType_EVENT_TYPE_CONVERSION: Conversions,
}

// Spec describes a topic apart from its message type.
type Spec struct {
	Name      string // without the cluster's prefix
	Key       string
	Holds     string
	Table     bool          // compacted: the latest record of a key stands
	Single    bool          // one partition, rather than the cluster's count
	Retention time.Duration // of a new stream; zero is forever
	New       func() proto.Message
}

// Message is a pointer to the generated type M.
type Message[M any] interface {
	*M
	proto.Message
	SizeVT() int
	MarshalToSizedBufferVT([]byte) (int, error)
	MarshalVT() ([]byte, error)
	UnmarshalVT([]byte) error
}

// Topic is a topic whose values are of type M.
type Topic[M any, P Message[M]] struct{ *Spec }

func stream[M any, P Message[M]](spec Spec) Topic[M, P] {
	spec.New = func() proto.Message { return P(new(M)) }
	return Topic[M, P]{&spec}
}

func table[M any, P Message[M]](spec Spec) Topic[M, P] {
	spec.Table = true
	return stream[M, P](spec)
}

func checked(name, holds string) Topic[pb.Event, *pb.Event] {
	return stream[pb.Event](Spec{Name: name, Key: "visitor", Retention: 30 * day, Holds: holds})
}

// Record encodes a message for its key's partition. A nil message is a tombstone.
func (t Topic[M, P]) Record(cluster *Cluster, key string, message P) *kgo.Record {
	record := t.RecordIn(cluster, 0, key, message)
	if !t.Single {
		record.Partition = cluster.partitionOf(record)
	}
	return record
}

// RecordIn is Record for a given partition.
func (t Topic[M, P]) RecordIn(cluster *Cluster, partition int32, key string, message P) *kgo.Record {
	record := &kgo.Record{Topic: cluster.Name(t.Spec), Partition: partition, Key: []byte(key)}
	record.Value, _ = message.MarshalVT() // generated marshalling of proto3 cannot fail
	return record
}

// Decode decodes a record's value.
func (Topic[M, P]) Decode(value []byte) (P, error) {
	message := P(new(M))
	return message, message.UnmarshalVT(value)
}
