package chaos

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"golang.org/x/time/rate"

	"github.com/adloom/adloom/internal/harness"
	"github.com/adloom/adloom/internal/identity"
)

const senders, visitorsEach, roundsPerSecond = 8, 50, 40

// entry is an event that was sent. Its kind is a topic, and its mark tells it from all others of that kind.
type entry struct{ kind, mark string }

type fate struct {
	visitor, segment string
	acknowledged     bool
}

// load is visitors who browse, round after round, and the ledger of what they were told.
type load struct {
	*cluster
	rounds, numbers atomic.Int64
	stop            func()

	mutex  sync.Mutex
	ledger map[entry]fate
}

func startLoad(c *cluster) *load {
	l := &load{cluster: c, ledger: map[entry]fate{}}
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	pace := rate.NewLimiter(roundsPerSecond, senders)
	for sender := range uint64(senders) {
		running.Go(func() {
			random, cookies := rand.New(rand.NewPCG(*seed, 1+sender)), make([]identity.Cookie, visitorsEach)
			for i := range cookies {
				cookies[i] = identity.Anonymous()
			}
			for pace.Wait(ctx) == nil {
				l.round(random, cookies[random.IntN(len(cookies))])
				l.rounds.Add(1)
			}
		})
	}
	l.stop = func() {
		cancel()
		running.Wait()
	}
	return l
}

func (l *load) awaitRounds(more int64) {
	target := l.rounds.Load() + more
	harness.Eventually(l.t, "the load goes on", func() bool { return l.rounds.Load() >= target })
}

func (l *load) note(kind, mark string, sent fate, answer *harness.Answer) {
	sent.acknowledged = (answer.Status == http.StatusOK || answer.Status == http.StatusFound) && answer.Header.Get("Adloom-Invalid") == ""
	l.mutex.Lock()
	defer l.mutex.Unlock()
	sent.acknowledged = sent.acknowledged || l.ledger[entry{kind, mark}].acknowledged
	l.ledger[entry{kind, mark}] = sent
}

func pathOf(address string) string {
	parsed, _ := url.Parse(address)
	return parsed.Path
}

func (l *load) round(random *rand.Rand, cookie identity.Cookie) {
	ingest, number := l.nodes["ingest"][random.IntN(2)], l.numbers.Add(1)
	browser := ingest.Visitor("Cookie", identity.CookieName+"="+cookie.Value(harness.Keys, time.Now()))
	get := func(path string) *harness.Answer { return browser.Try(http.MethodGet, path, nil) }
	sent, page := fate{visitor: cookie.Visitor}, fmt.Sprint("https://news.example/", number)
	if number%5 == 0 { // a trusted server, which sends it again after a failure
		batch := harness.NDJSON(harness.Object{"type": "pageview", "visitor": cookie.Visitor, "url": page, "id": page})
		for _, node := range l.nodes["ingest"] {
			l.note("pageviews", page, sent, browser.Try(http.MethodPost, node.AdminURL+"/v1/events", batch, "Authorization", "Bearer "+node.AdminToken))
		}
	} else {
		l.note("pageviews", page, sent, get("/v1/pageview.gif?url="+page))
	}
	if segment, expires := fmt.Sprint("s", random.IntN(100)), fmt.Sprint(1_000_000+number); number%3 == 0 {
		l.note("pixels", expires, fate{visitor: cookie.Visitor, segment: segment}, get("/v1/pixel.gif?segment="+segment+"&expires="+expires))
	}

	// As behind a load balancer, the other serving node is asked if the first is down.
	first := random.IntN(2)
	answer := get(l.nodes["serving"][first].PublicURL + "/v1/ad?zone=sidebar")
	if answer.Status == 0 || answer.Status == http.StatusServiceUnavailable {
		answer = get(l.nodes["serving"][1-first].PublicURL + "/v1/ad?zone=sidebar")
	}
	var ad harness.Ad
	if !assert.Equal(l.t, http.StatusOK, answer.Status, "no ad: %s", answer.Body) || !assert.NoError(l.t, json.Unmarshal([]byte(answer.Body), &ad)) {
		return
	}
	for range 1 + random.IntN(2) {
		l.note("impressions", ad.Decision, sent, get(pathOf(ad.ImpressionURL)))
	}
	for kind, address := range map[string]string{"views": ad.ViewURL, "clicks": ad.ClickURL} {
		if random.IntN(4) == 0 {
			answer := get(pathOf(address))
			l.note(kind, ad.Decision, sent, answer)
			l.note("impressions", ad.Decision, sent, answer)
		}
	}
}
