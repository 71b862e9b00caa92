package console

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/adloom/adloom/internal/web"
	"github.com/adloom/adloom/topics/catalog"
	"github.com/adloom/adloom/topics/pb"
	"github.com/adloom/adloom/topics/spelling"
)

func kindOf(c echo.Context) (catalog.Kind, error) {
	if kind := catalog.Kind(c.Param("kind")); slices.Contains(catalog.Kinds, kind) {
		return kind, nil
	}
	return "", web.Fail(http.StatusNotFound, "The catalog has no %.80q.", c.Param("kind"))
}

// firstOf is the first of some fields that a resource has set.
func firstOf(resource catalog.Resource, names ...protoreflect.Name) string {
	message := resource.ProtoReflect()
	for _, name := range names {
		if field := message.Descriptor().Fields().ByName(name); field != nil && message.Has(field) {
			return message.Get(field).String()
		}
	}
	return ""
}

// search finds a page of resources by the parameters q and after. more is the value of after for the next page.
func search(snapshot *catalog.Snapshot, kind catalog.Kind, c echo.Context) (found []catalog.Resource, more string) {
	wanted, after := strings.ToLower(strings.TrimSpace(c.QueryParam("q"))), c.QueryParam("after")
	for _, id := range snapshot.IDs(kind) {
		resource := snapshot.Entry(kind, id).Resource
		if id <= after || wanted != "" && !strings.Contains(strings.ToLower(id+" "+firstOf(resource, "name", "title", "text")), wanted) {
			continue
		}
		if len(found) == shownRows {
			return found, found[shownRows-1].GetId()
		}
		found = append(found, resource)
	}
	return found, ""
}

// firstIDs is for suggestions. Any other id can still be typed.
func firstIDs(snapshot *catalog.Snapshot, kind catalog.Kind) []string {
	ids := snapshot.IDs(kind)
	return ids[:min(len(ids), 1000)]
}

func (s *Console) list(c echo.Context) error {
	kind, err := kindOf(c)
	if err != nil {
		return err
	}
	type row struct{ ID, Name, Parent, Status string }
	var rows []row
	found, more := search(s.Catalog.Snapshot(), kind, c)
	for _, resource := range found {
		r := row{ID: resource.GetId(), Name: firstOf(resource, "name", "title", "text"), Parent: firstOf(resource, "site", "advertiser", "campaign")}
		if pausable, ok := resource.(interface{ GetPaused() bool }); ok {
			r.Status = status(pausable.GetPaused())
		}
		rows = append(rows, r)
	}
	return show(c, "list", view{"Title": label(kind), "Kind": kind, "Rows": rows, "More": more, "About": pb.Comment(kind.Field().Message())}, nil)
}

func resourcePath(kind catalog.Kind, id string) string {
	return "/v1/catalog/" + string(kind) + "/" + url.PathEscape(id)
}

// act pauses, resumes or deletes a resource.
func (s *Console) act(c echo.Context) error {
	kind, err := kindOf(c)
	if err != nil {
		return err
	}
	done, path := "deleted", resourcePath(kind, c.FormValue("id"))
	if action := c.FormValue("action"); action == "delete" {
		err = s.call(c, http.MethodDelete, path, nil, nil)
	} else {
		done, err = "saved", s.call(c, http.MethodPatch, path, map[string]bool{"paused": action == "pause"}, nil)
	}
	if err != nil {
		return err
	}
	if campaign := c.FormValue("campaign"); campaign != "" {
		return c.Redirect(http.StatusSeeOther, Root+"/campaigns/"+url.PathEscape(campaign)+"?done="+done)
	}
	return c.Redirect(http.StatusSeeOther, Root+"/catalog/"+string(kind)+"?done="+done)
}

