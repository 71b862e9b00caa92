package visitor

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/adloom/adloom/topics/catalog"
	"github.com/adloom/adloom/topics/event"
	"github.com/adloom/adloom/topics/pb"
	"github.com/adloom/adloom/topics/profile"
)

const start, minute, hour, day = 1_800_000_000_000, 60_000, 60 * 60_000, 24 * 60 * 60_000

// folderOf has the campaigns c0 to c2, each with the ad of the same number.
func folderOf(document *pb.Catalog) *Folder {
	for i := range 3 {
		id := fmt.Sprint("c", i)
		document.Campaigns = append(document.Campaigns, &pb.Campaign{Id: id, Advertiser: id})
		document.LineItems = append(document.LineItems, &pb.LineItem{
			Id: id, Campaign: id, Ads: []*pb.Ad{{Id: fmt.Sprint("a", i)}}, FrequencyCaps: []*pb.FrequencyCap{{Max: 1}},
		})
	}
	return NewFolder(new(catalog.Snapshot).With(&pb.CatalogChange{Put: document}), profile.DefaultLifetime)
}

// stored is the profile as it comes back from Redis.
func stored(t *testing.T, f *Folder, p *pb.Profile) *pb.Profile {
	f.Seal()
	encoded, err := p.MarshalVT()
	require.NoError(t, err)
	decoded := new(pb.Profile)
	require.NoError(t, decoded.UnmarshalVT(encoded))
	return decoded
}

func TestAnyOrderAndRepetitionCountsEachOnce(t *testing.T) {
	for seed := range uint64(300) {
		random, f, p := rand.New(rand.NewPCG(seed, 0)), folderOf(new(pb.Catalog)), new(pb.Profile)
		nowMs, sent := int64(start), map[string]bool{}
		for range random.IntN(60) {
			decision := random.Int64N(6)
			nowMs += random.Int64N([]int64{1, minute, 3 * hour}[seed%3] + 1)
			e := &pb.Event{
				Type: event.Impression + pb.EventType(random.IntN(3)), Visitor: "v", Decision: fmt.Sprint(decision), Ad: "a0",
				TimeMs: nowMs, ReceivedMs: nowMs, DecidedMs: start * (decision % 2), Anonymous: seed%5 == 0,
			}
			if random.IntN(40) == 0 {
				e.Type = []pb.EventType{event.Erase, event.SignIn}[random.IntN(2)]
			} else if nowMs < start+day {
				sent[fmt.Sprint(e.Decision, e.Type)], sent[fmt.Sprint(e.Decision, event.Impression)] = true, true
			}
			f.Fold(p, e)
			p = stored(t, f, p)
		}
		counted := map[string]bool{}
		for _, e := range f.Events {
			key := fmt.Sprint(e.Decision, e.Type)
			require.False(t, counted[key], "seed %d: %s twice", seed, key)
			counted[key] = true
			require.True(t, counted[fmt.Sprint(e.Decision, event.Impression)], "seed %d: %s before its impression", seed, key)
		}
		require.Subset(t, counted, sent, "seed %d", seed)
	}
}

func TestVisitorsWhoShareAProfilesMemoryDoNotMix(t *testing.T) {
	rule := &pb.Rule{Pageviews: &pb.PageTest{AtLeast: 2, Within: 3600}}
	document := func() *pb.Catalog { return &pb.Catalog{Segments: []*pb.Segment{{Id: "reader", Rule: rule}}} }
	random, f, shared := rand.New(rand.NewPCG(1, 0)), folderOf(document()), new(pb.Profile)
	rows, nowMs := map[string][]byte{}, int64(start)
	fold := func(p *pb.Profile, e *pb.Event) []byte {
		require.NoError(t, decodeProfile(p, slices.Clone(rows[e.Visitor])))
		f.Fold(p, e.CloneVT())
		f.Seal()
		encoded, err := p.MarshalVT()
		require.NoError(t, err)
		return encoded
	}
	kinds := []pb.EventType{event.Pixel, event.Pageview, event.Impression, event.Click, event.Conversion, event.Data}
	for i := range 5000 {
		nowMs += random.Int64N(10 * minute)
		word := fmt.Sprint(random.IntN(3))
		e := &pb.Event{
			Type: kinds[random.IntN(len(kinds))], Visitor: fmt.Sprint(i/40 + random.IntN(8)), Anonymous: random.IntN(3) == 0,
			TimeMs: nowMs - random.Int64N(2*hour), ReceivedMs: nowMs, CatalogRevision: 1, ExpiresS: 3600,
			Decision: fmt.Sprint(i / 3), Ad: "a" + word, Join: []string{word}, Url: "/" + word, Name: word, Text: word,
		}
		switch random.IntN(150) {
		case 0:
			e.Type = event.Erase
		case 1:
			e.Type = event.SignIn
		case 2:
			e.Type, e.Carried = event.Merge, rows[fmt.Sprint(i/40)]
		}
		want := fold(new(pb.Profile), e)
		require.Equal(t, want, fold(shared, e), "event %d", i)
		rows[e.Visitor] = want
	}
}

func TestNoProfileOutgrowsItsLimit(t *testing.T) {
	long := func(prefix string, i, length int) string {
		return prefix + strings.Repeat("x", length-len(prefix)-6) + fmt.Sprintf("%06d", i)
	}
	document := new(pb.Catalog)
	for i := range catalog.MaxRules {
		rule := &pb.Rule{Pageviews: &pb.PageTest{AtLeast: 5, Within: 86400 * 30}, Not: &pb.Rule{Saw: &pb.CampaignTest{Campaign: "c0", Within: 60}}}
		document.Segments = append(document.Segments, &pb.Segment{Id: long("rule", i, 64), Rule: rule})
	}
	for i := range catalog.MaxNotifications {
		document.Notifications = append(document.Notifications, &pb.Notification{Id: fmt.Sprint("n", i)})
	}
	f, p := folderOf(document), new(pb.Profile)
	fold := func(e *pb.Event, atMs int64) {
		e.Visitor, e.TimeMs, e.ReceivedMs, e.CatalogRevision = "v", atMs, start+day, 1
		f.Fold(p, e)
		f.Outputs = Outputs{}
	}
	ruled := f.catalog
	f.Use(folderOf(&pb.Catalog{Notifications: document.Notifications}).catalog) // the rules come last, which is only quicker
	for i := range 11_000 {
		fold(&pb.Event{Type: event.Pageview, Id: fmt.Sprint(i), Url: long("/", i, 300)}, start-int64(i%100)*hour)
		fold(&pb.Event{Type: event.Click, Decision: long("d", i, 256), Ad: long("a", i%1500, 64)[:2+62*min(1, i%2)]}, start)
		fold(&pb.Event{Type: event.Impression, Decision: fmt.Sprint(i), Ad: "a1"}, start)
	}
	for i := range 1200 {
		fold(&pb.Event{Type: event.Pixel, Join: []string{long("s", i, 64)}, ExpiresS: 86400}, start)
		fold(&pb.Event{Type: event.Data, Name: fmt.Sprint("d", i), Text: "some text"}, start)
		fold(&pb.Event{Type: event.Read, Name: fmt.Sprint("n", i)}, start)
	}
	f.Use(ruled)
	for i := range 6 {
		fold(&pb.Event{Type: event.Pageview, Url: long("/", i, event.MaxURL), Referrer: long("/", i, event.MaxURL)}, start)
	}
	t.Log(stored(t, f, p).SizeVT(), "bytes")
	require.Len(t, p.Derived, catalog.MaxRules)
	require.Less(t, p.SizeVT(), profile.MaxBytes)
}
