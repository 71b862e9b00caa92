package warehouse

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/adloom/adloom/topics"
	"github.com/adloom/adloom/topics/event"
	"github.com/adloom/adloom/topics/pb"
	"github.com/adloom/adloom/topics/profile"
)

// table is a ClickHouse table that the sink fills. Each also has the columns batch, log_partition and log_offset.
type table struct {
	name    string
	columns []string
	// replacing tables keep the newest row of a key, so inserting a row twice does no harm.
	// The others are partitioned by the month of their first column.
	replacing bool
	// version says, for a replacing table, what tells a visitor's rows apart, and whether the table keeps this one.
	version func(row []any, offset int64) (key any, kept bool)
	// personal are the columns that an erasure empties, so that what is billed stays. With none, it deletes the row.
	personal []string
}

const utmColumns = "utm_source utm_medium utm_campaign utm_term utm_content"

var (
	pixels    = &table{name: "raw_pixels", personal: []string{"visitor"}, columns: strings.Fields("time visitor joined removed expires")}
	pageviews = &table{name: "raw_pageviews", personal: []string{"visitor"}, columns: strings.Fields("time visitor url referrer kv country device " + utmColumns)}
	adEvents  = &table{name: "raw_ad_events", personal: []string{"visitor", "order_id"}, columns: strings.Fields(`impression_time time type visitor
		decision ad line_item campaign advertiser zone site segments country device cost implied name value order_id attribution`)}
	invalid  = &table{name: "raw_invalid", personal: []string{"visitor", "detail"}, columns: strings.Fields("time visitor type reason detail decision ad zone")}
	sessions = &table{
		name: "raw_sessions", replacing: true, columns: strings.Fields(`visitor id started ended pageviews impressions clicks conversions merged
			country device entry_time entry_page exit_time exit_page referrer ` + utmColumns),
		version: func(row []any, _ int64) (any, bool) { return row[1], time.Since(row[3].(time.Time)) < event.Retention },
	}
	memberships = &table{
		name: "raw_memberships", replacing: true, columns: strings.Fields("segment visitor changed rule since until"),
		version: func(_ []any, offset int64) (any, bool) { return offset, true },
	}
	audiences = &table{
		name: "raw_audiences", replacing: true, columns: strings.Fields("visitor lapses segments since until rules"),
		version: func(row []any, _ int64) (any, bool) { return nil, row[1].(time.Time).After(time.Now()) },
	}
	tables = []*table{pixels, pageviews, adEvents, invalid, sessions, memberships, audiences}
)

// source says how a topic's records become rows. A nil row is no row.
type source struct {
	table *table
	row   func(*kgo.Record) ([]any, error)
	// own is SQL for the table's rows that come from this topic.
	own string
}

func (s source) ofType(name string) source { return source{s.table, s.row, "type = '" + name + "'"} }

var sources = map[*topics.Spec]source{
	topics.Pixels.Spec:      from(topics.Pixels, pixels, pixelRow),
	topics.Pageviews.Spec:   from(topics.Pageviews, pageviews, pageviewRow),
	topics.Impressions.Spec: from(topics.Impressions, adEvents, adEventRow).ofType("impression"),
	topics.Views.Spec:       from(topics.Views, adEvents, adEventRow).ofType("view"),
	topics.Clicks.Spec:      from(topics.Clicks, adEvents, adEventRow).ofType("click"),
	topics.Conversions.Spec: from(topics.Conversions, adEvents, adEventRow).ofType("conversion"),
	topics.Invalid.Spec:     from(topics.Invalid, invalid, invalidRow),
	topics.Sessions.Spec:    from(topics.Sessions, sessions, sessionRow),
	topics.Decisions.Spec:   from(topics.Decisions, adEvents, requestRow).ofType("request"),
	topics.Memberships.Spec: from(topics.Memberships, memberships, membershipRow),
	// Present memberships come from the compacted topic, which unlike their stream can always rebuild them.
	topics.Profiles.Spec: {audiences, audienceRow, "true"},
}

