package warehouse

import (
	"context"
	"fmt"

	"github.com/adloom/adloom/internal/progress"
	"github.com/adloom/adloom/topics"
	"github.com/adloom/adloom/topics/catalog"
	"github.com/adloom/adloom/topics/pb"
)

const catalogColumns = "kind, id, name, parent, rule_revision, deleted, revision"

// CopyCatalog keeps the catalog's names and rule revisions in the warehouse, until an error. A row may be written twice.
func (s *Sink) CopyCatalog(ctx context.Context, _ int32) error {
	if err := s.Schema.Migrate(ctx); err != nil {
		return err
	}
	var last *catalog.Snapshot
	for watch := new(lookout); ctx.Err() == nil; {
		snapshot := s.Catalog.Snapshot()
		if watch.due(snapshot != last) {
			if err := s.copyCatalog(ctx, snapshot); err != nil {
				return err
			}
		}
		last = snapshot
		_ = s.Progress.Post(ctx, progress.Warehouse, topics.Catalog.At(0, snapshot.Next))
		waiting, cancel := context.WithTimeout(ctx, progress.Heartbeat)
		_, _ = s.Catalog.Await(waiting, snapshot.Next+1)
		cancel()
	}
	return ctx.Err()
}

// copyCatalog asks what is there, in case ClickHouse was emptied or restored.
func (s *Sink) copyCatalog(ctx context.Context, snapshot *catalog.Snapshot) error {
	var copied uint64
	if err := s.ClickHouse.QueryRow(ctx, "SELECT max(revision) FROM raw_catalog").Scan(&copied); err != nil {
		return fmt.Errorf("read the catalog's revision in ClickHouse: %w", err)
	}
	if snapshot.Revision <= copied {
		return nil
	}
	return s.insert(ctx, "raw_catalog", catalogColumns, "", catalogRows(snapshot, copied))
}

func catalogRows(snapshot *catalog.Snapshot, after uint64) (rows [][]any) {
	for _, kind := range catalog.Kinds {
		for id, entry := range snapshot.EntriesAndDeleted(kind) {
			if entry.Revision <= after {
				continue
			}
			var name, parent string
			if named, ok := entry.Resource.(interface{ GetName() string }); ok {
				name = named.GetName()
			}
			switch resource := entry.Resource.(type) {
			case *pb.Zone:
				parent = resource.Site
			case *pb.Campaign:
				parent = resource.Advertiser
			case *pb.LineItem:
				parent = resource.Campaign
				for _, ad := range resource.Ads {
					rows = append(rows, []any{"ads", ad.Id, ad.Name, id, uint64(0), entry.Deleted, entry.Revision})
				}
			}
			rows = append(rows, []any{string(kind), id, name, parent, entry.RuleRevision, entry.Deleted, entry.Revision})
		}
	}
	return rows
}
