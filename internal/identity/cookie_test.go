package identity

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/adloom/adloom/internal/token"
	"github.com/adloom/adloom/topics/event"
	"github.com/adloom/adloom/topics/pb"
)

func FuzzCookie(f *testing.F) {
	keys, _ := token.NewKeys([]string{strings.Repeat("k", token.MinKey)})
	now := time.Now()
	for _, value := range []string{
		"", optOut, `"quoted"`, strings.Repeat("A", 22) + "\r\n", Anonymous().Value(keys, now), SignedIn("ann").Value(keys, now),
		SignedIn("old").Value(keys, now.AddDate(0, 0, -401)), string(keys.Append([]byte(accountPrefix), token.Tracking, &pb.Event{Visitor: "ad"})),
	} {
		f.Add("other=1; " + CookieName + "=" + value + "; last")
	}
	f.Fuzz(func(t *testing.T, header string) {
		found := find(keys, &http.Request{Header: http.Header{"Cookie": {header}}}, now)
		if found.SignedIn {
			require.Equal(t, "ann", found.Visitor)
		}
		if found.Visitor != "" {
			require.NoError(t, event.CheckID(found.Visitor))
		}
		require.Equal(t, found.Visitor, Parse(keys, found.Value(keys, now), now).Visitor)
	})
}
