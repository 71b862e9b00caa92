package web

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"
	"net/url"
	"reflect"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/labstack/echo/v4"

	"github.com/adloom/adloom/topics/event"
	"github.com/adloom/adloom/topics/spelling"
)

// Params yields a request's query parameters in order. Unlike url.ParseQuery it drops none:
// a value with a broken escape is yielded as it stands. An "&amp;" left by a page counts as "&".
func Params(r *http.Request) iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		for pair := range strings.SplitSeq(r.URL.RawQuery, "&") {
			name, value, _ := strings.Cut(strings.TrimPrefix(pair, "amp;"), "=")
			if name != "" && !yield(unescape(name), unescape(value)) {
				return
			}
		}
	}
}

func unescape(text string) string {
	if plain, err := url.QueryUnescape(text); err == nil {
		return plain
	}
	return text
}

// PathParam is a part of the path. Echo decodes it only if the path has no escaped slash or the like.
func PathParam(c echo.Context, name string) string {
	if plain, err := url.PathUnescape(c.Param(name)); err == nil && c.Request().URL.RawPath != "" {
		return plain
	}
	return c.Param(name)
}

// VisitorParam is the path's visitor id.
func VisitorParam(c echo.Context) (string, error) {
	var faults spelling.Faults
	visitor := PathParam(c, "id")
	faults.Check("id", event.CheckID(visitor))
	return visitor, faults.Err()
}

// Limit reads the parameter "limit", which may be up to ten times the usual.
func Limit(c echo.Context, usual int) (int, error) {
	if c.QueryParam("limit") == "" {
		return usual, nil
	}
	var faults spelling.Faults
	limit, err := spelling.Count(c.QueryParam("limit"), int64(10*usual))
	faults.Check("limit", err)
	return int(limit), faults.Err()
}

// Header is r.Header.Get for a name that is already canonical, which saves checking it on hot routes.
func Header(r *http.Request, name string) string {
	if values := r.Header[name]; len(values) > 0 {
		return values[0]
	}
	return ""
}

// Body reads a request's body of at most limit bytes.
func Body(c echo.Context, limit int64) ([]byte, error) {
	tooLarge := func() error {
		return Refuse(http.StatusRequestEntityTooLarge, "body", "must be at most %d KB", limit>>10)
	}
	if c.Request().ContentLength > limit {
		return nil, tooLarge()
	}
	body, err := io.ReadAll(http.MaxBytesReader(c.Response().Writer, c.Request().Body, limit))
	if errors.As(err, new(*http.MaxBytesError)) {
		return nil, tooLarge()
	}
	if err != nil {
		return nil, Refuse(http.StatusBadRequest, "body", "could not be read: %v", err)
	}
	return body, nil
}

// Bind decodes a JSON body of at most 256 KB.
func Bind(c echo.Context, into any) error {
	body, err := Body(c, 256<<10)
	if err != nil {
		return err
	}
	return DecodeJSON(body, into).Err()
}

// DecodeJSON decodes strictly, and words a failure as the field and its rule.
func DecodeJSON(data []byte, into any) (faults spelling.Faults) {
	err := json.Unmarshal(data, into, json.RejectUnknownMembers(true))
	if err == nil {
		return nil
	}
	semantic, ok := errors.AsType[*json.SemanticError](err)
	if !ok {
		faults.Add("body", "is not valid JSON: %s", strings.TrimPrefix(err.Error(), "jsontext: "))
		return faults
	}
	field := strings.ReplaceAll(strings.TrimPrefix(string(semantic.JSONPointer), "/"), "/", ".")
	switch {
	case errors.Is(err, json.ErrUnknownName):
		faults.Add(field, "is not a known field")
	case field == "":
		faults.Add("body", "must be a JSON object")
	default:
		faults.Add(field, "must be %s", kindOf(semantic.GoType))
	}
	return faults
}

func kindOf(t reflect.Type) string {
	switch {
	case t == reflect.TypeFor[Words]():
		return "a string, a number or a list of them"
	case t.Kind() == reflect.Slice:
		return "a list"
	case t.Kind() == reflect.Map || t.Kind() == reflect.Struct:
		return "an object"
	case t.Kind() == reflect.String || t.Kind() == reflect.Bool:
		return fmt.Sprint("a ", t.Kind())
	}
	return "a whole number"
}
