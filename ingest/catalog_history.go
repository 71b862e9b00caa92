package ingest

import (
	"context"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/labstack/echo/v4"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/adloom/adloom/internal/web"
	"github.com/adloom/adloom/topics"
	"github.com/adloom/adloom/topics/catalog"
	"github.com/adloom/adloom/topics/pb"
)

// Revision is one entry of the catalog's history.
type Revision struct {
	Revision uint64    `json:"revision"`
	Time     time.Time `json:"time"`
	Cause    string    `json:"cause"`
	catalog.Difference
}

// replayCatalog folds the log from its start, and calls each with every change from first to last.
func (s *Service) replayCatalog(ctx context.Context, first, last uint64, each func([]*pb.CatalogChange, *catalog.Snapshot)) error {
	fold := catalog.NewFold()
	err := s.Cluster.Replay(ctx, s.Cluster.Beginning(topics.Catalog.Spec), func(records []*kgo.Record) error {
		for _, record := range records {
			if parts := fold.Add(record); parts != nil && first <= parts[0].BaseRevision+1 && parts[0].BaseRevision < last {
				each(parts, fold.Snapshot())
			}
		}
		return nil
	})
	if err != nil {
		return web.Unavailable("the catalog could not be read from Kafka", err)
	}
	return nil
}

// History lists up to limit revisions that end with the given one, newest first.
func (s *Service) History(ctx context.Context, last uint64, limit int) ([]Revision, error) {
	var revisions []Revision
	before, base := new(catalog.Snapshot), last-min(last, uint64(limit))
	err := s.replayCatalog(ctx, base, last, func(parts []*pb.CatalogChange, after *catalog.Snapshot) {
		if after.Revision > base {
			revisions = append(revisions, Revision{
				after.Revision, time.UnixMilli(parts[0].TimeMs).UTC(), parts[0].Cause, before.Describe(parts),
			})
		}
		before = after
	})
	slices.Reverse(revisions)
	return revisions, err
}

func (s *Service) history(c echo.Context) error {
	limit, err := web.Limit(c, 50)
	if err != nil {
		return err
	}
	current, err := s.currentCatalog(c.Request().Context())
	if err != nil {
		return err
	}
	last := current.Revision
	if c.QueryParams().Has("revision") {
		if last, err = knownRevision(current, c.QueryParam("revision")); err != nil {
			return err
		}
	}
	revisions, err := s.History(c.Request().Context(), last, limit)
	if err != nil {
		return err
	}
	return web.JSON(c, http.StatusOK, map[string][]Revision{"revisions": revisions})
}

func knownRevision(current *catalog.Snapshot, text string) (uint64, error) {
	revision, err := strconv.ParseUint(text, 10, 64)
	if err != nil || revision > current.Revision {
		return 0, web.Refuse(http.StatusBadRequest, "revision", "must be a number from 0 to %d", current.Revision)
	}
	return revision, nil
}

func (s *Service) catalogAt(c echo.Context, current *catalog.Snapshot, text string) (*catalog.Snapshot, error) {
	revision, err := knownRevision(current, text)
	if err != nil {
		return nil, err
	}
	found := new(catalog.Snapshot)
	err = s.replayCatalog(c.Request().Context(), revision, revision, func(_ []*pb.CatalogChange, after *catalog.Snapshot) {
		found = after
	})
	return found, err
}

// rollback makes a new revision that equals an old one.
func (s *Service) rollback(c echo.Context) error {
	current, err := s.currentCatalog(c.Request().Context())
	if err != nil {
		return err
	}
	old, err := s.catalogAt(c, current, c.QueryParam("revision"))
	if err != nil {
		return err
	}
	return s.replaceCatalog(c, old.Document())
}
