package chaos

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/adloom/adloom/internal/harness"
	"github.com/adloom/adloom/serving/client"
	"github.com/adloom/adloom/topics"
	"github.com/adloom/adloom/topics/event"
	"github.com/adloom/adloom/topics/pb"
)

// marks gives each kind's mark, as a column.
var marks = map[string]string{"pageviews": "url", "pixels": "expires", "impressions": "decision", "views": "decision", "clicks": "decision"}

func markOf(e *pb.Event) string {
	if e.Type == event.Pixel {
		return fmt.Sprint(e.ExpiresS)
	}
	return e.Url + e.Decision
}

// check holds the topics to the ledger: each acknowledged event once, and any other at most once.
// That settles the others, and every other store must then equal the result.
func (c *cluster) check() {
	for _, node := range c.nodes["ingest"] {
		harness.Eventually(c.t, "the spool is empty", func() bool { return node.Metric("adloom_spool_bytes") == 0 })
	}
	c.awaitSync()
	counted, spend := c.checkTopics()
	queries := c.nodes["queries"][0]
	for kind, column := range marks {
		rows := queries.SQL("SELECT " + column + " FROM " + kind)
		slices.Sort(rows)
		require.Equal(c.t, len(counted[kind]), len(rows), "the rows of %s", kind)
		require.True(c.t, slices.Equal(slices.Sorted(maps.Keys(counted[kind])), rows), "the rows of %s", kind)
	}
	totals := fmt.Sprint(len(counted["impressions"]), "\t", len(counted["views"]), "\t", len(counted["clicks"]), "\t", spend)
	for _, rollup := range []string{"rollup_quarters", "rollup_days WHERE breakdown = ''", "rollup_days WHERE breakdown = 'zone'"} {
		require.Equal(c.t, []string{totals}, queries.SQL("SELECT sum(impressions), sum(views), sum(clicks), sum(cost) FROM "+rollup))
	}
	require.Equal(c.t, []string{fmt.Sprint(len(counted["pageviews"]), "\t", len(counted["impressions"]))}, queries.SQL("SELECT sum(pageviews), sum(impressions) FROM sessions"))
	c.checkDelivery(len(counted["impressions"]))
	c.checkProfiles(counted)
	c.t.Log(c.nodes["processors"][0].CLI("verify"))
}

func (c *cluster) checkTopics() (counted map[string]map[string]fate, spend int64) {
	cluster, err := topics.Connect(context.Background(), topics.Config{Brokers: c.kafka(), Prefix: topics.DefaultPrefix})
	require.NoError(c.t, err)
	defer cluster.Close()
	counted, left := map[string]map[string]fate{}, maps.Clone(c.load.ledger)
	for _, topic := range topics.ByEventType {
		counted[topic.Name] = map[string]fate{}
		require.NoError(c.t, cluster.Replay(context.Background(), cluster.Beginning(topic.Spec), func(records []*kgo.Record) error {
			for _, record := range records {
				e, err := topic.Decode(record.Value)
				require.NoError(c.t, err)
				sent, expected := left[entry{topic.Name, markOf(e)}]
				require.True(c.t, expected, "%s is in %s twice, or was never sent", markOf(e), topic.Name)
				require.Equal(c.t, sent.visitor, e.Visitor)
				delete(left, entry{topic.Name, markOf(e)})
				counted[topic.Name][markOf(e)], spend = sent, spend+e.Cost
			}
			return nil
		}))
	}
	for lost, sent := range left {
		require.False(c.t, sent.acknowledged, "%v was acknowledged, and is lost", lost)
	}
	c.t.Logf("%d events were sent, of which %d were refused or unanswered and not stored", len(c.load.ledger), len(left))
	return counted, spend
}

func (c *cluster) checkDelivery(impressions int) {
	for _, node := range c.nodes["serving"] {
		var delivery struct {
			Rows []struct {
				Impressions int `json:"impressions"`
			} `json:"rows"`
		}
		node.Sync()
		node.Admin(http.MethodGet, "/v1/delivery", nil).Into(&delivery)
		billed := 0
		for _, row := range delivery.Rows {
			billed += row.Impressions
		}
		require.Equal(c.t, impressions, billed)
	}
}

func (c *cluster) checkProfiles(counted map[string]map[string]fate) {
	pageviews, memberships := map[string]int{}, map[string]bool{}
	for _, sent := range counted["pixels"] {
		pageviews[sent.visitor], memberships[sent.visitor+" "+sent.segment] = 0, true
	}
	for _, sent := range counted["pageviews"] {
		pageviews[sent.visitor]++
	}
	var inRedis []string
	for visitor, viewed := range pageviews {
		var profile client.Profile
		harness.Eventually(c.t, "the profile is read in time", func() bool {
			answer := c.nodes["serving"][0].Admin(http.MethodGet, "/v1/visitors/"+visitor, nil)
			if answer.Status == http.StatusOK {
				answer.Into(&profile)
			}
			return answer.Status == http.StatusOK
		})
		require.EqualValues(c.t, viewed, profile.Pageviews, "the page views in the profile of %s", visitor)
		for _, membership := range profile.Segments {
			inRedis = append(inRedis, visitor+" "+membership.Segment)
		}
	}
	want := strings.Join(slices.Sorted(maps.Keys(memberships)), "\n")
	for _, held := range [][]string{inRedis, c.nodes["queries"][1].SQL("SELECT visitor || ' ' || segment FROM memberships")} {
		require.Equal(c.t, want, strings.Join(slices.Sorted(slices.Values(held)), "\n"))
	}
}
