package chaos

import (
	"bytes"
	"context"
	"encoding/binary"
	"net/http"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/adloom/adloom/internal/harness"
)

// fault breaks something, and returns once it is running again.
type fault struct {
	name   string
	inject func(*cluster)
}

var faults = []fault{
	{"kill -9 of ingest", func(c *cluster) { c.kill("ingest") }},
	{"kill -9 of processors", func(c *cluster) { c.kill("processors") }},
	{"kill -9 of serving", func(c *cluster) { c.kill("serving") }},
	{"kill -9 of queries", func(c *cluster) { c.kill("queries") }},
	{"a processor wakes after a rebalance", (*cluster).pauseProcessor},
	{"one broker is lost", (*cluster).loseBroker},
	{"all of Kafka is away", (*cluster).loseKafka},
	{"a spool is full", (*cluster).fillSpool},
	{"Redis is killed", (*cluster).killRedis},
	{"Redis is flushed", func(c *cluster) { require.NoError(c.t, c.redis.Client.FlushAll(context.Background()).Err()) }},
	{"Redis is rolled back", (*cluster).rollBackRedis},
	{"Redis hangs", (*cluster).hangRedis},
	{"ClickHouse is killed in an insert", (*cluster).killClickHouse},
	{"answers from Kafka are cut", (*cluster).cutKafka},
	{"answers from Redis are cut", func(c *cluster) { c.cut(5, has("multi"), c.redisProxy) }},
	{"answers from ClickHouse are cut", func(c *cluster) { c.cut(3, has("insert_deduplication_token"), c.clickHouseProxy) }},
}

func (c *cluster) kill(role string) {
	node := c.either(role)
	node.Kill()
	c.load.awaitRounds(20)
	node.Launch().AwaitReady()
}

// awaitFolding waits until a node has folded a few more page views.
func (c *cluster) awaitFolding(nodes ...*harness.Stack) {
	folded := func() (sum float64) {
		for _, node := range nodes {
			sum += node.Metric(`adloom_events_total{type="pageview"}`)
		}
		return sum
	}
	before := folded()
	harness.Eventually(c.t, "events are being folded", func() bool {
		c.load.awaitRounds(10)
		return folded() > before+10
	})
}

// pauseProcessor stops one that is at work, until the other has done all of its work too.
func (c *cluster) pauseProcessor() {
	first := c.IntN(2)
	paused, other := c.nodes["processors"][first], c.nodes["processors"][1-first]
	c.awaitFolding(paused)
	paused.Signal(syscall.SIGSTOP)
	c.load.awaitRounds(20)
	other.Sync()
	paused.Signal(syscall.SIGCONT)
}

// loseBroker proves that the pipeline goes on with two.
func (c *cluster) loseBroker() {
	broker := c.brokers[c.IntN(len(c.brokers))]
	broker.Kill()
	c.load.awaitRounds(20)
	c.awaitSync()
	broker.Start(c.t)
	harness.AwaitBrokers(c.t, c.brokers...)
}

func (c *cluster) awaitSync() {
	harness.Eventually(c.t, "everything is in sync", func() bool {
		return c.nodes["queries"][0].Admin(http.MethodPost, "/v1/sync", nil).Status == http.StatusOK
	})
}

func (c *cluster) setKafkaDown(down bool) {
	for _, broker := range c.brokers {
		broker.Proxy.SetDown(down)
	}
}

// loseKafka cuts it off or, in half of the long outages, kills it. A node with room in its spool refuses nothing meanwhile.
func (c *cluster) loseKafka() {
	killed, roomy := *outage > 10*time.Second && c.IntN(2) == 0, c.nodes["ingest"][1]
	refused := roomy.Metric(`adloom_request_seconds_count{listener="public",route="/v1/pageview.gif",status="5xx"}`)
	c.setKafkaDown(!killed)
	for _, broker := range c.brokers {
		if killed {
			broker.Kill()
		}
	}
	for ends := time.Now().Add(*outage); time.Now().Before(ends); {
		c.load.awaitRounds(20)
	}
	require.Positive(c.t, roomy.Metric("adloom_spooled_events_total"))
	require.Equal(c.t, refused, roomy.Metric(`adloom_request_seconds_count{listener="public",route="/v1/pageview.gif",status="5xx"}`))
	c.setKafkaDown(false)
	for _, broker := range c.brokers {
		if killed {
			broker.Start(c.t)
		}
	}
	harness.AwaitBrokers(c.t, c.brokers...)
}

