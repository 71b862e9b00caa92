package spelling

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // campaigns name zones that the host may lack
)

var (
	durationPattern = regexp.MustCompile(`^(\s*\d{1,9}\s*[smhdw])+$`)
	durationPart    = regexp.MustCompile(`(\d+)\s*([smhdw])`)
	unitSeconds     = map[string]int64{"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}
)

// Duration reads a span such as 90m, 24h, 7d or 1h30m as seconds.
func Duration(text string) (int64, error) {
	const longest, longestText = 10 * 366 * 86400, 64
	var seconds int64
	if lower := strings.ToLower(strings.TrimSpace(text)); len(lower) <= longestText && durationPattern.MatchString(lower) {
		for _, part := range durationPart.FindAllStringSubmatch(lower, -1) {
			count, _ := strconv.ParseInt(part[1], 10, 64)
			seconds += count * unitSeconds[part[2]]
		}
	}
	if seconds < 1 || seconds > longest {
		return 0, Not(text, "a duration such as 90m, 24h or 7d, of at most ten years")
	}
	return seconds, nil
}

// FormatDuration writes seconds in the largest unit that divides them.
func FormatDuration(seconds int64) string {
	for _, unit := range []string{"d", "h", "m"} {
		if seconds%unitSeconds[unit] == 0 {
			return strconv.FormatInt(seconds/unitSeconds[unit], 10) + unit
		}
	}
	return strconv.FormatInt(seconds, 10) + "s"
}

var (
	datePattern = regexp.MustCompile(`^(\d{4}[-/.]\d\d?[-/.]\d\d?|.*?\d{4})(?:[T, ]+(.+))?$`)
	// A date with slashes or dashes may have the day or the month first. One with dots never has the month first.
	dateLayouts = []string{
		"2006-1-2", "2006.1.2", "2.1.2006", "2-1-2006", "1-2-2006",
		"2 Jan 2006", "2 January 2006", "2-Jan-2006", "Jan 2, 2006", "January 2, 2006",
	}
	timeLayouts = []string{
		time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04", "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05Z0700",
		"2006-01-02T15:04:05Z07", "2006-01-02T3:04:05PM", "2006-01-02T3:04PM",
	}
)

func notATime(text string) error {
	return Not(text, "a date with the year first, such as 2027-01-31 or 2027-01-31T18:00:00Z")
}

// YearFirst respells a date as 2027-01-31, and puts a T before the time of day if there is one.
func YearFirst(text string) (string, error) {
	parts := datePattern.FindStringSubmatch(strings.ToUpper(strings.TrimSpace(text)))
	if parts == nil {
		return "", notATime(text)
	}
	var found time.Time
	for _, layout := range dateLayouts {
		date, err := time.Parse(layout, strings.ReplaceAll(parts[1], "/", "-"))
		if err == nil && !found.IsZero() && !found.Equal(date) {
			return "", fmt.Errorf("%w, which could have the day or the month first", notATime(text))
		}
		if err == nil {
			if found = date; layout != "2-1-2006" {
				break
			}
		}
	}
	switch {
	case found.IsZero():
		return "", notATime(text)
	case parts[2] == "":
		return found.Format(time.DateOnly), nil
	}
	return found.Format(time.DateOnly) + "T" + clockSpelling.Replace(parts[2]), nil
}

var clockSpelling = strings.NewReplacer(" ", "", "UTC", "Z")

// Time reads a date, with or without a time of day. Without an offset it is in the given zone.
// dateOnly reports a bare date, for which it returns the day's first instant.
func Time(text string, zone *time.Location) (at time.Time, dateOnly bool, err error) {
	plain, err := YearFirst(text)
	if err != nil {
		return at, false, err
	}
	if date, err := time.Parse(time.DateOnly, plain); err == nil {
		return StartOfDay(date.Year(), date.Month(), date.Day(), zone), true, nil
	}
	for _, layout := range timeLayouts {
		if at, err := time.ParseInLocation(layout, plain, zone); err == nil {
			return at, false, nil
		}
	}
	return at, false, notATime(text)
}

// End reads the end of a period. A bare date includes that day.
func End(text string, zone *time.Location) (time.Time, error) {
	at, dateOnly, err := Time(text, zone)
	if dateOnly {
		at = StartOfDay(at.Year(), at.Month(), at.Day()+1, zone)
	}
	return at, err
}

// Range reads the parameters from and to. An empty one is no limit.
func Range(fromText, toText string, zone *time.Location) (from, to time.Time, faults Faults) {
	from, to = time.Unix(0, 0), time.Date(2100, 1, 1, 0, 0, 0, 0, time.UTC)
	var err error
	if fromText != "" {
		from, _, err = Time(fromText, zone)
		faults.Check("from", err)
	}
	if toText != "" {
		to, err = End(toText, zone)
		faults.Check("to", err)
	}
	if faults == nil && to.Before(from) {
		faults.Add("to", "must not be before from")
	}
	return from, to, faults
}

// StartOfDay is the first instant of a date, also where daylight saving skips its midnight.
func StartOfDay(year int, month time.Month, day int, zone *time.Location) time.Time {
	midnight := time.Date(year, month, day, 0, 0, 0, 0, zone)
	if midnight.Hour() > 12 {
		_, midnight = midnight.ZoneBounds()
	}
	return midnight
}

// Day is an instant's date in a zone, as days since 1970-01-01.
func Day(at time.Time, zone *time.Location) int32 {
	_, offset := at.In(zone).Zone()
	return int32((at.Unix() + int64(offset)) / 86400)
}

var zones sync.Map

// Timezone reads an IANA zone name. Empty means UTC.
func Timezone(name string) (*time.Location, error) {
	if zone, ok := zones.Load(name); ok {
		return zone.(*time.Location), nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil || name == "Local" || strings.Contains(name, "//") || strings.Contains(name, "./") {
		return time.UTC, Not(name, "an IANA time zone such as Europe/Amsterdam")
	}
	zones.Store(name, zone)
	return zone, nil
}
