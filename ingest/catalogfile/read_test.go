package catalogfile

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/adloom/adloom/internal/workload"
)

func TestWhatIsWrittenReadsTheSame(t *testing.T) {
	for seed := range uint64(20) {
		document := workload.NewMarket(seed).VariedCatalog(30, time.Now())
		document.LineItems[0].Name = []string{"null", "NO", "~", " a: b # c", "two\nlines", "🥾\u2028\"", "1e3"}[seed%7]
		for _, write := range []func(proto.Message) []byte{YAML, JSON} {
			read, faults := Read(write(document))
			require.Empty(t, faults)
			require.True(t, proto.Equal(document, read), "seed %d", seed)
		}
	}
}

const clean = `advertisers: [{id: acme}]
campaigns: [{id: spring, advertiser: acme}]
line_items:
  - id: boots
    campaign: spring
    priority: house
    start: 2027-01-31
    end: 2027-02-03T18:00
    price: {cpm: 2.5}
    frequency_caps: [{max: 3, per: 24h}]
    targeting: {country: {include: ["NO"]}, segment: {include: [hiking]}}
`

func TestSpellingsGiveTheCleanResult(t *testing.T) {
	want, faults := Read([]byte(clean))
	require.Empty(t, faults)
	for _, change := range [][2]string{
		{"advertisers:", "\uFEFFadvertisers:"}, {"\n", "\r\n"}, {`["NO"]`, "[NO]"}, {`["NO"]`, "no"}, {"hiking", "HiKing"}, {"house", "House"},
		{"2027-01-31", "2027/1/31"}, {"2027-01-31", "31/01/2027"}, {"2027-01-31", "1/31/2027"}, {"2027-01-31", "Jan 31, 2027"},
		{"2027-02-03T", "3 february 2027 "}, {"2027-02-03T", "03.02.2027, "},
		{"2.5", `"2.50"`}, {"24h", "1d"}, {"24h", "1440m"}, {"country", "Country"}, {"advertisers:", "---\n# Title\n\nadvertisers:"},
	} {
		got, faults := Read([]byte(strings.ReplaceAll(clean, change[0], change[1])))
		require.Empty(t, faults, change)
		require.True(t, proto.Equal(want, got), change)
	}
}

func TestFaultsNameTheirCause(t *testing.T) {
	laughs := "a: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for level := '1'; level <= '9'; level++ {
		laughs += "a" + string(level) + ": &a" + string(level) + " [" + strings.Repeat("*a"+string(level-1)+", ", 9) + "]\n"
	}
	for text, want := range map[string]string{
		strings.Replace(clean, "campaign: spring", "campaign: sprung", 1): `line 5: line_items[boots].campaign names "sprung", which is not in campaigns; did you mean "spring"?`,
		strings.Replace(clean, "country", "cuontry", 1):                   `did you mean "country"?`,
		strings.Replace(clean, "2.5", `"2,50"`, 1):                        "with a decimal point",
		strings.Replace(clean, "2.5", "2.5, cpc: 1", 1):                   "only one of cpm, cpc and cpa",
		strings.Replace(clean, "2027-01-31", "03/04/2027", 1):             "could have the day or the month first",
		clean + "    ads: [{id: a, url: 'javascript:alert(1)'}]\n":        "an http or https URL",
		clean + "    goal: {spend: 0}\n":                                  "must have a spend above 0",
		"":                                                                "must be a mapping",
		"zones: " + strings.Repeat("[", 50) + strings.Repeat("]", 50):     "nests deeper than 32 levels",
		laughs: "with its aliases written out",
	} {
		_, faults := Read([]byte(text))
		require.ErrorContains(t, faults.Err(), want)
	}
}
