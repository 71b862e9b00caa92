package bench

import (
	"fmt"
	"net/http"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/adloom/adloom/ingest/catalogfile"
	"github.com/adloom/adloom/internal/harness"
	"github.com/adloom/adloom/internal/workload"
)

var adminPaths = []string{
	"/console", "/console/campaigns", "/console/campaigns/campaign", "/console/reports?by=ad", "/console/segments", "/console/tags",
	"/console/explain?zone=zone0", "/console/pipeline", "/console/visitors?id=" + fmt.Sprintf("%024x", 1), "/console/history",
	"/console/catalog/line_items", "/console/catalog/line_items/edit?id=item1",
	"/v1/catalog", "/v1/catalog/history", "/v1/delivery", "/v1/lag", "/metrics", "/v1/visitors/" + fmt.Sprintf("%024x", 1) + "/export",
	"/v1/reports/ctr?by=ad,segment", "/v1/reports/segments", "/v1/reports/sessions",
}

// BenchmarkAdmin times the commands, console pages and admin calls on the embedded servers, with 100 events for each line item.
func BenchmarkAdmin(b *testing.B) {
	for _, lineItems := range []int{1000, 10_000} {
		b.Run(fmt.Sprint(lineItems), func(b *testing.B) {
			s := &site{Stack: harness.Up(b), Market: workload.NewMarket(*seed)}
			events := 100 * lineItems
			command := func(args ...string) {
				var before, after syscall.Rusage
				require.NoError(b, syscall.Getrusage(syscall.RUSAGE_CHILDREN, &before))
				took := timed(1, func() { s.CLI(args...) })[0]
				require.NoError(b, syscall.Getrusage(syscall.RUSAGE_CHILDREN, &after))
				spent := time.Duration(after.Utime.Nano() + after.Stime.Nano() - before.Utime.Nano() - before.Stime.Nano())
				report("adloom %.16s: %.2f s, with %.2f s of its own CPU", strings.Join(args, " "), took.Seconds(), spent.Seconds())
			}
			command("apply", harness.File(b, "catalog.yaml", string(catalogfile.YAML(workload.WithTerms(s.Catalog(lineItems))))))
			command("import", harness.File(b, "events.csv", s.trafficAsCSV(events, lineItems)))
			s.requireCounted(b, events)
			for _, path := range adminPaths {
				report("%s: %.0f ms", path, timed(3, func() { s.Admin(http.MethodGet, path, nil).Is(http.StatusOK) }).percentile(50))
			}
			for _, args := range [][]string{
				{"export"}, {"explain", "zone0"}, {"report", "ctr", "--by", "ad"}, {"sql", "SELECT * FROM impressions", "--format", "csv"},
				{"tail", "pageviews"}, {"verify"}, {"rebuild", "redis"}, {"backup", b.TempDir() + "/backup.tar.gz"},
			} {
				command(args...)
			}
			require.NoError(b, s.Stop())
			report("adloom up again: %.2f s", timed(1, func() { s.Start() })[0].Seconds())
		})
	}
}

func (s *site) trafficAsCSV(events, ads int) string {
	columns := []string{"type", "visitor", "url", "segment", "decision", "zone", "ad"}
	var text strings.Builder
	text.WriteString(strings.Join(columns, ",") + "\n")
	for number := range events {
		e, cells := s.traffic(number, s.IntN(events/10), ads), make([]string, len(columns))
		for i, column := range columns {
			cells[i], _ = e[column].(string)
		}
		text.WriteString(strings.Join(cells, ",") + "\n")
	}
	return text.String()
}
