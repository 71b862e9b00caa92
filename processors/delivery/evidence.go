package delivery

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/adloom/adloom/topics/delivery"
	"github.com/adloom/adloom/topics/event"
	"github.com/adloom/adloom/topics/pb"
)

const (
	fadeEvery = 10 * time.Minute
	// An ad's evidence holds at most this many results, so that a busy ad's rate follows a change within hours
	// and not days.
	maxResults = 1000
)

// learn adds an event to what is known of an ad, overall and in each of the visitor's segments.
func learn(ad *pb.AdDelivery, e *pb.Event) {
	if nowMs := min(e.TimeMs, e.ReceivedMs); nowMs-ad.FadedMs >= fadeEvery.Milliseconds() {
		fade(ad, nowMs)
	}
	weight := delivery.Weight(ad.FadedMs - e.ImpressionMs)
	add(ad.Overall, e, weight)
	for _, segment := range delivery.Audience(e.Segments) {
		if evidence := ad.Segments[segment]; evidence != nil {
			add(evidence, e, weight)
		} else if e.Type == event.Impression && len(ad.Segments) < delivery.MaxSegments {
			add(entry(&ad.Segments, strings.Clone(segment)), e, weight)
		}
	}
	if delivery.Results(ad.Overall, e.Price) > maxResults {
		scale(ad, 0.9)
	}
}

func add(evidence *pb.Evidence, e *pb.Event, weight float64) {
	switch e.Type {
	case event.Impression:
		evidence.Impressions += weight
	case event.Click:
		evidence.Clicks += weight
	case event.Conversion:
		evidence.Conversions += weight
	}
}

// fade ages the evidence. If the segments are at their limit, the rarest make room for others to be tried.
func fade(ad *pb.AdDelivery, nowMs int64) {
	weight := delivery.Weight(nowMs - ad.FadedMs)
	ad.FadedMs = nowMs
	scale(ad, weight)
	if len(ad.Segments) == delivery.MaxSegments {
		for _, segment := range byImpressions(ad.Segments)[:delivery.MaxSegments/8] {
			delete(ad.Segments, segment)
		}
	}
}

// scale weighs all of an ad's evidence alike. A segment with a longer memory than the whole would seem to differ from it.
func scale(ad *pb.AdDelivery, factor float64) {
	for _, evidence := range slices.AppendSeq([]*pb.Evidence{ad.Overall}, maps.Values(ad.Segments)) {
		evidence.Impressions *= factor
		evidence.Clicks *= factor
		evidence.Conversions *= factor
	}
}

func byImpressions(segments map[string]*pb.Evidence) []string {
	return slices.SortedFunc(maps.Keys(segments), func(a, b string) int {
		return cmp.Or(cmp.Compare(segments[a].Impressions, segments[b].Impressions), cmp.Compare(a, b))
	})
}