// fillSpool also kills the node, whose events are then only on its disk.
func (c *cluster) fillSpool() {
	node := c.nodes["ingest"][0]
	c.setKafkaDown(true)
	harness.Eventually(c.t, "the spool is full", func() bool {
		c.load.awaitRounds(10)
		return node.Admin(http.MethodGet, "/readyz", nil).Status == http.StatusServiceUnavailable && node.Metric("adloom_spool_bytes") >= node.Metric("adloom_spool_limit_bytes")
	})
	visitor := node.Visitor()
	visitor.Get("/v1/pixel.gif?segment=refused").Is(http.StatusServiceUnavailable)
	click := visitor.Get(pathOf(visitor.At(c.either("serving")).Ad("sidebar").ClickURL)).Is(http.StatusFound)
	require.Equal(c.t, "not_stored", click.Header.Get("Adloom-Invalid"))
	node.Kill()
	c.setKafkaDown(false)
	node.Launch().AwaitReady()
}

func (c *cluster) killRedis() {
	c.redis.Kill()
	c.load.awaitRounds(20)
	c.redis.Start(c.t)
}

// rollBackRedis hides the restart from the processors, as a failover to a replica that is behind would.
func (c *cluster) rollBackRedis() {
	ctx := context.Background()
	c.awaitFolding(c.nodes["processors"]...)
	require.NoError(c.t, c.redis.Client.Save(ctx).Err())
	c.awaitFolding(c.nodes["processors"]...)
	require.NoError(c.t, c.redis.Client.Do(ctx, "debug", "reload", "nosave").Err())
}

func (c *cluster) hangRedis() {
	c.redis.Signal(syscall.SIGSTOP)
	c.load.awaitRounds(100)
	c.redis.Signal(syscall.SIGCONT)
}

func has(text string) func([]byte) bool {
	return func(sent []byte) bool { return bytes.Contains(sent, []byte(text)) }
}

func (c *cluster) killClickHouse() {
	var inserts atomic.Int64
	process, fatal, delay := c.clickHouse.Process, 1+c.Int64N(8), time.Duration(c.IntN(10_000))*time.Microsecond
	c.clickHouseProxy.Watch.Store(new(func(sent []byte) bool {
		if has("insert_deduplication_token")(sent) && inserts.Add(1) == fatal {
			time.AfterFunc(delay, process.Kill)
		}
		return false
	}))
	harness.Eventually(c.t, "ClickHouse is killed", func() bool { return !process.Running() })
	c.clickHouseProxy.Watch.Store(nil)
	c.clickHouse.Start()
}

// cut lets some writes reach a server, and drops their answers. It spares a few in between, so that it meets each step of a batch.
func (c *cluster) cut(times int64, write func([]byte) bool, proxies ...*harness.Proxy) {
	var seen atomic.Int64
	every := 1 + c.Int64N(5)
	for _, proxy := range proxies {
		proxy.Watch.Store(new(func(sent []byte) bool { return write(sent) && seen.Add(1)%every == 0 }))
		defer proxy.Watch.Store(nil)
	}
	harness.Eventually(c.t, "the connections are cut", func() bool { return seen.Load() >= times*every })
}

// cutKafka goes on until ingest has spooled events that Kafka has stored too.
func (c *cluster) cutKafka() {
	is := func(key kmsg.Key) func([]byte) bool {
		return func(sent []byte) bool { return len(sent) > 6 && binary.BigEndian.Uint16(sent[4:]) == uint16(key) }
	}
	proxies, node := []*harness.Proxy{c.brokers[0].Proxy, c.brokers[1].Proxy, c.brokers[2].Proxy}, c.nodes["ingest"][1]
	c.cut(3, is(kmsg.EndTxn), proxies...)
	harness.Eventually(c.t, "the spool is empty", func() bool { return node.Metric("adloom_spool_bytes") == 0 })
	before := node.Metric("adloom_spooled_events_total")
	for _, proxy := range proxies {
		proxy.Watch.Store(new(is(kmsg.Produce)))
		defer proxy.Watch.Store(nil)
	}
	harness.Eventually(c.t, "events are spooled", func() bool { return node.Metric("adloom_spooled_events_total") > before })
}
