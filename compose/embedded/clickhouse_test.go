package embedded

import (
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"
)

func TestProxyReadsNothingPastAQuery(t *testing.T) {
	const query = "SELECT 1"
	echo := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = io.Copy(w, r.Body) }))
	defer echo.Close()
	engine, err := url.Parse(echo.URL)
	require.NoError(t, err)
	request := httptest.NewRequest(http.MethodPost, "/", io.MultiReader(strings.NewReader(query), iotest.ErrReader(http.ErrBodyReadAfterClose)))
	request.ContentLength = int64(len(query))
	answer := httptest.NewRecorder()
	forwardTo(engine).ServeHTTP(answer, request)
	require.Equal(t, query, answer.Body.String())
}
