// Package e2e tests the built binary on real servers, as its users call it.
package e2e

import (
	"sync"
	"testing"

	"github.com/adloom/adloom/internal/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

type object = harness.Object

// premises is what every test's line items stand on.
const premises = `
sites: [{id: news, origins: ["https://news.example"]}]
zones: [{id: sidebar, site: news}, {id: top, site: news}]
advertisers: [{id: acme}]
campaigns: [{id: spring, advertiser: acme, timezone: Europe/Amsterdam}]
`

const shop = premises + `
line_items:
  - id: boots
    campaign: spring
    zones: [sidebar]
    price: {cpm: 2.50}
    targeting: {segment: {include: [hiking], exclude: [customer]}}
    ads: [{id: boots-a, type: native, title: "Dry feet 🥾 靴", url: "https://acme.example/boots?a=1&b=2#top"}]
  - id: tents
    campaign: spring
    zones: [sidebar]
    price: {cpm: 4}
    targeting: {kv.section: {include: [outdoors]}}
    ads: [{id: tents-a, title: Tents, url: "https://acme.example/tents"}]
  - id: socks
    campaign: spring
    zones: [sidebar]
    price: {cpm: 1}
    ads: [{id: socks-a, title: Socks, url: "https://acme.example/socks"}]
`

// concurrently runs work in n goroutines that start together, and waits for them.
func concurrently(n int, work func(i int)) {
	start := make(chan struct{})
	var running sync.WaitGroup
	for i := range n {
		running.Go(func() {
			<-start
			work(i)
		})
	}
	close(start)
	running.Wait()
}
