package ingest

import (
	"context"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/labstack/echo/v4"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/adloom/adloom/ingest/catalogfile"
	"github.com/adloom/adloom/internal/web"
	"github.com/adloom/adloom/topics"
	"github.com/adloom/adloom/topics/catalog"
	"github.com/adloom/adloom/topics/spelling"
)

// Outcome is what an edit did to the catalog.
type Outcome struct {
	Revision uint64 `json:"revision"`
	catalog.Difference
	after *catalog.Snapshot
}

// planner works out an edit of a snapshot, and the source that its faults are located in.
// It is called again if another node changes the catalog first.
type planner func(*catalog.Snapshot) (catalog.Edit, *catalogfile.Source, error)

func (s *Service) currentCatalog(ctx context.Context) (*catalog.Snapshot, error) {
	ctx, cancel := context.WithTimeout(ctx, acknowledgeWithin)
	defer cancel()
	snapshot, err := s.Catalog.Current(ctx)
	if err != nil {
		return nil, web.Unavailable("the catalog could not be read from Kafka", err)
	}
	return snapshot, nil
}

// edit makes the next revision, all or nothing. With ?dry_run=true it only says what would change.
func (s *Service) edit(c echo.Context, plan planner) (*Outcome, error) {
	dryRun, err := flag(c, "dry_run")
	if err != nil {
		return nil, err
	}
	s.editing.Lock()
	defer s.editing.Unlock()
	for {
		before, err := s.currentCatalog(c.Request().Context())
		if err != nil {
			return nil, err
		}
		edit, source, err := plan(before)
		if err != nil {
			return nil, err
		}
		parts := before.Change(edit, c.Request().Method+" "+c.Request().URL.Path, time.Now())
		outcome := &Outcome{Revision: before.Revision, Difference: before.Describe(parts), after: before}
		if len(parts) == 0 {
			return outcome, nil
		}
		after := before.With(parts...)
		if faults := catalogfile.Check(after.Document(), source); faults != nil {
			return nil, web.Refusing(http.StatusUnprocessableEntity, faults)
		}
		if dryRun {
			return outcome, nil
		}
		var records []*kgo.Record
		for _, part := range parts {
			records = append(records, topics.Catalog.Record(s.Cluster, "", part))
		}
		if err := s.log.append(records...); err != nil {
			return nil, err
		}
		folded, err := s.currentCatalog(c.Request().Context())
		if err != nil {
			return nil, err
		}
		if folded.Includes(parts[0]) {
			outcome.Revision, outcome.after = after.Revision, after
			return outcome, nil
		}
	}
}

func flag(c echo.Context, name string) (bool, error) {
	if !c.QueryParams().Has(name) {
		return false, nil
	}
	if c.QueryParam(name) == "" {
		return true, nil
	}
	var faults spelling.Faults
	set, err := spelling.Bool(c.QueryParam(name))
	faults.Check(name, err)
	return set, faults.Err()
}

func setETag(c echo.Context, revision uint64) {
	c.Response().Header().Set("ETag", `"`+strconv.FormatUint(revision, 10)+`"`)
}

// checkPreconditions tests If-Match and If-None-Match against the revision of what is edited.
func checkPreconditions(c echo.Context, revision uint64, exists bool) error {
	current := strconv.FormatUint(revision, 10)
	matches := func(header string) bool {
		for _, tag := range spelling.List(nil, header) {
			if exists && (tag == "*" || strings.Trim(tag, `"`) == current) {
				return true
			}
		}
		return false
	}
	header := c.Request().Header
	switch match := header.Get("If-Match"); {
	case match != "" && !exists:
		return web.Refuse(http.StatusPreconditionFailed, "If-Match", "names a revision of something that does not exist")
	case match != "" && !matches(match):
		return web.Refuse(http.StatusPreconditionFailed, "If-Match", "must be the current revision, %q: read it again", current)
	case matches(header.Get("If-None-Match")):
		return web.Refuse(http.StatusPreconditionFailed, "If-None-Match", "names something that exists, at revision %s", current)
	}
	return nil
}
