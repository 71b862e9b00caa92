// Package web holds what all HTTP routes share: problem documents, parameters and bodies.
package web

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/labstack/echo/v4"

	"github.com/adloom/adloom/topics/spelling"
)

// Problem is an error that is answered as application/problem+json (RFC 9457).
type Problem struct {
	Title  string          `json:"title"`
	Status int             `json:"status"`
	Detail string          `json:"detail"`
	Errors spelling.Faults `json:"errors,omitempty"`
}

func (p *Problem) Error() string { return p.Detail }

// Fail returns a problem with the given status.
func Fail(status int, detail string, args ...any) *Problem {
	return &Problem{Title: http.StatusText(status), Status: status, Detail: fmt.Sprintf(detail, args...)}
}

// Refuse returns a problem that names one field and the rule that it breaks.
func Refuse(status int, field, rule string, args ...any) *Problem {
	var faults spelling.Faults
	faults.Add(field, rule, args...)
	return Refusing(status, faults)
}

// Refusing returns a problem that lists faults.
func Refusing(status int, faults spelling.Faults) *Problem {
	problem := Fail(status, "%s", faults.Error())
	problem.Errors = faults
	return problem
}

// Unavailable reports that a server which the call needs did not answer. The cause is only logged.
func Unavailable(what string, cause error) *Problem {
	if problem, already := errors.AsType[*Problem](cause); already {
		return problem
	}
	if !errors.Is(cause, context.Canceled) {
		logRarely(what, cause)
	}
	return Fail(http.StatusServiceUnavailable, "%s; try again", what)
}

// NewRouter returns an Echo that answers every error as a problem. Faults are a 400.
func NewRouter() *echo.Echo {
	router := echo.New()
	router.HTTPErrorHandler = func(err error, c echo.Context) {
		if c.Response().Committed {
			// Breaking the connection is the only way left to say that the body is incomplete.
			slog.Warn("answer broken off", "route", c.Path(), "error", err)
			panic(http.ErrAbortHandler)
		}
		problem := ProblemOf(err, c)
		body, _ := json.Marshal(problem, jsontext.AllowInvalidUTF8(true))
		header := c.Response().Header()
		header.Set("X-Content-Type-Options", "nosniff")
		if problem.Status == http.StatusServiceUnavailable {
			header.Set("Retry-After", "1")
		}
		_ = c.Blob(problem.Status, "application/problem+json", append(body, '\n'))
	}
	return router
}

// ProblemOf is how an error is answered. It logs one that the caller did not cause.
func ProblemOf(err error, c echo.Context) *Problem {
	if problem, ok := errors.AsType[*Problem](err); ok {
		return problem
	}
	if faults, ok := errors.AsType[spelling.Faults](err); ok {
		return Refusing(http.StatusBadRequest, faults)
	}
	if routing, ok := errors.AsType[*echo.HTTPError](err); ok {
		return Fail(routing.Code, "%s %.200s: %v", c.Request().Method, c.Request().URL.Path, routing.Message)
	}
	if !errors.Is(err, context.Canceled) {
		slog.Error("request failed", "route", c.Path(), "error", err)
	}
	return Fail(http.StatusInternalServerError, "the server's log has the cause")
}
