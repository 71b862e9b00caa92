package console

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/adloom/adloom/internal/table"
	"github.com/adloom/adloom/internal/web"
	"github.com/adloom/adloom/queries/reports"
	"github.com/adloom/adloom/topics/catalog"
	"github.com/adloom/adloom/topics/pb"
)

const shownRows = 200

func (s *Console) overview(c echo.Context) error {
	p, snapshot := s.period(c), s.Catalog.Snapshot()
	minute := time.Now().UTC().Truncate(time.Minute).Add(time.Minute)
	hourAgo := minute.Add(-time.Hour)
	live := p.report("delivery", "by=minute&measures=requests&timezone=UTC&from="+hourAgo.Format(time.RFC3339)+"&to="+minute.Format(time.RFC3339))
	v := view{"Title": "Overview", "Period": p, "Live": newChart("Ad requests a minute, in the last hour", live, "requests", steps("minute", hourAgo, minute))}
	if c.QueryParams().Has("live") {
		return show(c, "overview", v, p.err)
	}
	has := map[catalog.Kind]bool{}
	for _, kind := range catalog.Kinds {
		for range snapshot.Entries(kind) {
			has[kind] = true
			break
		}
	}
	if !has[catalog.LineItems] {
		v["Start"] = []bool{has[catalog.Sites], has[catalog.Zones], has[catalog.Advertisers], has[catalog.Campaigns]}
	}
	series := p.report("delivery", "measures=impressions,clicks,spend&by="+p.By)
	v["Totals"] = p.report("delivery", "by=&measures=impressions,clicks,ctr,conversions,spend,fill_rate")
	v["Charts"] = []*chart{newChart("Impressions", series, "impressions", p.steps), newChart("Clicks", series, "clicks", p.steps)}
	v["Campaigns"] = p.report("delivery", "by=campaign&measures=impressions,clicks,ctr,spend&sort=-impressions&limit=10")
	v["Zones"] = p.report("delivery", "by=zone&measures=requests,fill_rate,impressions,ecpm&sort=-impressions&limit=10")
	v["Invalid"] = p.report("invalid", "sort=-events")
	return show(c, "overview", v, p.err)
}

// campaigns lists those without delivery too.
func (s *Console) campaigns(c echo.Context) error {
	p, snapshot := s.period(c), s.Catalog.Snapshot()
	const measures = "impressions,clicks,ctr,conversions,spend"
	delivered := map[string][]any{}
	for _, row := range p.report("delivery", "by=campaign&measures="+measures).Rows {
		id, _ := table.Text(row[0])
		delivered[id] = row[1:]
	}
	listed := &table.Table{Columns: strings.Split("campaign,name,advertiser,status,"+measures, ",")}
	entries, more := search(snapshot, catalog.Campaigns, c)
	for _, entry := range entries {
		campaign := entry.(*pb.Campaign)
		row := append([]any{campaign.Id, campaign.Name, campaign.Advertiser, status(campaign.Paused)}, delivered[campaign.Id]...)
		listed.Rows = append(listed.Rows, append(row, make([]any, len(listed.Columns)-len(row))...))
	}
	return show(c, "campaigns", view{"Title": "Campaigns", "Period": p, "Table": listed, "More": more}, p.err)
}

func status(paused bool) string { return map[bool]string{true: "paused", false: "active"}[paused] }

type pace struct {
	Delivered float64 `json:"delivered"`
	Planned   float64 `json:"planned"`
}

// standing is a line item, with what GET /v1/delivery says of it.
type standing struct {
	*pb.LineItem `json:"-"`
	Status       string  `json:"status"`
	Impressions  int64   `json:"impressions"`
	Spend        float64 `json:"spend"`
	Reach        int64   `json:"reach"`
	Lifetime     *pace   `json:"goal"`
	Today        *pace   `json:"daily_goal"`
}

