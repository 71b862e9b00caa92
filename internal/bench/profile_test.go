package bench

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/adloom/adloom/internal/harness"
	"github.com/adloom/adloom/internal/workload"
	"github.com/adloom/adloom/processors/visitor"
	"github.com/adloom/adloom/topics/catalog"
	"github.com/adloom/adloom/topics/event"
	"github.com/adloom/adloom/topics/pb"
	"github.com/adloom/adloom/topics/profile"
)

func story(m *workload.Market) string {
	return fmt.Sprintf("https://news.example/%s/story-%d", m.Section(), m.IntN(50))
}

// audienceCatalog has rules of each kind. One in fifty can change with any event.
func audienceCatalog(m *workload.Market, rules int) *pb.Catalog {
	document := m.Catalog(100)
	for i := range rules {
		rule := &pb.Rule{Pageviews: &pb.PageTest{Path: "/" + m.Section() + "/*", AtLeast: 1 + m.Int64N(4), Within: 7 * 86400}}
		switch {
		case i%50 == 1:
			rule.Inactive = 5 * 86400
		case i%5 == 2:
			rule = &pb.Rule{Cluster: &pb.ClusterTest{Pages: []string{story(m), story(m), story(m)}}}
		case i%5 == 3:
			rule = &pb.Rule{Pageviews: &pb.PageTest{Key: fmt.Sprint("key", i%20), Values: []string{m.Section()}}}
		case i%50 == 4:
			rule.Not = &pb.Rule{Clicked: &pb.CampaignTest{Campaign: "campaign"}}
		}
		document.Segments = append(document.Segments, &pb.Segment{Id: fmt.Sprint("rule", i), Rule: rule})
	}
	list := &pb.ContentList{Id: "featured"}
	for i := range 50 {
		list.Items = append(list.Items, &pb.ContentItem{Url: story(m), Title: "A story"})
		document.Notifications = append(document.Notifications, &pb.Notification{Id: fmt.Sprint("n", i), Segments: []string{m.Segment()}, Text: "A notice"})
	}
	document.ContentLists = append(document.ContentLists, list)
	return document
}

func BenchmarkFold(_ *testing.B) {
	const events = 400_000
	for _, c := range [][2]int{{10, events / 20}, {1000, events / 20}, {1000, 1}} {
		rules, visitors, m := c[0], c[1], workload.NewMarket(*seed)
		folder := visitor.NewFolder(new(catalog.Snapshot).With(&pb.CatalogChange{Put: audienceCatalog(m, rules)}), profile.DefaultLifetime)
		profiles, batch, nowMs := make([]pb.Profile, visitors), make([]*pb.Event, 2000), time.Now().UnixMilli()
		var spent time.Duration
		for number := 0; number < events; {
			for i := range batch {
				number++
				batch[i] = &pb.Event{Type: event.Pageview, Visitor: "v", TimeMs: nowMs + int64(number), ReceivedMs: nowMs + int64(number), Url: story(m)}
				if i%2 == 0 {
					batch[i].Type, batch[i].Url, batch[i].Decision, batch[i].Ad = event.Impression, "", fmt.Sprint(number), fmt.Sprint("item", m.IntN(100), "-a")
				}
			}
			started := time.Now()
			for _, e := range batch {
				folder.Fold(&profiles[m.IntN(visitors)], e)
			}
			folder.Seal()
			folder.Outputs, spent = visitor.Outputs{}, spent+time.Since(started)
		}
		report("fold with %d rules, %d visitors: %.1f µs an event", rules, visitors, spent.Seconds()*1e6/events)
	}
}

func BenchmarkMe(b *testing.B) {
	const visitors, pagesEach = 10_000, 20
	for _, rules := range []int{10, 1000} {
		b.Run(fmt.Sprint(rules), func(b *testing.B) {
			s := newSite(b)
			s.apply(audienceCatalog(s.Market, rules))
			known := s.visitors(visitors)
			var views []harness.Object
			for _, v := range slices.Repeat(known, pagesEach) {
				views = append(views, harness.Object{"type": "pageview", "visitor": v.id, "url": story(s.Market)})
			}
			s.Send(views...)
			node := s.node("serving")
			for _, path := range []string{"/v1/me?url=" + story(s.Market), "/v1/me/segments", "/v1/me/fresh?list=featured&limit=5", "/v1/me/notifications"} {
				newContest(b, node, callsOf(known, func() string { return path })).compareCPU(b, fmt.Sprintf("%.20s, %d rules", path, rules), s.redis.Process)
			}
			for _, path := range []string{"/v1/me/notifications/n0/read", "/v1/me/segments?segment=a"} {
				report("POST %s: %s", path, timed(200, func() { s.Visitor().Do(http.MethodPost, path, nil).Is(http.StatusOK) }))
			}
			require.NoError(b, node.Stop())
		})
	}
}
