package targeting

import (
	"bytes"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/adloom/adloom/topics/spelling"
)

const (
	quartersPerDay  = 24 * 4
	quartersPerWeek = 7 * quartersPerDay
)

// Week has one bit for each quarter hour from Monday 00:00 on the wall clock. An empty Week has them all.
type Week []byte

// Open reports whether the week includes a time, which must be in the campaign's zone.
func (w Week) Open(local time.Time) bool {
	if len(w) == 0 {
		return true
	}
	hour, minute, _ := local.Clock()
	quarter := (int(local.Weekday())+6)%7*quartersPerDay + hour*4 + minute/15
	return w[quarter/8]&(1<<(quarter%8)) != 0
}

// Restrict returns the part of w within any of the included dayparts and none of the excluded ones.
// The dayparts must be valid.
func (w Week) Restrict(include, exclude []string) Week {
	if len(include)+len(exclude) == 0 {
		return w
	}
	result := Week(bytes.Repeat([]byte{0xff}, quartersPerWeek/8))
	copy(result, w)
	included, excluded := union(include), union(exclude)
	for i := range result {
		if len(include) > 0 {
			result[i] &= included[i]
		}
		result[i] &^= excluded[i]
	}
	return result
}

// Or returns the quarter hours that are in either week.
func (w Week) Or(other Week) Week {
	if len(w) == 0 || len(other) == 0 {
		return nil
	}
	result := slices.Clone(w)
	for i := range result {
		result[i] |= other[i]
	}
	return result
}

func union(dayparts []string) Week {
	week := make(Week, quartersPerWeek/8)
	for _, daypart := range dayparts {
		week.add(daypart)
	}
	return week
}

var (
	dayNames       = []string{"mon", "tue", "wed", "thu", "fri", "sat", "sun"}
	daypartPattern = regexp.MustCompile(`^(?:([a-z]{3})[a-z]*(?: ?- ?([a-z]{3})[a-z]*)?)? ?(?:(\d\d?):(\d\d) ?- ?(\d\d?):(\d\d))?$`)
)

func canonicalDaypart(text string) (string, error) {
	daypart := strings.Join(strings.Fields(strings.ToLower(text)), " ")
	if !make(Week, quartersPerWeek/8).add(daypart) {
		return "", spelling.Not(text, `days, times on a quarter hour, or both, such as "mon-fri 09:00-17:30"`)
	}
	return daypart, nil
}

// add sets a daypart's bits and reports whether it is valid. Times that pass midnight run into the next day.
func (w Week) add(daypart string) bool {
	match := daypartPattern.FindStringSubmatch(daypart)
	if match == nil || daypart == "" {
		return false
	}
	firstDay, lastDay := 0, 6
	if match[1] != "" {
		firstDay = slices.Index(dayNames, match[1])
		lastDay = firstDay
	}
	if match[2] != "" {
		lastDay = slices.Index(dayNames, match[2])
	}
	from, to := 0, quartersPerDay
	if match[3] != "" {
		from, to = quarterOfDay(match[3], match[4]), quarterOfDay(match[5], match[6])
	}
	if min(firstDay, lastDay, from, to) < 0 || from == to || from == quartersPerDay {
		return false
	}
	if to < from {
		to += quartersPerDay
	}
	for day := firstDay; day <= firstDay+(lastDay-firstDay+7)%7; day++ {
		for quarter := from; quarter < to; quarter++ {
			bit := (day*quartersPerDay + quarter) % quartersPerWeek
			w[bit/8] |= 1 << (bit % 8)
		}
	}
	return true
}

func quarterOfDay(hours, minutes string) int {
	hour, _ := strconv.Atoi(hours)
	minute, _ := strconv.Atoi(minutes)
	if quarter := hour*4 + minute/15; minute%15 == 0 && minute < 60 && quarter <= quartersPerDay {
		return quarter
	}
	return -1
}
