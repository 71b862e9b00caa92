package chaos

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/adloom/adloom/internal/harness"
)

const catalog = `
zones: [{id: sidebar}]
advertisers: [{id: acme}]
campaigns: [{id: spring, advertiser: acme}]
line_items:
  - {id: boots, campaign: spring, price: {cpm: 4}, targeting: {segment: {include: [s1]}}, ads: [{id: boots-a, title: Boots, url: "https://acme.example/b"}]}
  - {id: tents, campaign: spring, price: {cpm: 3}, frequency_caps: [{max: 2, per: 24h}], ads: [{id: tents-a, title: Tents, url: "https://acme.example/t"}]}
  - {id: socks, campaign: spring, price: {cpm: 1}, ads: [{id: socks-a, title: Socks, url: "https://acme.example/s"}]}
`

// cluster is two of each role on three brokers. Every server is behind a proxy.
type cluster struct {
	*rand.Rand
	t                           *testing.T
	brokers                     []*harness.Broker
	redis                       *harness.Redis
	clickHouse                  *harness.ClickHouse
	redisProxy, clickHouseProxy *harness.Proxy
	nodes                       map[string][]*harness.Stack
	load                        *load
}

func startCluster(t *testing.T) *cluster {
	c := &cluster{Rand: rand.New(rand.NewPCG(*seed, 0)), t: t, nodes: map[string][]*harness.Stack{}}
	c.redis, c.clickHouse, c.brokers = harness.RedisServer(t, "--enable-debug-command", "yes"), harness.ClickHouseServer(t), harness.KafkaCluster(t)
	c.redisProxy, c.clickHouseProxy = harness.NewProxy(t, c.redis.Address, nil), harness.NewProxy(t, c.clickHouse.HTTP, nil)
	flags := []string{
		"--kafka", strings.Join(c.kafka(), ","), "--redis", c.redisProxy.Address, "--clickhouse", harness.ClickHouseURL("http", c.clickHouseProxy.Address),
		"--partitions", "2", "--redis-deadline", "40ms",
	}
	for _, role := range []string{"queries", "serving", "processors", "ingest"} {
		for i, spool := range []string{"48KB", "1GB"} {
			node := harness.NewNode(t, slices.Concat([]string{role, "--instance", fmt.Sprint("node", i), "--spool-size", spool}, flags)...)
			node.SQLURL, c.nodes[role] = c.clickHouse.SQLURL(), append(c.nodes[role], node.Launch())
		}
	}
	for _, pair := range c.nodes {
		pair[0].AwaitReady()
		pair[1].AwaitReady()
	}
	c.nodes["ingest"][0].Apply(catalog)
	return c
}

func (c *cluster) kafka() (addresses []string) {
	for _, broker := range c.brokers {
		addresses = append(addresses, broker.Address)
	}
	return addresses
}

func (c *cluster) either(role string) *harness.Stack { return c.nodes[role][c.IntN(2)] }
