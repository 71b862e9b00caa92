package serving

import (
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/labstack/echo/v4"

	"github.com/adloom/adloom/internal/web"
	"github.com/adloom/adloom/serving/inventory"
	"github.com/adloom/adloom/topics/pb"
	"github.com/adloom/adloom/topics/spelling"
)

// Delivery is how a line item is doing.
type Delivery struct {
	LineItem string `json:"line_item"`
	// Status is "running", or why it is not.
	Status string `json:"status"`
	Counts
	Reach uint64            `json:"reach"`
	Today Counts            `json:"today"`
	Goal  *Pace             `json:"goal,omitzero"`
	Daily *Pace             `json:"daily_goal,omitzero"`
	Ads   map[string]Counts `json:"ads"`
}

// Counts are billed totals.
type Counts struct {
	Impressions int64          `json:"impressions"`
	Views       int64          `json:"views"`
	Clicks      int64          `json:"clicks"`
	Conversions int64          `json:"conversions"`
	Spend       jsontext.Value `json:"spend"`
}

// Pace is the part of a goal that has been delivered, and the part that the plan calls for by now.
type Pace struct {
	Delivered float64 `json:"delivered"`
	Planned   float64 `json:"planned"`
	// Pace is delivered over planned, and absent while nothing is planned.
	Pace *float64 `json:"pace,omitzero"`
}

func countsOf(c *pb.Counts) Counts {
	return Counts{c.GetImpressions(), c.GetViews(), c.GetClicks(), c.GetConversions(), []byte(spelling.FormatMoney(c.GetSpend()))}
}

func paceOf(goal *pb.Goal, delivered, planned float64) *Pace {
	if goal == nil {
		return nil
	}
	pace := &Pace{Delivered: delivered, Planned: planned}
	if planned > 0 {
		pace.Pace = new(delivered / planned)
	}
	return pace
}

func (s *Service) deliveryOf(item *inventory.Item, nowMs int64) Delivery {
	delivered := item.Account.Delivered()
	d := Delivery{
		LineItem: item.ID, Status: item.Stopped(nowMs), Counts: countsOf(delivered.Total),
		Today: countsOf(delivered.Today(item.Timezone, nowMs)), Ads: map[string]Counts{},
	}
	if learned := item.Learned.Load(); learned != nil {
		d.Reach = learned.Reach
		for _, ad := range learned.Ads {
			d.Ads[ad.ID] = countsOf(ad.Total)
		}
	}
	if terms := item.Terms; terms != nil {
		standing, _ := s.leases.Standing(item.Account, terms, nowMs)
		d.Goal, d.Daily = paceOf(terms.Goal, standing.Done.Flight, standing.Flight), paceOf(terms.Daily, standing.Done.Day, standing.Day)
		if d.Status == "" && standing.Reached {
			d.Status = inventory.GoalReached
		}
	}
	if d.Status == "" {
		d.Status = "running"
	}
	return d
}

func (s *Service) listDelivery(c echo.Context) error {
	items, nowMs := s.store.Index().Items, time.Now().UnixMilli()
	rows := make([]Delivery, 0, len(items))
	for _, id := range slices.Sorted(maps.Keys(items)) {
		rows = append(rows, s.deliveryOf(items[id], nowMs))
	}
	return web.JSON(c, http.StatusOK, map[string][]Delivery{"rows": rows})
}

func (s *Service) getDelivery(c echo.Context) error {
	item := s.store.Index().Items[c.Param("id")]
	if item == nil {
		return web.Refuse(http.StatusNotFound, "id", "%.80q is not in line_items", c.Param("id"))
	}
	return web.JSON(c, http.StatusOK, s.deliveryOf(item, time.Now().UnixMilli()))
}
