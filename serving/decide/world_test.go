package decide_test

import (
	"context"
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/adloom/adloom/ingest/catalogfile"
	"github.com/adloom/adloom/internal/harness"
	"github.com/adloom/adloom/processors/delivery"
	"github.com/adloom/adloom/processors/indexer"
	"github.com/adloom/adloom/processors/visitor"
	"github.com/adloom/adloom/serving/budget"
	"github.com/adloom/adloom/serving/decide"
	"github.com/adloom/adloom/serving/inventory"
	"github.com/adloom/adloom/topics/catalog"
	"github.com/adloom/adloom/topics/event"
	"github.com/adloom/adloom/topics/pb"
	"github.com/adloom/adloom/topics/profile"
	"github.com/adloom/adloom/topics/targeting"
)

// world runs the real indexer, folds and serving code on a virtual clock. Only Kafka is left out.
type world struct {
	t        *testing.T
	now      time.Time
	random   *rand.Rand
	snapshot *catalog.Snapshot
	folder   *visitor.Folder
	ledger   *delivery.Ledger
	nodes    []*node
	settled  time.Time
	// delivered is what the ledger has charged, which the nodes learn at the next flush.
	delivered map[string]*pb.Counts
	decisions int
}

type node struct {
	store   *inventory.Store
	traffic *budget.Traffic
	leases  *budget.Leases
	page    *decide.Page
}

func parse(t *testing.T, lineItems string) *pb.Catalog {
	document, faults := catalogfile.Read([]byte(`
zones: [{id: z}, {id: floored, floor: 3}]
advertisers: [{id: a}, {id: b, labels: [cars]}, {id: c, labels: [cars]}]
campaigns: [{id: a, advertiser: a, timezone: Europe/Amsterdam}, {id: b, advertiser: b}, {id: c, advertiser: c}]
line_items:` + lineItems))
	require.Empty(t, faults)
	return document
}

// newWorld has one node and no Redis, which only line items with goals need.
func newWorld(t *testing.T, document *pb.Catalog, now time.Time, seed uint64) *world {
	w := &world{
		t: t, now: now, random: rand.New(rand.NewPCG(seed, 1)), snapshot: new(catalog.Snapshot),
		ledger: delivery.NewLedger(), delivered: map[string]*pb.Counts{},
	}
	w.addNode(nil)
	w.apply(document)
	return w
}

func (w *world) withNodes(count int) *world {
	client := harness.RedisServer(w.t).Client
	w.nodes = nil
	for range count {
		w.addNode(client)
	}
	return w
}

func (w *world) addNode(client redis.UniversalClient) {
	const hold = 30 * time.Second
	n := &node{store: inventory.NewStore(), traffic: budget.NewTraffic(client, "traffic")}
	n.leases = budget.NewLeases(client, func(id string) string { return "lease:" + id }, n.traffic, func() int64 { return w.settled.Add(-hold).UnixMilli() })
	n.page = decide.NewPage(&n.store.Prior, n.leases, rand.NewPCG(w.random.Uint64(), 2))
	require.NoError(w.t, n.store.Apply(indexer.Diff(new(catalog.Snapshot), w.snapshot, w.now), new(pb.Checkpoint)))
	w.nodes = append(w.nodes, n)
}

func (w *world) apply(document *pb.Catalog) indexer.Update {
	before := w.snapshot
	w.snapshot = before.With(before.Change(before.Replacing(document), "test", w.now)...)
	w.folder = visitor.NewFolder(w.snapshot, profile.DefaultLifetime)
	update := indexer.Diff(before, w.snapshot, w.now)
	for _, n := range w.nodes {
		require.NoError(w.t, n.store.Apply(update, new(pb.Checkpoint)))
	}
	return update
}

func (n *node) begin(now time.Time, segments ...string) *decide.Page {
	n.page.Reset(n.store.Index(), now.UnixMilli())
	n.traffic.Count()
	for _, segment := range segments {
		n.page.Facts.Add(targeting.Segment, segment)
	}
	return n.page
}

// ask decides one slot on any node.
func (w *world) ask(zone string, segments ...string) decide.Choice {
	n := w.nodes[w.random.IntN(len(w.nodes))]
	return n.begin(w.now, segments...).Choose(n.store.Index().Zone(zone), nil)
}

// show counts a choice's impression, and perhaps its click.
func (w *world) show(choice decide.Choice, clicked bool, segments ...string) {
	nowMs := w.now.UnixMilli()
	w.decisions++
	p := &pb.Profile{LapsesMs: nowMs + 1}
	for _, segment := range segments {
		p.Memberships = append(p.Memberships, &pb.Membership{Segment: segment})
	}
	e := &pb.Event{
		Type: event.Impression, Anonymous: true, Decision: strconv.Itoa(w.decisions), Ad: choice.Ad.ID, Price: choice.Item.Price,
		TimeMs: nowMs, ReceivedMs: nowMs, DecidedMs: nowMs,
	}
	if clicked {
		e.Type = event.Click // which implies the impression
	}
	w.folder.Events = w.folder.Events[:0]
	if invalid := w.folder.Fold(p, e); invalid != "" {
		w.t.Fatal(invalid)
	}
	for _, counted := range w.folder.Events {
		w.ledger.Charge(counted)
	}
}

// flush brings what was shown to the nodes.
func (w *world) flush() {
	w.ledger.Changed(func(lineItem string, row *pb.Delivery) {
		copied := row.CloneVT()
		w.delivered[lineItem] = copied.Total
		for _, n := range w.nodes {
			n.store.SetDelivery(lineItem, copied)
		}
	})
	w.settled = w.now
	for _, n := range w.nodes {
		n.store.Rerank(w.now.UnixMilli())
	}
}

func (w *world) renew() {
	for _, n := range w.nodes {
		require.NoError(w.t, n.leases.Renew(context.Background(), w.now.UnixMilli()))
	}
}

// shares is the part of many requests that each ad wins. No ad is "".
func (w *world) shares(zone string) map[string]float64 {
	const requests = 20_000
	shares := map[string]float64{}
	for range requests {
		winner := ""
		if choice := w.ask(zone); choice.Ad != nil {
			winner = choice.Ad.ID
		}
		shares[winner] += 1.0 / requests
	}
	return shares
}
