package spool

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func entry(number int) Entry {
	return Entry{int32(number), []byte("key"), fmt.Append(nil, "value", number)}
}

func drained(t *testing.T, s *Spool) (entries []Entry) {
	require.NoError(t, s.Drain(func(sent []Entry) error {
		entries = append(entries, sent...)
		return nil
	}))
	return entries
}

func TestEveryAppendIsSentOnceByOneOfTheProcesses(t *testing.T) {
	dir := t.TempDir()
	var spools [2]*Spool
	var err error
	for i := range spools {
		spools[i], err = Open(dir, 1<<30)
		require.NoError(t, err)
	}
	var appending sync.WaitGroup
	var want, got []Entry
	for number := range 300 {
		want = append(want, entry(number))
		appending.Go(func() { assert.NoError(t, spools[number%2].Append(entry(number))) })
		if number%20 == 0 {
			got = append(got, drained(t, spools[0])...)
		}
	}
	appending.Wait()
	spools[1].Close()
	require.Error(t, spools[0].Drain(func([]Entry) error { return errors.New("away") }))
	require.ElementsMatch(t, want, append(got, drained(t, spools[0])...))
	require.Zero(t, spools[0].Bytes())
}

func TestACrashInAWriteLosesOnlyThatWrite(t *testing.T) {
	whole := appendFrame(nil, entry(1))
	for cut := range len(whole) {
		dir, torn := t.TempDir(), append(appendFrame(nil, entry(0)), whole[:cut]...)
		require.NoError(t, os.WriteFile(filepath.Join(dir, "1"+extension), append(torn, make([]byte, cut%2*64)...), 0o600))
		s, err := Open(dir, 10)
		require.NoError(t, err)
		require.ErrorIs(t, s.Append(entry(2)), ErrFull)
		require.Equal(t, []Entry{entry(0)}, drained(t, s))
		require.NoError(t, s.Append(entry(2)))
		s.Close()
	}
}
