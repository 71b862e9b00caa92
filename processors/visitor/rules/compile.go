// Package rules keeps a profile's rule segments. A rule becomes intervals of time whenever an
// event touches it, so nothing has to happen when one begins or ends.
package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/adloom/adloom/topics/catalog"
	"github.com/adloom/adloom/topics/event"
	"github.com/adloom/adloom/topics/page"
	"github.com/adloom/adloom/topics/pb"
	"github.com/adloom/adloom/topics/profile"
)

// Set is the rules of one catalog revision.
type Set struct {
	Revision  uint64
	revisions map[string]uint64
	counters  map[uint64]*counter // by test
	// triggered lists the counters that an event can pass, so that it does not meet the others.
	triggered map[trigger][]*counter
	// restless rules can change with any event: they test activity, or hold for a visitor who has done nothing.
	restless []*rule
}

// trigger is an event type, and a campaign, a custom key, a path's first folder or nothing.
type trigger struct {
	kind pb.EventType
	what string
}

type rule struct {
	segment  string
	revision uint64
	madeMs   int64
	root     *node
	tests    []test
	restless bool
}

// node is a test, or holds if enough of its parts do. A negated node holds if that is not so.
type node struct {
	test    int // in the rule's tests
	parts   []*node
	enough  int
	negated bool
}

// test gives the one span of time in which it holds, if no further event comes.
type test func(*pb.Profile) (fromMs, untilMs int64)

type counter struct {
	rule     *rule
	id       uint64
	atLeast  int
	withinMs int64
	pattern  []string // cut at each "*"
	values   []string // each as key=value, or key= for any
}

// Compile prepares a catalog's rules.
func Compile(snapshot *catalog.Snapshot) *Set {
	s := &Set{Revision: snapshot.RulesRevision, revisions: snapshot.Rules, counters: map[uint64]*counter{}, triggered: map[trigger][]*counter{}}
	for segment, revision := range snapshot.Rules {
		entry := snapshot.Entry(catalog.Segments, segment)
		r := &rule{segment: segment, revision: revision, madeMs: entry.RuleMs}
		r.root = s.compile(r, entry.Resource.(*pb.Segment).Rule)
		if r.restless = r.restless || r.bounds(new(pb.Profile), 1) != nil; r.restless {
			s.restless = append(s.restless, r)
		}
	}
	return s
}

func (s *Set) compile(r *rule, source *pb.Rule) *node {
	var all []*node
	if t := source.Pageviews; t != nil {
		all = append(all, s.countPages(r, t))
	}
	if t := source.Cluster; t != nil {
		cluster := &node{enough: cmp.Or(int(t.AtLeast), len(t.Pages))}
		for _, path := range t.Pages {
			cluster.parts = append(cluster.parts, s.countPages(r, &pb.PageTest{Path: path, Within: t.Within}))
		}
		all = append(all, cluster)
	}
	for i, t := range []*pb.CampaignTest{source.Saw, source.Clicked, source.Converted} {
		if t != nil {
			kind := []pb.EventType{event.Impression, event.Click, event.Conversion}[i]
			all = append(all, s.count(r, new(counter), trigger{kind, t.Campaign}, t.AtLeast, t.Within))
		}
	}
	if source.Visitor != "" {
		all, r.restless = append(all, r.leaf(map[string]test{"new": isNew, "returning": isReturning}[source.Visitor])), true
	}
	if source.Inactive != 0 {
		all, r.restless = append(all, r.leaf(inactiveFor(source.Inactive*1000))), true
	}
	for _, part := range source.And {
		all = append(all, s.compile(r, part))
	}
	if source.Or != nil {
		either := &node{enough: 1}
		for _, part := range source.Or {
			either.parts = append(either.parts, s.compile(r, part))
		}
		all = append(all, either)
	}
	if source.Not != nil {
		all = append(all, &node{parts: []*node{s.compile(r, source.Not)}, enough: 1, negated: true})
	}
	return &node{parts: all, enough: len(all)}
}

func (r *rule) leaf(t test) *node {
	r.tests = append(r.tests, t)
	return &node{test: len(r.tests) - 1}
}

func (s *Set) count(r *rule, c *counter, on trigger, atLeast, withinS int64) *node {
	c.rule, c.atLeast, c.withinMs = r, int(max(atLeast, 1)), withinS*1000
	c.id = profile.Hash(fmt.Sprint(r.segment, "/", r.revision, "/", len(r.tests)))
	s.counters[c.id], s.triggered[on] = c, append(s.triggered[on], c)
	return r.leaf(c.span)
}

func (s *Set) countPages(r *rule, t *pb.PageTest) *node {
	c, on := &counter{pattern: strings.Split(cmp.Or(t.Path, "*"), "*")}, trigger{kind: event.Pageview}
	if _, path := page.Split(c.pattern[0]); len(c.pattern) == 1 || strings.Count(path, "/") > 1 {
		on.what = firstFolder(path)
	}
	if t.Key != "" {
		on.what = strings.ToLower(t.Key) + "="
		for _, value := range t.Values {
			c.values = append(c.values, on.what+strings.ToLower(strings.TrimSpace(value)))
		}
	}
	return s.count(r, c, on, t.AtLeast, t.Within)
}

func firstFolder(path string) string {
	if end := strings.IndexAny(path[min(1, len(path)):], "/?"); end >= 0 {
		return path[:end+1]
	}
	return path
}

// passes finishes the test of an event that its trigger began.
func (c *counter) passes(e *pb.Event) bool {
	if c.pattern == nil {
		return true
	}
	if c.values != nil && !slices.ContainsFunc(e.Kv, func(pair string) bool { return slices.Contains(c.values, pair) }) {
		return false
	}
	address := e.Url
	if !strings.HasPrefix(c.pattern[0], "http") {
		_, address = page.Split(address)
	}
	path, _, hasQuery := strings.Cut(address, "?")
	return matches(c.pattern, address) || hasQuery && matches(c.pattern, path)
}

func matches(pattern []string, text string) bool {
	text, found := strings.CutPrefix(text, pattern[0])
	if len(pattern) == 1 {
		return found && text == ""
	}
	for i := 1; found && i < len(pattern)-1; i++ {
		_, text, found = strings.Cut(text, pattern[i])
	}
	return found && strings.HasSuffix(text, pattern[len(pattern)-1])
}
