package web

import (
	"net/http"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/labstack/echo/v4"
)

var noStore = []string{"no-store"}

// NoStore keeps an answer out of every cache.
func NoStore(c echo.Context) { c.Response().Header()["Cache-Control"] = noStore }

// JSON answers with a value. Empty lists are written as [], never null.
func JSON(c echo.Context, status int, value any) error {
	body, err := json.Marshal(value, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return err
	}
	NoStore(c)
	c.Response().Header().Set("Content-Length", strconv.Itoa(len(body)+1))
	return c.Blob(status, echo.MIMEApplicationJSON, append(body, '\n'))
}

// One transparent pixel.
var gif = []byte("GIF89a\x01\x00\x01\x00\x80\x00\x00\x00\x00\x00\x00\x00\x00" +
	"!\xf9\x04\x01\x00\x00\x00\x00,\x00\x00\x00\x00\x01\x00\x01\x00\x00\x02\x02D\x01\x00;")

// Pixel answers with an image that does not show.
func Pixel(c echo.Context) error { return c.Blob(http.StatusOK, "image/gif", gif) }

// Unhurried lifts the listener's limit on the time to answer, for a call that reports as it works.
func Unhurried(c echo.Context) {
	_ = http.NewResponseController(c.Response().Writer).SetWriteDeadline(time.Time{})
}
