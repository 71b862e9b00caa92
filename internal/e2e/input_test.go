package e2e

import (
	"context"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/adloom/adloom/internal/harness"
	"github.com/adloom/adloom/topics"
	"github.com/adloom/adloom/topics/event"
	"github.com/adloom/adloom/topics/pb"
)

func TestBadInputNamesItsField(t *testing.T) {
	t.Parallel()
	stack := harness.Up(t)
	stack.Apply(shop + "segments: [{id: vip, private: true}]")
	visitor := stack.Visitor()
	visitor.Get("/v1/pixel.gif").Refuses(http.StatusBadRequest, "segment")
	visitor.Get("/v1/pixel.gif?segment=a%20b").Refuses(http.StatusBadRequest, "segment")
	visitor.Get("/v1/pixel.gif?segment=a&expires=soon").Refuses(http.StatusBadRequest, "expires")
	visitor.Get("/v1/pixel.gif?segment=VIP").Refuses(http.StatusForbidden, "segment")
	visitor.Get("/v1/pageview.gif").Refuses(http.StatusBadRequest, "url")
	visitor.Get("/v1/ad").Refuses(http.StatusBadRequest, "zone")
	visitor.Get("/v1/ad?zone=nowhere").Refuses(http.StatusNotFound, "zone")
	visitor.Get(stack.AdminURL+"/v1/catalog").Refuses(http.StatusUnauthorized, "Authorization")
	visitor.Get(stack.AdminURL + "/readyz").Is(http.StatusOK)
	stack.Admin(http.MethodGet, "/v1/reports/ctr?by=colour", nil).Refuses(http.StatusBadRequest, "by")
	stack.Admin(http.MethodGet, "/v1/reports/ctr?timezone=Mars", nil).Refuses(http.StatusBadRequest, "timezone")
	stack.Admin(http.MethodPost, "/v1/sql", "SELECT nothing FROM nowhere").Refuses(http.StatusBadRequest, "query")
	stack.Admin(http.MethodPost, "/v1/sql", "DROP TABLE raw_pixels").Refuses(http.StatusBadRequest, "query")

	good := object{"type": "pageview", "visitor": "u1", "url": "https://news.example/a"}
	for field, bad := range map[string]object{
		"type":    {"type": "visit", "visitor": "u1"},
		"visitor": {"type": "pageview", "url": "https://news.example/a"},
		"time":    {"type": "pageview", "visitor": "u1", "url": "https://news.example/a", "time": "2001-01-01T00:00:00Z"},
		"colour":  {"type": "pageview", "visitor": "u1", "colour": "red"},
	} {
		answer := stack.Admin(http.MethodPost, "/v1/events", harness.NDJSON(good, bad))
		answer.Refuses(http.StatusBadRequest, field)
		require.Contains(t, answer.Body, `"line":2`)
	}
	stack.Admin(http.MethodPost, "/v1/events", strings.Repeat(harness.NDJSON(good), 10_001)).Refuses(http.StatusRequestEntityTooLarge, "body")
	stack.Sync()
	require.Equal(t, []string{"0"}, stack.SQL("SELECT count() FROM pageviews"), "a refused batch stores nothing")

	broken := strings.NewReplacer("cpm: 4", "cpm: lots", "zones: [sidebar]\n    price: {cpm: 1}", "zones: [sidbar]\n    prise: {cpm: 1}").Replace(shop)
	refusal := stack.Try("apply", harness.File(t, "broken.yaml", broken))
	require.Equal(t, 1, refusal.Status)
	for _, fault := range []string{"broken.yaml:17: line_items[tents].price.cpm must be an amount", `did you mean "sidebar"`, `did you mean "price"`} {
		require.Contains(t, refusal.Err, fault)
	}
	require.Contains(t, stack.Try("apply", harness.File(t, "less.yaml", premises)).Err, "add --yes")
	require.Equal(t, "socks", visitor.Ad("sidebar").LineItem)
}

func TestRecordsOfOtherProducers(t *testing.T) {
	t.Parallel()
	stack := harness.Up(t)
	cluster := stack.Topics()
	producer, err := cluster.Client()
	require.NoError(t, err)
	defer producer.Close()

	valid := topics.Events.Record(cluster, "u1", &pb.Event{Type: event.Pixel, Visitor: "u1", Join: []string{"Hiking"}})
	misplaced := topics.Events.Record(cluster, "u1", &pb.Event{Type: event.Pixel, Visitor: "u1", Join: []string{"golf"}})
	misplaced.Partition = (valid.Partition + 1) % cluster.Partitions(topics.Events.Spec)
	garbage := &kgo.Record{Topic: valid.Topic, Partition: valid.Partition, Key: []byte("u1"), Value: []byte("\xff\xfenot protobuf")}
	malformed := topics.Events.Record(cluster, "u1", &pb.Event{Type: event.Pageview, Visitor: "u1"})
	require.NoError(t, producer.ProduceSync(context.Background(), garbage, malformed, misplaced, valid).FirstErr())
	stack.Sync()

	require.Equal(t, []string{"u1\tgolf", "u1\thiking"}, stack.SQL("SELECT visitor, segment FROM memberships ORDER BY segment"))
	require.Equal(t, []string{"malformed", "undecodable"}, stack.SQL("SELECT reason FROM invalid ORDER BY reason"))
	require.Contains(t, stack.CLI("tail", "events"), `"raw":`)
}

func TestClickIsReportedUnderItsImpression(t *testing.T) {
	t.Parallel()
	stack := harness.Up(t)
	stack.Apply(shop)
	hour := time.Now().UTC().Truncate(time.Hour).Add(-48 * time.Hour)
	adEvent := func(kind, decision string, minutes time.Duration) object {
		return object{"type": kind, "visitor": "u1", "decision": decision, "ad": "boots-a", "zone": "sidebar", "time": hour.Add(minutes * time.Minute)}
	}
	repeated := object{"type": "pixel", "visitor": "u1", "id": "once", "segment": "hiking", "time": hour}
	stack.Send(repeated, repeated, adEvent("impression", "d1", 59),
		object{"type": "pixel", "visitor": "u1", "segment": "golf", "time": hour.Add(time.Hour)},
		adEvent("click", "d1", 61), adEvent("click", "d2", 62))

	require.Equal(t, "hour,segment,impressions,clicks\n"+
		hour.Format(time.RFC3339)+",hiking,1,1\n"+
		hour.Add(time.Hour).Format(time.RFC3339)+",golf,1,1\n"+
		hour.Add(time.Hour).Format(time.RFC3339)+",hiking,1,1\n",
		selectColumns(stack.CLI("report", "ctr", "--by", "hour,segment", "--format", "csv"), "hour", "segment", "impressions", "clicks"))
	require.Equal(t, []string{"2"}, stack.SQL("SELECT count() FROM pixels"))
}
