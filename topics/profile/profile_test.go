package profile

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/adloom/adloom/topics/pb"
)

func TestReadMarksRarelyHideAnUnreadNotice(t *testing.T) {
	const probesEach = 500
	var marks *pb.Bloom
	var read []string
	wrong := 0
	for i := range 1000 {
		read = append(read, fmt.Sprint("notice-", i))
		marks = MarkRead(marks, read[i], func() []string { return slices.Clone(read) })
		for probe := range probesEach {
			if HasRead(marks, strconv.Itoa(i*probesEach+probe)) {
				wrong++
			}
		}
	}
	require.False(t, slices.ContainsFunc(read, func(id string) bool { return !HasRead(marks, id) }))
	require.Less(t, wrong, 1000*probesEach/100_000)
}

func TestCalendarsEqualASet(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 50 {
		var calendar *pb.Calendar
		marked, latest := map[int64]bool{}, int64(0)
		for range 40 {
			day := 20_000 + random.Int64N(600)
			marked[day], latest, calendar = true, max(latest, day), Days.Mark(calendar, day*Days.unitMs+random.Int64N(Days.unitMs))
			from, to := 19_990+random.Int64N(620), 19_990+random.Int64N(620)
			want := 0
			for day := max(from, latest-Days.kept+1); day <= to; day++ {
				if marked[day] {
					want++
				}
			}
			require.Equal(t, want, Days.Count(calendar, from*Days.unitMs, to*Days.unitMs))
		}
	}
}
