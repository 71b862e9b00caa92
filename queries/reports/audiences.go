package reports

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/adloom/adloom/internal/table"
	"github.com/adloom/adloom/topics/spelling"
)

const maxCompared, maxHistoryDays, maxExpression = 50, 400, 4096

func plain(template string) report { return func(*request) (string, any) { return template, nil } }

// segments adds the mean and the sample deviation of segments per visitor, from their histogram.
func (e Engine) segments(ctx context.Context, query url.Values) (*table.Table, error) {
	var histogram *table.Table
	var failure error
	var reading sync.WaitGroup
	reading.Go(func() { histogram, failure = e.run(ctx, "segments-per-visitor", nil) })
	sizes, err := e.run(ctx, "segments", query)
	if reading.Wait(); err != nil || failure != nil {
		return nil, errors.Join(err, failure)
	}
	var n, sum, squares float64
	for _, row := range histogram.Rows {
		segments, visitors := float64(*row[0].(*uint64)), float64(*row[1].(*uint64))
		n, sum, squares = n+visitors, sum+visitors*segments, squares+visitors*segments*segments
	}
	sizes.Summaries = map[string]*table.Table{"segments_per_visitor": {
		Columns: []string{"mean", "stddev"}, Rows: [][]any{{sum / n, math.Sqrt(max(0, squares-sum*sum/n) / (n - 1))}},
	}}
	return sizes, nil
}

func (r *request) bindSegments() {
	if count := len(r.bindList("segment", spelling.Code)); count == 0 || count > maxCompared {
		r.faults.Add("segment", "must name 1 to %d segments", maxCompared)
	}
}

func overlap(r *request) (string, any) {
	r.bindSegments()
	return "overlap", nil
}

// segmentHistory counts at the last instant of each day, and for today at the present one.
func segmentHistory(r *request) (string, any) {
	r.bindSegments()
	zone, from, to := r.period()
	if now := time.Now(); to.After(now) {
		to = now.Add(time.Millisecond)
	}
	if r.Get("from") == "" {
		from = to.AddDate(0, 0, -29)
	}
	var days, instants []string
	for at := from.In(zone); at.Before(to) && len(days) <= maxHistoryDays; {
		days, at = append(days, at.Format(time.DateOnly)), spelling.StartOfDay(at.Year(), at.Month(), at.Day()+1, zone)
		instants = append(instants, strconv.FormatInt(min(at.UnixMilli(), to.UnixMilli())-1, 10))
	}
	if len(days) > maxHistoryDays {
		r.faults.Add("from", "must be at most %d days before to", maxHistoryDays)
	}
	r.parameters["days"], r.parameters["instants"] = arrayOf(days), "["+strings.Join(instants, ",")+"]"
	return "segment-history", nil
}

func audience(r *request) (string, any) {
	condition, err := conditionOf(r.text("of", ""))
	r.faults.Check("of", err)
	return "audience", condition
}

// conditionOf turns an expression such as "a and not (b or c)" into SQL, where the operators bind alike.
func conditionOf(expression string) (string, error) {
	const deepest = 32
	wrong := spelling.Not(expression, "segment codes joined by and, or, not and brackets, in at most %d bytes", maxExpression)
	tokens := strings.Fields(strings.ToLower(strings.NewReplacer("(", " ( ", ")", " ) ").Replace(expression)))
	depth, wantsOperand := 0, true
	for i, token := range tokens {
		code, err := spelling.Code(token)
		switch operator := token == "and" || token == "or"; {
		case wantsOperand && token == "not":
		case wantsOperand && token == "(" && depth < deepest:
			depth++
		case wantsOperand && !operator && err == nil:
			tokens[i], wantsOperand = fmt.Sprintf("has(segments, '%s')", code), false
		case !wantsOperand && operator:
			wantsOperand = true
		case !wantsOperand && token == ")" && depth > 0:
			depth--
		default:
			return "", wrong
		}
	}
	if wantsOperand || depth > 0 || len(expression) > maxExpression {
		return "", wrong
	}
	return strings.Join(tokens, " "), nil
}
