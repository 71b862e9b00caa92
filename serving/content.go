package serving

import (
	"net/http"
	"slices"

	"github.com/adloom/adloom/internal/web"
	"github.com/adloom/adloom/serving/client"
	"github.com/adloom/adloom/serving/inventory"
	"github.com/adloom/adloom/topics/profile"
)

func (v *subject) contentList() ([]inventory.Content, error) {
	id := v.QueryParam("list")
	list, known := v.index.Lists[id]
	switch {
	case id == "":
		return nil, web.Refuse(http.StatusBadRequest, "list", "is required")
	case !known:
		return nil, web.Refuse(http.StatusNotFound, "list", "%.80q is not in content_lists", id)
	}
	return list, nil
}

// fresh leaves out the pages that the call names too, since the present page's view may not have been folded yet.
func (v *subject) fresh() (any, error) {
	list, err := v.contentList()
	if err != nil {
		return nil, err
	}
	limit, err := web.Limit(v.Context, 200)
	if err != nil {
		return nil, err
	}
	var items []client.Item
	present := v.pagesInQuery()
	for _, item := range list {
		if len(items) < limit && !profile.Seen(v.Activity, item.Page) && !slices.Contains(present, item.Page) {
			items = append(items, client.Item{URL: item.Url, Title: item.Title, Text: item.Text, Image: item.Image})
		}
	}
	return map[string][]client.Item{"items": items}, nil
}

func (v *subject) unread() (any, error) {
	segments := map[string]bool{}
	profile.Segments(v.Profile, v.index.Rules, v.nowMs, func(in profile.Interval) { segments[in.Segment] = true })
	var unread []client.Notification
	for _, n := range v.index.Notices {
		reaches := len(n.Segments) == 0 || slices.ContainsFunc(n.Segments, func(code string) bool { return segments[code] })
		if reaches && n.Period.Holds(v.nowMs) && !profile.HasRead(v.Read, n.Id) {
			unread = append(unread, client.Notification{ID: n.Id, Title: n.Title, Text: n.Text, URL: n.Url})
		}
	}
	return map[string][]client.Notification{"notifications": unread}, nil
}
