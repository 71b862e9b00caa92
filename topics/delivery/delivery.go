// Package delivery says how the rows of the delivery topic are read.
package delivery

import (
	"math"
	"time"

	"github.com/adloom/adloom/topics/pb"
)

const (
	// Period is the span of decisions that are reserved, confirmed and released together.
	Period = 2 * time.Second
	// ConfirmedFor is how long a row remembers the period of an impression's decision.
	ConfirmedFor = 10 * time.Minute
	// HalfLife is the age at which an event weighs half in an ad's evidence.
	HalfLife = 3 * 24 * time.Hour
)

// PeriodOf numbers the period of an instant.
func PeriodOf(unixMs int64) int64 { return unixMs / Period.Milliseconds() }

// Weight is how much evidence weighs after some milliseconds.
func Weight(ageMs int64) float64 {
	return math.Exp2(-float64(max(ageMs, 0)) / float64(HalfLife.Milliseconds()))
}

// Results counts what a line item at this price is optimised for: conversions under CPA, otherwise clicks.
func Results(evidence *pb.Evidence, price *pb.Price) float64 {
	if price.GetCpa() > 0 {
		return evidence.GetConversions()
	}
	return evidence.GetClicks()
}

var noSegment = []string{""}

// Audience is the keys under which a visitor's events count: those in no segment are an audience too.
func Audience(segments []string) []string {
	if len(segments) == 0 {
		return noSegment
	}
	return segments
}

// MaxSegments is the number of segments for which an ad keeps evidence.
const MaxSegments = 128
