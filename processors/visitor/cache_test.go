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
		got := map[string][]byte{}
		for range batchKeys {
			key := fmt.Sprint(random.IntN(3000))
			got[key] = c.get(key)
		}
		for key, value := range got {
			if value != nil { // which the writes of the batch's other keys must have left alone
				require.Equal(t, latest[key], value)
				hits++
			}
			if latest[key] = bytes.Repeat([]byte(fmt.Sprint(batch, key)), random.IntN(1000)); len(latest[key]) == 0 {
				c.forget(key)
			} else {
				c.put(key, latest[key])
			}
		}
		require.LessOrEqual(t, (len(c.young.chunks)+len(c.old.chunks)+len(c.spare))*chunkBytes, maxBytes+2*chunkBytes)
	}
	require.Greater(t, hits, 300*batchKeys/4)
}

func TestCacheOfFewVisitorsStaysSmall(t *testing.T) {
	c := newCache(cacheBytes)
	for i := range 100_000 {
		c.put(fmt.Sprint(i%100), make([]byte, 500+i/100))
	}
	require.Len(t, c.young.chunks, 1)
}
