package eventfile

import (
	"fmt"
	"regexp"
	"strings"
)

// amountSpellings are those that have one meaning. A lone comma before three digits could mark decimals or thousands.
var amountSpellings = []struct {
	pattern *regexp.Regexp
	plain   *strings.Replacer
}{
	{regexp.MustCompile(`^\d{1,3}((,\d{3})+\.\d+|(,\d{3}){2,})$`), strings.NewReplacer(",", "")},
	{regexp.MustCompile(`^(\d{1,3}((\.\d{3})+,\d+|(\.\d{3}){2,})|\d+,(\d\d?|\d{4,}))$`), strings.NewReplacer(".", "", ",", ".")},
	{regexp.MustCompile(`^\d{1,3}([ '\x{a0}\x{202f}]\d{3})+([.,]\d+)?$`), strings.NewReplacer(" ", "", "'", "", "\u00a0", "", "\u202f", "", ",", ".")},
}

var pointedThousands = regexp.MustCompile(`^[1-9]\d{0,2}\.\d{3}$`)

// plainAmount respells a spreadsheet's amount with a decimal point and nothing else. It leaves what it does not know.
func plainAmount(text string, separator rune) (string, error) {
	for _, form := range amountSpellings {
		if form.pattern.MatchString(text) {
			return form.plain.Replace(text), nil
		}
	}
	if separator == ';' && pointedThousands.MatchString(text) { // spreadsheets that separate by semicolons write a decimal comma
		return "", fmt.Errorf("value %q could have decimals or thousands: write it without a thousands mark, or with two or four decimals", text)
	}
	return text, nil
}
