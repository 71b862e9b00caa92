package spelling

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/shopspring/decimal"
)

const (
	microDigits = 6
	// MaxMoney is a billion units in micro-units: sums of thousands of them still fit 64 bits.
	MaxMoney = 1e9 * 1e6
	// MaxCount bounds a count.
	MaxCount = 1e15
)

// The exponent is short so that a few bytes cannot ask for a huge number.
var decimalPattern = regexp.MustCompile(`^\+?(\d{1,18}(\.\d{0,18})?|\.\d{1,18})([eE][-+]?\d{1,2})?$`)

func scaled(text string, digits int32, most int64) (int64, bool) {
	text = strings.ReplaceAll(strings.TrimSpace(text), "_", "")
	if !decimalPattern.MatchString(text) {
		return 0, false
	}
	number, err := decimal.NewFromString(text)
	number = number.Shift(digits)
	return number.IntPart(), err == nil && number.IsInteger() && number.LessThanOrEqual(decimal.NewFromInt(most))
}

// Money reads a decimal amount as micro-units, exactly.
func Money(text string) (int64, error) {
	micros, ok := scaled(text, microDigits, MaxMoney)
	if !ok {
		return 0, Not(text, "an amount such as 2.50: from 0 to a billion, with a decimal point and at most six decimals")
	}
	return micros, nil
}

// FormatMoney writes micro-units as a decimal amount.
func FormatMoney(micros int64) string {
	return decimal.New(micros, -microDigits).String()
}

// Count reads a whole number from 1 to most.
func Count(text string, most int64) (int64, error) {
	if count, err := strconv.ParseInt(text, 10, 64); err == nil && 1 <= count && count <= most { // as every pixel's is
		return count, nil
	}
	count, ok := scaled(text, 0, most)
	if !ok || count < 1 {
		return 0, Not(text, "a whole number from 1 to %s", strconv.FormatInt(most, 10))
	}
	return count, nil
}

// Bool reads a truth value.
func Bool(text string) (bool, error) {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "true", "yes", "on":
		return true, nil
	case "false", "no", "off":
		return false, nil
	}
	return false, Not(text, "true or false")
}
