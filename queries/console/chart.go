package console

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/adloom/adloom/internal/table"
)

// chart is one measure over time. Its marks are placed in percentages, so that it fits any width with its text unscaled.
type chart struct {
	Title, Top, Middle string
	Marks              []mark
	Axis               []string
	// Line is the points of an SVG polyline. Without it the marks are bars.
	Line string
}

type mark struct {
	Height float64
	Tip    string
}

// step is a place on the time axis: its value in a report's first column, and its words.
type step struct{ key, label string }

func steps(by string, from, to time.Time) (all []step) {
	for at := from; at.Before(to); {
		switch by {
		case "minute":
			all, at = append(all, step{at.Format(time.RFC3339), at.Format("15:04")}), at.Add(time.Minute)
		case "hour":
			all, at = append(all, step{at.Format(time.RFC3339), at.Format("2 Jan 15:04")}), at.Add(time.Hour)
		default:
			all, at = append(all, step{at.Format(time.DateOnly), at.Format("2 Jan")}), at.AddDate(0, 0, 1)
		}
	}
	return all
}

// ceiling is the least round number that is not below a value, and whose half is round too.
func ceiling(value float64) float64 {
	unit := math.Pow(10, math.Floor(math.Log10(value)))
	rounds := []float64{1, 2, 3, 4, 6, 8, 10}
	return unit * rounds[slices.IndexFunc(rounds, func(round float64) bool { return round*unit >= value || round == 10 })]
}

// newChart draws a column of a report whose first column is the time. A rate is a line, and anything else bars.
func newChart(title string, report *table.Table, column string, axis []step) *chart {
	if report == nil || len(report.Rows) == 0 || len(axis) == 0 {
		return &chart{Title: title}
	}
	isRate, values := numberFormats[column] == percent, map[string]float64{}
	highest := map[bool]float64{true: 0.001, false: 2}[isRate]
	for _, row := range report.Rows {
		key, _ := table.Text(row[0])
		text, _ := table.Text(row[slices.Index(report.Columns, column)])
		if value, err := strconv.ParseFloat(text, 64); err == nil {
			values[key], highest = value, max(highest, value)
		}
	}
	top := ceiling(highest)
	c := &chart{Title: title, Top: cell(column, top), Middle: cell(column, top/2), Axis: []string{axis[0].label, axis[len(axis)/2].label, axis[len(axis)-1].label}}
	var line strings.Builder
	for i, s := range axis {
		value, known := values[s.key]
		c.Marks = append(c.Marks, mark{value / top, s.label + ": " + cell(column, value)})
		if isRate && known {
			fmt.Fprintf(&line, "%.2[1]f,%.2[2]f %.2[1]f,%.2[2]f ", 100*(float64(i)+0.5)/float64(len(axis)), 100-100*value/top) // twice, so that one point shows
		}
	}
	c.Line = line.String()
	return c
}
