package spelling

import (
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

var timeLayouts = []string{
	time.RFC3339, "2006-1-2T15:04Z07:00", "2006-1-2T15:04:05Z0700", "2006-1-2T15:04:05", "2006-1-2T15:04",
}

// Time reads a date with the year first, with or without a time of day. Without an offset it is in the given zone.
// dateOnly reports a bare date, for which it returns the day's first instant.
func Time(text string, zone *time.Location) (at time.Time, dateOnly bool, err error) {
	plain := strings.ReplaceAll(strings.ToUpper(strings.TrimSpace(text)), "/", "-")
	if date, err := time.Parse("2006-1-2", plain); err == nil {
		return StartOfDay(date.Year(), date.Month(), date.Day(), zone), true, nil
	}
	plain = strings.ReplaceAll(strings.Replace(plain, " ", "T", 1), " ", "")
	for _, layout := range timeLayouts {
		if at, err := time.ParseInLocation(layout, plain, zone); err == nil {
			return at, false, nil
		}
	}
	return time.Time{}, false, Not(text, "a date with the year first, such as 2027-01-31 or 2027-01-31T18:00:00Z")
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
