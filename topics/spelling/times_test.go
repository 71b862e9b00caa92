package spelling

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestTimesAsPeopleWriteThem(t *testing.T) {
	zone, want := time.FixedZone("", 2*3600), time.Date(2027, 1, 31, 16, 0, 0, 0, time.UTC)
	for _, text := range []string{
		"2027-01-31T16:00:00Z", "2027-01-31t16:00:00.000z", "2027-01-31 16:00:00 UTC", "2027-01-31 17:00:00+01", "2027-01-31 17:00:00 +0100",
		"2027/1/31 18:00", "31.01.2027 18:00:00", "31/01/2027 18:00", "1/31/2027 6:00:00 PM", "31-Jan-2027 18:00", "January 31, 2027, 6:00 pm",
	} {
		at, dateOnly, err := Time(text, zone)
		require.NoError(t, err)
		require.True(t, !dateOnly && at.Equal(want), text)
	}
	for _, text := range []string{"2027", "46418", "31/01/27", "02/01/2027", "2-1-2027 10:00", "2027-02-30", "2027-01-31 25:00", "2027-01-31 18:00 CET"} {
		_, _, err := Time(text, zone)
		require.ErrorContains(t, err, "must be a date", text)
	}
}