func sourceTopics() []*topics.Spec {
	return slices.DeleteFunc(slices.Clone(topics.All), func(spec *topics.Spec) bool { return sources[spec].table == nil })
}

// Topics lists all that the warehouse reads.
func Topics() []*topics.Spec {
	return append(sourceTopics(), topics.Catalog.Spec, topics.Erasures.Spec)
}

func from[M any, P topics.Message[M]](topic topics.Topic[M, P], into *table, row func(P) []any) source {
	return source{into, func(record *kgo.Record) ([]any, error) {
		message, err := topic.Decode(record.Value)
		if err != nil {
			return nil, err
		}
		return row(message), nil
	}, "true"}
}

func at(unixMs int64) time.Time { return time.UnixMilli(unixMs).UTC() }

func pixelRow(e *pb.Event) []any {
	return []any{at(e.TimeMs), e.Visitor, e.Join, e.Leave, uint32(e.ExpiresS)}
}

func pageviewRow(e *pb.Event) []any {
	return withUtm([]any{at(e.TimeMs), e.Visitor, e.Url, e.Referrer, e.Kv, e.Country, e.Device}, e.Utm)
}

func withUtm(row []any, utm *pb.Utm) []any {
	return append(row, utm.GetSource(), utm.GetMedium(), utm.GetCampaign(), utm.GetTerm(), utm.GetContent())
}

func adEventRow(e *pb.Event) []any {
	return []any{
		at(e.ImpressionMs), at(e.TimeMs), event.TypeName(e.Type), e.Visitor, e.Decision, e.Ad, e.LineItem,
		e.Campaign, e.Advertiser, e.Zone, e.Site, e.Segments, e.Country, e.Device, e.Cost, e.Implied,
		e.Name, e.Value, e.Order, e.Attribution,
	}
}

// requestRow has no visitor, since requests are only ever counted.
func requestRow(d *pb.Decision) []any {
	return []any{
		at(d.TimeMs), at(d.TimeMs), "request", "", "", d.Ad, d.LineItem,
		d.Campaign, d.Advertiser, d.Zone, d.Site, []string(nil), d.Country, d.Device, int64(0), false, "", int64(0), "", "",
	}
}

func membershipRow(c *pb.MembershipChange) []any {
	m := cmp.Or(c.Membership, new(pb.Membership))
	var since, until []int64
	for in := range profile.Intervals(m) {
		since, until = append(since, in.SinceMs), append(until, in.UntilMs)
	}
	return []any{m.Segment, c.Visitor, m.ChangedMs, m.Rule, since, until}
}

func invalidRow(i *pb.Invalid) []any {
	return []any{
		at(i.TimeMs), i.Visitor, event.TypeName(i.Type), i.Reason, i.Detail,
		i.Event.GetDecision(), i.Event.GetAd(), i.Event.GetZone(),
	}
}

func sessionRow(s *pb.Session) []any {
	exit := cmp.Or(s.Exit, s.Entry)
	return withUtm([]any{
		s.Visitor, s.Id, at(s.StartedMs), at(s.EndedMs), s.Pageviews, s.Impressions, s.Clicks, s.Conversions, s.Merged, s.Country, s.Device,
		at(s.Entry.GetTimeMs()), s.Entry.GetUrl(), at(exit.GetTimeMs()), exit.GetUrl(), s.Entry.GetReferrer(),
	}, s.Entry.GetUtm())
}

func audienceRow(record *kgo.Record) ([]any, error) {
	var p pb.ServingProfile
	if err := p.UnmarshalVTUnsafe(record.Value); err != nil || !p.Joined {
		return nil, err
	}
	var segments []string
	var since, until []int64
	var rules []uint64
	for _, m := range slices.Concat(p.Memberships, p.Derived) {
		for in := range profile.Intervals(m) {
			segments, since, until, rules = append(segments, m.Segment), append(since, in.SinceMs), append(until, in.UntilMs), append(rules, m.Rule)
		}
	}
	return []any{string(record.Key), at(p.LapsesMs), segments, since, until, rules}, nil
}
