package console

import (
	"html/template"
	"net/url"
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/adloom/adloom/internal/table"
)

var english = message.NewPrinter(language.English)

var functions = template.FuncMap{
	"label": label, "cell": cell, "hasPrefix": strings.HasPrefix, "join": strings.Join,
	"list":     func(values ...any) []any { return values },
	"singular": func(kind any) string { return strings.ToLower(strings.TrimSuffix(label(kind), "s")) },
	"isNumber": func(column string) bool { return numberFormats[column] != "" },
	"percent":  func(part float64) string { return strconv.FormatFloat(100*min(part, 1), 'f', 1, 64) },
	"when":     func(at time.Time) string { return at.UTC().Format("2 Jan 2006 15:04 UTC") },
	"changed": func(query url.Values, name, value string) template.URL {
		changed, _ := url.ParseQuery(query.Encode())
		changed.Set(name, value)
		return template.URL("?" + changed.Encode())
	},
}

var labels = map[string]string{
	"ctr": "CTR", "ctr_low": "CTR low", "ctr_high": "CTR high", "ecpm": "eCPM", "id": "ID", "url": "URL", "html": "HTML", "os": "OS",
	"cpm": "CPM", "cpc": "CPC", "cpa": "CPA", "seconds": "Mean seconds", "pages": "Mean pages", "kv": "Custom values",
	"any_of": "Alternatives", "timezone": "Time zone",
}

func label(name any) string {
	text, _ := table.Text(name)
	if known := labels[text]; known != "" || text == "" {
		return known
	}
	return strings.ToUpper(text[:1]) + strings.ReplaceAll(text[1:], "_", " ")
}

const whole, money, percent, oneDecimal = "%.0f", "%.2f", "%.2f%%", "%.1f"

var numberFormats = map[string]string{
	"requests": whole, "impressions": whole, "views": whole, "clicks": whole, "conversions": whole, "reach": whole, "index": whole,
	"visitors": whole, "events": whole, "sessions": whole, "seconds": whole, "behind": whole,
	"spend": money, "value": money, "ecpm": money, "frequency": oneDecimal, "pages": oneDecimal, "mean": money, "stddev": money,
	"ctr": percent, "ctr_low": percent, "ctr_high": percent, "fill_rate": percent, "bounce_rate": percent, "share": percent,
}

// cell writes a value of a report's column for people.
func cell(column string, value any) string {
	text, _ := table.Text(value)
	number, err := strconv.ParseFloat(text, 64)
	switch format := numberFormats[column]; {
	case text == "":
		return "–"
	case err != nil || format == "":
		if at, err := time.Parse(time.RFC3339, text); err == nil {
			return at.Format("2006-01-02 15:04")
		}
		return text
	case format == percent:
		return english.Sprintf(format, 100*number)
	default:
		return english.Sprintf(format, number)
	}
}
