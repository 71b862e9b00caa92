package warehouse

import (
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/adloom/adloom/topics"
	"github.com/adloom/adloom/topics/event"
	"github.com/adloom/adloom/topics/pb"
)

// table is a ClickHouse table that the sink fills. Each also has the columns batch, log_partition and log_offset.
type table struct {
	name    string
	columns string
	// replacing tables keep the newest row of a key, so inserting a row twice does no harm.
	// The others are partitioned by the month of their first column.
	replacing bool
}

var (
	pixels    = &table{name: "raw_pixels", columns: "time, visitor, joined, removed, expires"}
	pageviews = &table{name: "raw_pageviews", columns: "time, visitor, url, country, device"}
	adEvents  = &table{name: "raw_ad_events", columns: "impression_time, time, type, visitor, decision, ad, line_item, " +
		"campaign, advertiser, zone, site, segments, country, device, cost, implied"}
	invalid  = &table{name: "raw_invalid", columns: "time, visitor, type, reason, detail, decision, ad, zone"}
	sessions = &table{name: "raw_sessions", replacing: true,
		columns: "visitor, id, started, ended, pageviews, impressions, clicks, conversions, merged"}
	audiences = &table{name: "raw_audiences", replacing: true, columns: "visitor, lapses, segments, since, until"}
)

// source says how a topic's records become rows. A nil row is no row.
type source struct {
	table *table
	row   func(*kgo.Record) ([]any, error)
}

var sources = map[*topics.Spec]source{
	topics.Pixels.Spec:      from(topics.Pixels, pixels, pixelRow),
	topics.Pageviews.Spec:   from(topics.Pageviews, pageviews, pageviewRow),
	topics.Impressions.Spec: from(topics.Impressions, adEvents, adEventRow),
	topics.Views.Spec:       from(topics.Views, adEvents, adEventRow),
	topics.Clicks.Spec:      from(topics.Clicks, adEvents, adEventRow),
	topics.Conversions.Spec: from(topics.Conversions, adEvents, adEventRow),
	topics.Invalid.Spec:     from(topics.Invalid, invalid, invalidRow),
	topics.Sessions.Spec:    from(topics.Sessions, sessions, sessionRow),
	// Memberships come from the compacted topic, which unlike their stream can always rebuild them.
	topics.Profiles.Spec: {audiences, audienceRow},
}

// Topics lists what the warehouse reads.
func Topics() (specs []*topics.Spec) {
	for spec := range sources {
		specs = append(specs, spec)
	}
	return specs
}

func from[M any, P topics.Message[M]](topic topics.Topic[M, P], into *table, row func(P) []any) source {
	return source{into, func(record *kgo.Record) ([]any, error) {
		message, err := topic.Decode(record.Value)
		if err != nil {
			return nil, err
		}
		return row(message), nil
	}}
}

func at(unixMs int64) time.Time { return time.UnixMilli(unixMs).UTC() }

func pixelRow(e *pb.Event) []any {
	return []any{at(e.TimeMs), e.Visitor, e.Join, e.Leave, uint32(e.ExpiresS)}
}

func pageviewRow(e *pb.Event) []any {
	return []any{at(e.TimeMs), e.Visitor, e.Url, e.Country, e.Device}
}

func adEventRow(e *pb.Event) []any {
	return []any{
		at(e.ImpressionMs), at(e.TimeMs), event.TypeName(e.Type), e.Visitor, e.Decision, e.Ad, e.LineItem,
		e.Campaign, e.Advertiser, e.Zone, e.Site, e.Segments, e.Country, e.Device, e.Cost, e.Implied,
	}
}

func invalidRow(i *pb.Invalid) []any {
	return []any{
		at(i.TimeMs), i.Visitor, event.TypeName(i.Type), i.Reason, i.Detail,
		i.Event.GetDecision(), i.Event.GetAd(), i.Event.GetZone(),
	}
}

func sessionRow(s *pb.Session) []any {
	return []any{s.Visitor, s.Id, at(s.StartedMs), at(s.EndedMs), s.Pageviews, s.Impressions, s.Clicks, s.Conversions, s.Merged}
}

func audienceRow(record *kgo.Record) ([]any, error) {
	var p pb.ServingProfile
	if err := p.UnmarshalVT(record.Value); err != nil || len(p.Memberships) == 0 {
		return nil, err
	}
	segments := make([]string, len(p.Memberships))
	since, until := make([]int64, len(segments)), make([]int64, len(segments))
	for i, m := range p.Memberships {
		segments[i], since[i], until[i] = m.Segment, m.SinceMs, m.UntilMs
	}
	return []any{string(record.Key), at(p.LapsesMs), segments, since, until}, nil
}
