package console

import (
	"cmp"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/adloom/adloom/internal/access"
	"github.com/adloom/adloom/internal/progress"
	"github.com/adloom/adloom/topics/catalog"
	"github.com/adloom/adloom/topics/spelling"
)

func (s *Console) tags(c echo.Context) error {
	zones, more := search(s.Catalog.Snapshot(), catalog.Zones, c)
	return show(c, "tags", view{"Title": "Tags", "Zones": zones, "More": more, "Public": s.API.PublicURL}, nil)
}

var reasons = map[string]string{
	"paused": "It, its campaign or its advertiser is paused.", "no_ads": "It has no active ad.", "not_started": "Its start is still to come.",
	"ended": "Its end has passed.", "goal_reached": "Its goal is delivered.", "zone": "It does not run in this zone.",
	"ad_size": "None of its ads fits the slot.", "floor": "It would earn less than the zone's floor.",
	"frequency_cap": "This visitor has reached a cap.", "pacing": "It is ahead of its plan.",
}

func (s *Console) explain(c echo.Context) error {
	v := view{"Title": "Why is this ad not showing?", "Zones": firstIDs(s.Catalog.Snapshot(), catalog.Zones)}
	if c.QueryParam("zone") == "" {
		return show(c, "explain", v, nil)
	}
	keys := map[string][]string{}
	for _, pair := range spelling.List(nil, c.QueryParam("kv")) {
		key, value, _ := strings.Cut(pair, "=")
		keys[strings.TrimSpace(key)] = append(keys[strings.TrimSpace(key)], value)
	}
	question := map[string]any{"zone": c.QueryParam("zone"), "visitor": c.QueryParam("visitor"), "kv": keys}
	for _, name := range []string{"segments", "country", "device", "os", "domain", "size"} {
		question[name] = spelling.List(nil, c.QueryParam(name))
	}
	type verdict struct {
		LineItem string `json:"line_item"`
		Reason   string `json:"reason"`
		Meaning  string `json:"-"`
	}
	var answer struct {
		Eligible []string  `json:"eligible"`
		Rejected []verdict `json:"rejected"`
	}
	err := s.call(c, http.MethodPost, "/v1/explain", question, &answer)
	var all, shown []verdict
	for _, id := range answer.Eligible {
		all = append(all, verdict{id, "eligible", "It can be served, and competes by priority and price."})
	}
	for _, one := range append(all, answer.Rejected...) {
		if strings.Contains(one.LineItem, c.QueryParam("line_item")) && len(shown) < shownRows {
			one.Meaning = cmp.Or(one.Meaning, reasons[one.Reason], "The request does not pass its targeting by "+one.Reason+".")
			shown = append(shown, one)
		}
	}
	v["Asked"], v["Verdicts"] = err == nil, shown
	return show(c, "explain", v, err)
}

func (s *Console) visitor(c echo.Context) (err error) {
	v := view{"Title": "Visitors"}
	if id := strings.TrimSpace(c.QueryParam("id")); id != "" {
		var profile map[string]any
		err = s.call(c, http.MethodGet, "/v1/visitors/"+url.PathEscape(id), nil, &profile)
		v["ID"], v["Profile"], v["Export"] = id, profile, "/v1/visitors/"+url.PathEscape(id)+"/export"
	}
	return show(c, "visitors", v, err)
}

func (s *Console) erase(c echo.Context) error {
	if err := s.call(c, http.MethodDelete, "/v1/visitors/"+url.PathEscape(c.FormValue("id")), nil, nil); err != nil {
		return err
	}
	return c.Redirect(http.StatusSeeOther, Root+"/visitors?done=erased")
}

func (s *Console) history(c echo.Context) error {
	var answer struct {
		Revisions []struct {
			Revision uint64    `json:"revision"`
			Time     time.Time `json:"time"`
			catalog.Difference
		} `json:"revisions"`
	}
	path := "/v1/catalog/history"
	if revision := c.QueryParam("revision"); revision != "" {
		path += "?revision=" + url.QueryEscape(revision)
	}
	err := s.call(c, http.MethodGet, path, nil, &answer)
	v := view{"Title": "Catalog history", "Revisions": answer.Revisions, "Current": s.Catalog.Snapshot().Revision}
	for i := range answer.Revisions {
		r := &answer.Revisions[i]
		r.Created, r.Updated, r.Deleted, v["Older"] = few(r.Created), few(r.Updated), few(r.Deleted), r.Revision-1
	}
	return show(c, "history", v, err)
}

func few(names []string) []string {
	const most = 8
	if len(names) <= most {
		return names
	}
	return append(names[:most:most], english.Sprintf("and %d more", len(names)-most))
}

func (s *Console) rollBack(c echo.Context) error {
	if err := s.call(c, http.MethodPost, "/v1/catalog/rollback?revision="+url.QueryEscape(c.FormValue("revision")), nil, nil); err != nil {
		return err
	}
	return c.Redirect(http.StatusSeeOther, Root+"/history?done=restored")
}

func (s *Console) pipeline(c echo.Context) error {
	var answer struct {
		Stages []progress.Lag `json:"stages"`
	}
	err := s.call(c, http.MethodGet, "/v1/lag", nil, &answer)
	return show(c, "pipeline", view{"Title": "Pipeline", "Stages": answer.Stages, "Jobs": map[string]string{
		"profiles": "Checks events, and updates sessions and segments.", "billing": "Charges ad events to their line items.",
		"warehouse": "Copies everything into ClickHouse, for reports.", "nodes": "The slowest node's view of the catalog and of delivery.",
	}}, err)
}

func (s *Console) keys(c echo.Context) (err error) {
	var made access.Key
	if revoked := c.Request().PostFormValue("revoke"); revoked != "" {
		err = s.call(c, http.MethodDelete, "/v1/keys/"+url.PathEscape(revoked), nil, nil)
	} else if c.Request().Method == http.MethodPost {
		wanted := map[string]string{"name": c.FormValue("name"), "scope": c.FormValue("scope"), "advertiser": c.FormValue("advertiser")}
		err = s.call(c, http.MethodPost, "/v1/keys", wanted, &made)
	}
	var answer struct {
		Keys []access.Key `json:"keys"`
	}
	err = cmp.Or(err, s.call(c, http.MethodGet, "/v1/keys", nil, &answer))
	return show(c, "keys", view{
		"Title": "API keys", "Keys": answer.Keys, "Secret": made.Secret, "Scopes": access.Scopes,
		"Advertisers": firstIDs(s.Catalog.Snapshot(), catalog.Advertisers),
	}, err)
}
