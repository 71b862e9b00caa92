package eventfile

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAmountsAsSpreadsheetsWriteThem(t *testing.T) {
	for text, want := range map[string]string{
		"1234.5": "1234.5", "1234,5": "1234.5", "1,234.5": "1234.5", "1.234,5": "1234.5", "1 234,5": "1234.5", "1\u202f234,5": "1234.5", "1'234.5": "1234.5",
		"1,234,000": "1234000", "1.234.000": "1234000", "0.125": "0.125", "1,234": "1,234", "12 34": "12 34",
	} {
		got, err := plainAmount(text, ';')
		require.NoError(t, err)
		require.Equal(t, want, got, text)
	}
	_, err := plainAmount("1.234", ';')
	require.ErrorContains(t, err, "decimals or thousands")
}
