package web

import (
	"net/http"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/labstack/echo/v4"
)

// Header values that every answer can share.
var noStore, jsonType, gifType = []string{"no-store"}, []string{echo.MIMEApplicationJSON}, []string{"image/gif"}

// NoStore keeps an answer out of every cache.
func NoStore(c echo.Context) { c.Response().Header()["Cache-Control"] = noStore }

// JSON answers with a value. Empty lists are written as [], never null.
func JSON(c echo.Context, status int, value any) error {
	body, err := json.Marshal(value, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return err
	}
	return EncodedJSON(c, status, append(body, '\n'))
}

// EncodedJSON answers with JSON text.
func EncodedJSON(c echo.Context, status int, body []byte) error {
	return write(c, status, jsonType, body)
}

func write(c echo.Context, status int, contentType []string, body []byte) error {
	const buffered = 2048 // up to which net/http adds the length itself, and past which it would send chunks
	header := c.Response().Header()
	if header["Cache-Control"], header["Content-Type"] = noStore, contentType; len(body) >= buffered {
		header.Set("Content-Length", strconv.Itoa(len(body)))
	}
	c.Response().WriteHeader(status)
	_, err := c.Response().Write(body)
	return err
}

// One transparent pixel.
var gif = []byte("GIF89a\x01\x00\x01\x00\x80\x00\x00\x00\x00\x00\x00\x00\x00" +
	"!\xf9\x04\x01\x00\x00\x00\x00,\x00\x00\x00\x00\x01\x00\x01\x00\x00\x02\x02D\x01\x00;")

// Pixel answers with an image that does not show.
func Pixel(c echo.Context) error { return write(c, http.StatusOK, gifType, gif) }

// Unhurried lifts the listener's limit on the time to answer, for a call that reports as it works.
func Unhurried(c echo.Context) {
	_ = http.NewResponseController(c.Response().Writer).SetWriteDeadline(time.Time{})
}
