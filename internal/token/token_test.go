package token

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/adloom/adloom/topics/pb"
)

func keysOf(t testing.TB, letters ...string) *Keys {
	for i := range letters {
		letters[i] = strings.Repeat(letters[i], MinKey)
	}
	keys, err := NewKeys(letters)
	require.NoError(t, err)
	return keys
}

func TestKeysRotate(t *testing.T) {
	sealed := string(keysOf(t, "a").Append(nil, Tracking, &pb.Event{Visitor: "ann"}))
	facts, err := keysOf(t, "b", "a").Open(Tracking, sealed)
	require.NoError(t, err)
	require.Equal(t, "ann", facts.Visitor)
	_, err = keysOf(t, "b").Open(Tracking, sealed)
	require.ErrorIs(t, err, ErrAltered)
	_, err = keysOf(t, "a").Open(Account, sealed)
	require.ErrorIs(t, err, ErrAltered)
}

// FuzzOpen edits a genuine token, which must then not open.
func FuzzOpen(f *testing.F) {
	keys := keysOf(f, "a")
	for _, edit := range []string{"", "A", "\n", "=", strings.Repeat("A", 3000)} {
		f.Add(uint(7), uint(1), edit)
		f.Add(uint(40), uint(0), edit)
	}
	f.Fuzz(func(t *testing.T, at, cut uint, edit string) {
		genuine := string(keys.Append(nil, Tracking, &pb.Event{Visitor: "ann", Ad: "boots"}))
		at %= uint(len(genuine) + 1)
		edited := genuine[:at] + edit + genuine[at+cut%(uint(len(genuine))-at+1):]
		_, err := keys.Open(Tracking, edited)
		require.Equal(t, edited == genuine, err == nil)
	})
}
