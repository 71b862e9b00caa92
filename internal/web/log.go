package web

import (
	"log/slog"
	"time"

	"golang.org/x/time/rate"
)

// An outage fails every request, and one line a second says as much as all of them.
var rarely = rate.Sometimes{Interval: time.Second}

func logRarely(what string, cause error) {
	rarely.Do(func() { slog.Warn(what, "error", cause) })
}
