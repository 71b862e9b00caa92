package compose

import (
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestQueueCountsWhatStartsAheadOfItsProbe(t *testing.T) {
	unread, pipe, err := os.Pipe()
	require.NoError(t, err)
	defer unread.Close()
	stuck, now := &queue{pipe: pipe}, time.Now()
	defer stuck.close()
	for range probeEvery + 5000 {
		require.Zero(t, stuck.ahead(now), "the line moves fast")
	}
	require.EqualValues(t, 5001, stuck.ahead(now.Add(time.Second)))

	free, err := newQueue()
	require.NoError(t, err)
	defer free.close()
	for range probeEvery {
		free.ahead(now)
	}
	require.Eventually(t, func() bool { return free.probe.Load() == nil }, time.Minute, time.Millisecond)
	require.Zero(t, free.ahead(now.Add(time.Second)))
}
