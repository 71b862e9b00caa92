package ingest

import (
	"net/http"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/adloom/adloom/ingest/catalogfile"
	"github.com/adloom/adloom/internal/web"
	"github.com/adloom/adloom/topics/catalog"
	"github.com/adloom/adloom/topics/pb"
	"github.com/adloom/adloom/topics/spelling"
)

// resources serves the routes of one kind.
type resources struct {
	*Service
	kind catalog.Kind
}

func (r resources) id(c echo.Context) string {
	if r.kind == catalog.Segments {
		return strings.ToLower(c.Param("id"))
	}
	return c.Param("id")
}

func (r resources) missing(c echo.Context) error {
	return web.Refuse(http.StatusNotFound, "id", "%.80q is not in %s", r.id(c), r.kind)
}

// list answers with the resources after ?after=, in order of id.
func (r resources) list(c echo.Context) error {
	limit, err := web.Limit(c, 1000)
	if err != nil {
		return err
	}
	snapshot, err := r.currentCatalog(c.Request().Context())
	if err != nil {
		return err
	}
	ids := snapshot.IDs(r.kind)
	first, _ := slices.BinarySearch(ids, c.QueryParam("after")+"\x00")
	page := new(pb.Catalog)
	for _, id := range ids[first:min(len(ids), first+limit)] {
		r.kind.Append(page, snapshot.Entry(r.kind, id).Resource)
	}
	if next := first + limit; next < len(ids) {
		query := c.QueryParams()
		query.Set("after", ids[next-1])
		c.Response().Header().Set("Link", "<"+c.Path()+"?"+query.Encode()+`>; rel="next"`)
	}
	return answer(c, http.StatusOK, page, snapshot.Revision)
}

func (r resources) get(c echo.Context) error {
	snapshot, err := r.currentCatalog(c.Request().Context())
	if err != nil {
		return err
	}
	entry := snapshot.Entry(r.kind, r.id(c))
	if entry == nil {
		return r.missing(c)
	}
	return answer(c, http.StatusOK, entry.Resource, entry.Revision)
}

// existing returns the resource to edit, or nil, once the request's preconditions hold.
func (r resources) existing(c echo.Context, snapshot *catalog.Snapshot) (catalog.Resource, error) {
	entry := snapshot.Entry(r.kind, r.id(c))
	switch {
	case entry != nil:
		return entry.Resource, checkPreconditions(c, entry.Revision, true)
	case c.Request().Method != http.MethodPut:
		return nil, r.missing(c)
	}
	return nil, checkPreconditions(c, 0, false)
}

// put creates or replaces a resource. For PATCH, the body is merged into it (RFC 7396).
func (r resources) put(c echo.Context) error {
	body, err := web.Body(c, maxResourceBytes)
	if err != nil {
		return err
	}
	var resource catalog.Resource
	outcome, err := r.edit(c, func(before *catalog.Snapshot) (edit catalog.Edit, source *catalogfile.Source, err error) {
		base, err := r.existing(c, before)
		if err != nil {
			return edit, nil, err
		}
		if c.Request().Method == http.MethodPut {
			base = nil
		}
		var faults spelling.Faults
		if resource, source, faults = catalogfile.ReadResource(body, r.kind, r.id(c), base); faults != nil {
			return edit, nil, web.Refusing(http.StatusUnprocessableEntity, faults)
		}
		edit.Put = new(pb.Catalog)
		r.kind.Append(edit.Put, resource)
		return edit, source, nil
	})
	if err != nil {
		return err
	}
	status, revision := http.StatusOK, outcome.Revision
	if len(outcome.Created) > 0 {
		status = http.StatusCreated
	}
	if entry := outcome.after.Entry(r.kind, r.id(c)); entry != nil {
		revision = entry.Revision
	}
	return answer(c, status, resource, revision)
}

func (r resources) delete(c echo.Context) error {
	outcome, err := r.edit(c, func(before *catalog.Snapshot) (catalog.Edit, *catalogfile.Source, error) {
		_, err := r.existing(c, before)
		return catalog.Edit{Deleted: []*pb.ResourceName{{Kind: string(r.kind), Id: r.id(c)}}}, nil, err
	})
	return answerOutcome(c, outcome, err)
}
