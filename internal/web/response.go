package web

import (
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
	return c.Blob(status, echo.MIMEApplicationJSON, append(body, '\n'))
}
