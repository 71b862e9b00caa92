package inventory

import (
	"maps"
	"time"

	"github.com/adloom/adloom/topics/catalog"
	"github.com/adloom/adloom/topics/pb"
	"github.com/adloom/adloom/topics/profile"
)

// Audiences is what the index holds besides ads.
type Audiences struct {
	// Catalog has only the kinds of index.Verbatim.
	Catalog *catalog.Snapshot
	// Rules gives the revision of each segment's rule.
	Rules map[string]uint64
	Lists map[string][]Content
	// Notices are in order of id.
	Notices []Notice
}

// Content is an item of a content list, with its URL as pages are recorded.
type Content struct {
	*pb.ContentItem
	Page string
}

// Notice is a notification and when it runs.
type Notice struct {
	*pb.Notification
	Period profile.Interval
}

// with applies records of the index.Verbatim kinds, by name.
func (a Audiences) with(records map[*pb.ResourceName]*pb.IndexRecord) Audiences {
	if len(records) == 0 {
		return a
	}
	next := Audiences{Rules: map[string]uint64{}, Lists: map[string][]Content{}}
	maps.Copy(next.Rules, a.Rules)
	var changes []*pb.CatalogChange
	for name, record := range records {
		change := &pb.CatalogChange{Put: record.GetResource()}
		if changes = append(changes, change); record == nil {
			change.Deleted = []*pb.ResourceName{name}
		}
		if name.Kind == string(catalog.Segments) {
			next.Rules[name.Id] = record.GetRuleRevision()
		}
	}
	maps.DeleteFunc(next.Rules, func(_ string, revision uint64) bool { return revision == 0 })
	next.Catalog = a.Catalog.With(changes...)
	for id, entry := range next.Catalog.Entries(catalog.ContentLists) {
		next.Lists[id] = nil
		for _, item := range entry.Resource.(*pb.ContentList).Items {
			next.Lists[id] = append(next.Lists[id], Content{item, next.Catalog.Page(item.Url)})
		}
	}
	for _, id := range next.Catalog.IDs(catalog.Notifications) {
		notice := Notice{Notification: next.Catalog.Entry(catalog.Notifications, id).Resource.(*pb.Notification)}
		notice.Period.SinceMs, notice.Period.UntilMs = catalog.Period(notice.Start, notice.End, time.UTC)
		next.Notices = append(next.Notices, notice)
	}
	return next
}
