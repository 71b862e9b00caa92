package learn

import (
	"sync/atomic"

	"github.com/adloom/adloom/topics/pb"
)

// Prior is the rate of all ads together, at which a new ad starts. The zero value is ready to use.
type Prior struct{ impressions, clicks, conversions atomic.Int64 }

// Replace accounts for a line item whose totals have changed.
func (p *Prior) Replace(before, after *pb.Counts) {
	p.impressions.Add(after.GetImpressions() - before.GetImpressions())
	p.clicks.Add(after.GetClicks() - before.GetClicks())
	p.conversions.Add(after.GetConversions() - before.GetConversions())
}

// Rate is the prior for a line item at the given price. With no history it is 1% for clicks and 0.1% for conversions.
func (p *Prior) Rate(price *pb.Price) float64 {
	if price.GetCpa() > 0 {
		return float64(1+p.conversions.Load()) / float64(1000+p.impressions.Load())
	}
	return float64(1+p.clicks.Load()) / float64(100+p.impressions.Load())
}