// edit shows the form of the resource that id names, or of a new one with the query's other values.
func (s *Console) edit(c echo.Context) error {
	kind, err := kindOf(c)
	if err != nil {
		return err
	}
	values, revision := document{}, ""
	if id := c.QueryParam("id"); id != "" {
		if entry := s.Catalog.Snapshot().Entry(kind, id); entry != nil {
			revision = fmt.Sprint(entry.Revision) // read first, so that a change in between makes the save fail
		}
		text, err := s.API.Call(c.Request().Context(), http.MethodGet, resourcePath(kind, id), nil, "Accept", "application/yaml")
		if err != nil {
			return err
		}
		stored, _ := parseYAML(text)
		values, _ = stored.(document)
	} else {
		for name := range c.QueryParams() {
			values[name] = c.QueryParam(name)
		}
	}
	return s.showForm(c, kind, values, revision, nil)
}

func (s *Console) showForm(c echo.Context, kind catalog.Kind, values document, revision string, err error) error {
	f := &form{snapshot: s.Catalog.Snapshot()}
	if problem, ok := errors.AsType[*web.Problem](err); ok && problem.Errors != nil {
		f.take(problem.Errors, fmt.Sprintf("%s[%s].", kind, values["id"]))
	}
	v := view{"Kind": kind, "Revision": revision, "ID": values["id"], "Form": f.group(kind.Field().Message(), values, place{})}
	if v["Title"] = "New " + strings.ToLower(strings.TrimSuffix(label(kind), "s")); revision != "" {
		v["Title"] = fmt.Sprint(strings.TrimSuffix(label(kind), "s"), " ", values["id"])
	}
	if f.faults != nil {
		err = web.Fail(http.StatusUnprocessableEntity, "Nothing was saved. %s", cmp.Or(f.unplaced(), "See the marked fields."))
	}
	return show(c, "form", v, err)
}

func (s *Console) save(c echo.Context) error {
	kind, err := kindOf(c)
	if err != nil {
		return err
	}
	sent, err := c.FormParams()
	if err != nil {
		return web.Fail(http.StatusBadRequest, "The form could not be read: %v", err)
	}
	faults := s.upload(c, sent)
	values, revision := (&submission{sent, &faults}).message(kind.Field().Message(), ""), sent.Get("revision")
	id, _ := values["id"].(string)
	if _, err := spelling.ID(id); err != nil {
		faults.Check("id", err)
	}
	if faults != nil {
		return s.showForm(c, kind, values, revision, web.Refusing(http.StatusUnprocessableEntity, faults))
	}
	condition, preview := []string{"If-Match", revision}, sent.Has("preview")
	if revision == "" {
		condition = []string{"If-None-Match", "*"}
	}
	err = s.call(c, http.MethodPut, resourcePath(kind, id)+fmt.Sprint("?dry_run=", preview), values, nil, condition...)
	if problem, ok := errors.AsType[*web.Problem](err); ok && problem.Status == http.StatusPreconditionFailed {
		err = web.Refuse(problem.Status, "id", "%s", map[bool]string{true: "is taken", false: "was changed by somebody else meanwhile; open it again"}[revision == ""])
	}
	if err != nil || preview {
		return s.showForm(c, kind, values, revision, err)
	}
	if campaign := map[catalog.Kind]any{catalog.Campaigns: id, catalog.LineItems: values["campaign"]}[kind]; campaign != nil {
		return c.Redirect(http.StatusSeeOther, fmt.Sprint(Root, "/campaigns/", campaign, "?done=saved"))
	}
	return c.Redirect(http.StatusSeeOther, Root+"/catalog/"+string(kind)+"?done=saved")
}

// upload stores each chosen image, and puts its URL in the field of the same name.
func (s *Console) upload(c echo.Context, sent url.Values) (faults spelling.Faults) {
	if c.Request().MultipartForm == nil {
		return nil
	}
	for name, files := range c.Request().MultipartForm.File {
		var stored struct {
			URL string `json:"url"`
		}
		file, err := files[0].Open()
		if err == nil {
			data, _ := io.ReadAll(file)
			err = errors.Join(s.call(c, http.MethodPost, "/v1/images", data, &stored), file.Close())
		}
		if name = strings.TrimPrefix(name, "file:"); err != nil {
			faults.Add(name, "%s", strings.TrimPrefix(err.Error(), "body "))
		} else {
			sent.Set(name, stored.URL)
		}
	}
	return faults
}
