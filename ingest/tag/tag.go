// Package tag serves the browser tag.
package tag

import (
	_ "embed"
	"net/http"

	"github.com/klauspost/compress/gzhttp"
	"github.com/labstack/echo/v4"
)

//go:embed adloom.js
var script []byte

// Serve answers with the tag.
var Serve = echo.WrapHandler(gzhttp.GzipHandler(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/javascript; charset=utf-8")
	w.Header().Set("Cache-Control", "public, max-age=3600")
	_, _ = w.Write(script)
})))
