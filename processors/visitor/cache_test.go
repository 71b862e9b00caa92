package visitor

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestCacheHasTheLatestValueOrNone(t *testing.T) {
	const maxBytes, batchKeys = 8 << 20, 50
	random, c, latest, hits := rand.New(rand.NewPCG(1, 2)), newCache(maxBytes), map[string][]byte{}, 0
	for batch := range 300 {
		c.age()
		got, want := map[string][]byte{}, map[string][]byte{}
		for range batchKeys {
			key := fmt.Sprint(random.IntN(3000))
			if got[key] = c.get(key); got[key] != nil {
				want[key], hits = latest[key], hits+1
			}
		}
		for key := range got {
			if latest[key] = bytes.Repeat([]byte(fmt.Sprint(batch, key)), random.IntN(1000)); len(latest[key]) == 0 {
				c.forget(key)
			} else {
				c.put(key, latest[key])
			}
		}
		for key := range want { // which the batch's own writes must have left alone
			require.Equal(t, want[key], got[key])
		}
		require.LessOrEqual(t, (len(c.young.chunks)+len(c.old.chunks)+len(c.spare))*chunkBytes, maxBytes+2*chunkBytes)
	}
	require.Greater(t, hits, 300*batchKeys/4)
}
