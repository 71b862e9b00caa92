package visitor

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestRangesEqualASet(t *testing.T) {
	const numbers = 300
	for seed := range uint64(20) {
		random, seen := rand.New(rand.NewPCG(seed, 0)), map[uint64]bool{}
		var bounds []uint64
		for len(seen) < numbers {
			number, added := 1+random.Uint64N(numbers), false
			bounds, added = addToRanges(bounds, number)
			require.Equal(t, !seen[number], added)
			seen[number] = true
		}
		require.Equal(t, []uint64{1, numbers + 1}, bounds)
	}
}