func (s *Console) campaign(c echo.Context) error {
	p, snapshot, id := s.period(c), s.Catalog.Snapshot(), c.Param("id")
	campaign := snapshot.Campaign(id)
	if campaign == nil {
		return web.Fail(http.StatusNotFound, "There is no campaign %.80q.", id)
	}
	var items []*standing
	for _, entry := range snapshot.Entries(catalog.LineItems) {
		if item := entry.Resource.(*pb.LineItem); item.Campaign == id {
			items = append(items, &standing{LineItem: item, Status: "starting"})
		}
	}
	slices.SortFunc(items, func(a, b *standing) int { return cmp.Compare(a.Id, b.Id) })
	items = items[:min(len(items), shownRows)]
	for _, item := range items {
		_ = s.call(c, http.MethodGet, "/v1/delivery/"+item.Id, nil, item) // serving may not have one that was just made
	}
	own := "campaign=" + url.QueryEscape(id)
	series := p.report("delivery", own+"&measures=impressions,clicks,ctr&by="+p.By)
	v := view{
		"Title": cmp.Or(campaign.Name, id), "Period": p, "Campaign": campaign, "Items": items,
		"Totals": p.report("delivery", own+"&by=&measures=impressions,views,clicks,ctr,conversions,spend"),
		"Charts": []*chart{
			newChart("Impressions", series, "impressions", p.steps), newChart("Clicks", series, "clicks", p.steps), newChart("CTR", series, "ctr", p.steps),
		},
		"Segments": p.report("best-segments", own+"&limit=15"),
		"Ads":      p.report("delivery", own+"&by=ad&measures=impressions,clicks,ctr,conversions,spend&sort=-impressions&limit=50"),
	}
	return show(c, "campaign", v, p.err)
}

type choice struct {
	Name   string
	Chosen bool
}

func choices(all, chosen []string) (list []choice) {
	for _, name := range all {
		list = append(list, choice{name, slices.Contains(chosen, name)})
	}
	return list
}

// explore is the delivery report with every parameter in the URL.
func (s *Console) explore(c echo.Context) error {
	p, query := s.period(c), url.Values{"by": {"campaign"}, "measures": {"impressions", "clicks", "ctr", "spend"}}
	if c.QueryParams().Has("measures") {
		query["by"] = []string{""}
	}
	for name, values := range c.QueryParams() {
		if values[0] != "" {
			query[name] = values
		}
	}
	query["from"], query["to"], query["timezone"] = []string{p.From}, []string{p.To}, []string{p.Timezone}
	download := "/v1/reports/delivery?format=csv&" + query.Encode()
	query.Set("limit", "1000")
	dimensions, measures := reports.DeliveryWords()
	v := view{
		"Title": "Reports", "Period": p, "Table": p.now("delivery", query), "Download": download,
		"By": choices(dimensions, query["by"]), "Measures": choices(measures, query["measures"]), "Filters": dimensions[:slices.Index(dimensions, "minute")],
	}
	return show(c, "reports", v, p.err)
}

func (s *Console) segments(c echo.Context) error {
	const compared = 4
	p := s.period(c)
	sizes := p.now("segments", nil)
	sizes.Rows = sizes.Rows[:min(len(sizes.Rows), shownRows)]
	v := view{"Title": "Segments", "Period": p, "Sizes": sizes, "Spread": sizes.Summaries["segments_per_visitor"], "Histogram": p.now("segments-per-visitor", nil)}
	chosen := c.QueryParam("segment")
	if chosen == "" && sizes.Rows != nil {
		chosen, _ = table.Text(sizes.Rows[0][0])
	}
	if chosen != "" {
		codes := []string{chosen}
		for _, row := range sizes.Rows[:min(len(sizes.Rows), compared)] {
			code, _ := table.Text(row[0])
			codes = append(codes, code)
		}
		overlap := p.now("overlap", url.Values{"segment": codes})
		overlap.Rows = slices.DeleteFunc(overlap.Rows, func(row []any) bool { return *row[0].(*string) != chosen || *row[1].(*string) == chosen })
		v["Chosen"], v["Overlap"] = chosen, overlap
		v["History"] = newChart("Visitors in "+chosen, p.report("segment-history", "segment="+url.QueryEscape(chosen)), "visitors", p.days)
	}
	if of := c.QueryParam("of"); of != "" {
		v["Audience"] = p.now("audience", url.Values{"of": {of}})
	}
	return show(c, "segments", v, p.err)
}
