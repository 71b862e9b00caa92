package budget

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	hourMs      = int64(time.Hour / time.Millisecond)
	historyDays = 7
)

// Shape is the running total of traffic at each hour of the UTC day.
type Shape [25]float64

var flat = newShape([24]float64{})

// newShape gives even the quietest hour some weight, so that a plan never stands still.
func newShape(hours [24]float64) *Shape {
	var total float64
	for _, requests := range hours {
		total += requests
	}
	var shape Shape
	for hour, requests := range hours {
		shape[hour+1] = shape[hour] + max(requests, total/24/20, 1)
	}
	return &shape
}

// until is the traffic that is expected from the epoch to an instant.
func (s *Shape) until(atMs int64) float64 {
	hours, within := atMs/hourMs, float64(atMs%hourMs)/float64(hourMs)
	hour := hours % 24
	return float64(hours/24)*s[24] + s[hour] + within*(s[hour+1]-s[hour])
}

// Traffic learns the daily shape of ad requests. All nodes add their counts up in Redis.
type Traffic struct {
	redis     redis.UniversalClient
	key       string
	uncounted atomic.Int64
	shape     atomic.Pointer[Shape]
	shapeHour int64
}

// NewTraffic returns a flat shape, until Share has seen a day of history.
func NewTraffic(client redis.UniversalClient, key string) *Traffic {
	t := &Traffic{redis: client, key: key}
	t.shape.Store(flat)
	return t
}

// Count notes one request.
func (t *Traffic) Count() { t.uncounted.Add(1) }

// Share adds this node's requests to the others', and once an hour works out the shape again.
func (t *Traffic) Share(ctx context.Context, now time.Time) error {
	hour := now.UnixMilli() / hourMs
	if requests := t.uncounted.Swap(0); requests > 0 {
		if err := t.redis.HIncrBy(ctx, t.key, strconv.FormatInt(hour, 10), requests).Err(); err != nil {
			return fmt.Errorf("count requests in Redis: %w", err)
		}
	}
	if hour == t.shapeHour {
		return nil
	}
	stored, err := t.redis.HGetAll(ctx, t.key).Result()
	if err != nil {
		return fmt.Errorf("read the traffic's history from Redis: %w", err)
	}
	history, first := map[int64]float64{}, hour
	for field, value := range stored {
		at, _ := strconv.ParseInt(field, 10, 64)
		if at < hour-historyDays*24-1 {
			t.redis.HDel(ctx, t.key, field)
			continue
		}
		history[at], _ = strconv.ParseFloat(value, 64)
		first = min(first, at)
	}
	t.shape.Store(medianShape(history, first+1, hour)) // the first hour may be a part of one
	t.shapeHour = hour
	return nil
}

// medianShape takes each hour's median over the days, which a spike or an outage does not move.
func medianShape(history map[int64]float64, from, to int64) *Shape {
	if to-from < 24 {
		return flat
	}
	var samples [24][]float64
	for at := from; at < to; at++ {
		samples[at%24] = append(samples[at%24], history[at])
	}
	var hours [24]float64
	for hour, days := range samples {
		slices.Sort(days)
		hours[hour] = (days[(len(days)-1)/2] + days[len(days)/2]) / 2
	}
	return newShape(hours)
}
