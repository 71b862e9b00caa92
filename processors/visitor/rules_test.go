package visitor

import (
	"fmt"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/adloom/adloom/topics/event"
	"github.com/adloom/adloom/topics/pb"
)

func pick[T any](random *rand.Rand, values ...T) T { return values[random.IntN(len(values))] }

func randomRule(random *rand.Rand, depth int) *pb.Rule {
	pattern := func() string {
		return pick(random, "/a/*", "/a/1", "/b*", "*/2", "/*/1*", "https://news.example/a/*", "/")
	}
	within, atLeast := pick[int64](random, 0, 1800, 7200, 86400), random.Int64N(4)
	campaign := &pb.CampaignTest{Campaign: pick(random, "c0", "c1"), AtLeast: atLeast, Within: within}
	rules := []*pb.Rule{
		{Pageviews: &pb.PageTest{Path: pattern(), AtLeast: atLeast, Within: within}},
		{Pageviews: &pb.PageTest{Key: "topic", Values: pick(random, nil, []string{"x"}, []string{"x", "y"}), AtLeast: atLeast, Within: within}},
		{Cluster: &pb.ClusterTest{Pages: []string{pattern(), pattern(), pattern()}, AtLeast: atLeast, Within: within}},
		{Saw: campaign}, {Clicked: campaign}, {Converted: campaign},
		{Visitor: pick(random, "new", "returning")}, {Inactive: pick[int64](random, 600, 7200)},
	}
	if depth > 0 {
		parts := []*pb.Rule{randomRule(random, depth-1), randomRule(random, depth-1)}
		rules = []*pb.Rule{pick(random, rules...), {And: parts}, {Or: parts}, {Not: parts[0]}, {Saw: campaign, Not: parts[1]}}
	}
	return pick(random, rules...)
}

// passes judges a rule from the whole history, which is in order of time.
func passes(rule *pb.Rule, history []*pb.Event, atMs int64) bool {
	enough := func(atLeast, within int64, test func(*pb.Event) bool) bool {
		var count int64
		for _, e := range history {
			if test(e) && (within == 0 || atMs-e.TimeMs < within*1000) {
				count++
			}
		}
		return count >= max(atLeast, 1)
	}
	viewed := func(pattern string, e *pb.Event) bool {
		flat := strings.NewReplacer("https://news.example", "", "/", "|").Replace
		matched, _ := path.Match(flat(pattern), flat(e.Url))
		return e.Type == event.Pageview && (pattern == "" || matched)
	}
	holds, lastMs, returned := true, history[len(history)-1].TimeMs, false
	for i := 1; i < len(history); i++ {
		returned = returned || history[i].TimeMs-history[i-1].TimeMs > 30*minute
	}
	if t := rule.Pageviews; t != nil {
		holds = enough(t.AtLeast, t.Within, func(e *pb.Event) bool {
			return viewed(t.Path, e) && (t.Key == "" || slices.ContainsFunc(e.Kv, func(pair string) bool {
				return t.Values == nil || slices.Contains(t.Values, strings.TrimPrefix(pair, "topic="))
			}))
		})
	}
	if t := rule.Cluster; t != nil {
		seen := slices.DeleteFunc(slices.Clone(t.Pages), func(page string) bool { return !enough(1, t.Within, func(e *pb.Event) bool { return viewed(page, e) }) })
		holds = len(seen) == len(t.Pages) || t.AtLeast > 0 && int64(len(seen)) >= t.AtLeast
	}
	for kind, t := range map[pb.EventType]*pb.CampaignTest{event.Impression: rule.Saw, event.Click: rule.Clicked, event.Conversion: rule.Converted} {
		holds = holds && (t == nil || enough(t.AtLeast, t.Within, func(e *pb.Event) bool { return e.Type == kind && e.Campaign == t.Campaign }))
	}
	part := func(r *pb.Rule) bool { return passes(r, history, atMs) }
	return holds &&
		map[string]bool{"": true, "returning": returned, "new": !returned && atMs-lastMs < 30*minute}[rule.Visitor] &&
		atMs-lastMs >= rule.Inactive*1000 &&
		!slices.ContainsFunc(rule.And, func(r *pb.Rule) bool { return !part(r) }) &&
		(rule.Or == nil || slices.ContainsFunc(rule.Or, part)) &&
		(rule.Not == nil || !part(rule.Not))
}

func TestRulesEqualABruteForceOracle(t *testing.T) {
	members := 0
	for seed := range uint64(40) {
		random, document := rand.New(rand.NewPCG(seed, 1)), new(pb.Catalog)
		for i := range 25 {
			document.Segments = append(document.Segments, &pb.Segment{Id: fmt.Sprintf("r%02d", i), Rule: randomRule(random, random.IntN(4))})
		}
		f, p, nowMs := folderOf(document), new(pb.Profile), int64(start)
		for i := range 30 {
			nowMs += pick[int64](random, 0, 5, 10, 10, 30, 90) * minute
			e := &pb.Event{
				Type: event.Pageview, Visitor: "v", TimeMs: nowMs - pick[int64](random, 0, 0, 20, 60)*minute, ReceivedMs: nowMs, CatalogRevision: 1,
				Url: "https://news.example" + pick(random, "/", "/a/1", "/a/2", "/a/1/2", "/b", "/bb/1"), Kv: pick(random, nil, []string{"topic=x", "topic=y"}, []string{"topic=z"}),
			}
			if random.IntN(2) == 0 {
				e.Type, e.Url, e.Kv = pick(random, event.Impression, event.Click, event.Conversion), "", nil
				e.Decision, e.Ad = fmt.Sprint(i), pick(random, "a0", "a1")
			}
			require.Empty(t, f.Fold(p, e))
			p = stored(t, f, p)
			history := slices.SortedFunc(slices.Values(f.Events), func(a, b *pb.Event) int { return int(a.TimeMs - b.TimeMs) })
			for range 4 {
				atMs := nowMs + pick[int64](random, 0, 1, 6, 300)*random.Int64N(3)*5*minute + random.Int64N(2)*random.Int64N(minute)
				var want []string
				for _, segment := range document.Segments {
					if passes(segment.Rule, history, atMs) {
						want = append(want, segment.Id)
					}
				}
				require.Equal(t, want, f.segmentsAt(p, atMs), "seed %d, event %d", seed, i)
				members += len(want)
			}
		}
	}
	require.InDelta(t, 0.5, float64(members)/(40*30*4*25), 0.3, "rules should hold about as often as not")
}
