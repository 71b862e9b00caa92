package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/adloom/adloom/internal/harness"
)

func TestMainJob(t *testing.T) {
	t.Parallel()
	t.Run("embedded with redis-server", func(t *testing.T) {
		t.Parallel()
		stack := harness.Up(t)
		require.Contains(t, stack.Log(), "embedded redis-server")
		mainJob(t, stack)
	})
	t.Run("embedded without redis-server", func(t *testing.T) {
		t.Parallel()
		stack := harness.New(t)
		stack.Environment = append(stack.Environment, "PATH="+t.TempDir())
		require.Contains(t, stack.Start().Log(), "embedded miniredis")
		mainJob(t, stack)
	})
	t.Run("Apache Kafka and redis-server", func(t *testing.T) {
		t.Parallel()
		mainJob(t, harness.Up(t, harness.RealServers(t, harness.RedisServer(t))...))
	})
}

func mainJob(t *testing.T, stack *harness.Stack) {
	require.Contains(t, stack.CLI("apply", harness.File(t, "shop.yaml", shop)), "+ line_items/boots\n")
	stack.Sync()

	hiker := stack.Visitor()
	require.Equal(t, "socks", hiker.Ad("sidebar").LineItem)
	require.Empty(t, hiker.Ad("top").Ad)
	pixel := hiker.Get("/v1/pixel.gif?segment=Hiking,golf").Is(http.StatusOK)
	require.Equal(t, "image/gif", pixel.Header.Get("Content-Type"))
	hiker.Get("/v1/pageview.gif", "Referer", "https://news.example/a").Is(http.StatusOK)
	stack.Sync()
	require.Equal(t, []string{"golf", "hiking"}, hiker.Segments())
	require.Equal(t, "tents", hiker.Ad("sidebar&kv.section=outdoors").LineItem)

	ad := hiker.See("sidebar")
	require.Equal(t, "Dry feet 🥾 靴", ad.Creative["title"])
	for range 2 {
		hiker.Get(ad.ImpressionURL).Is(http.StatusOK)
		require.Equal(t, "https://acme.example/boots?a=1&b=2#top", hiker.Get(ad.ClickURL).Is(http.StatusFound).Header.Get("Location"))
	}
	require.Equal(t, "boots", stack.Visitor().Join("hiking").See("sidebar").LineItem)
	require.Equal(t, "socks", stack.Visitor().Join("hiking,customer,golf").Ad("sidebar").LineItem)
	stack.Sync()

	require.Equal(t, "ad,segment,impressions,clicks,ctr,index\nboots-a,golf,1,1,1,200\nboots-a,hiking,2,1,0.5,100\n",
		selectColumns(stack.CLI("report", "ctr", "--by", "ad,segment", "--format", "csv"), "ad", "segment", "impressions", "clicks", "ctr", "index"))
	var segments struct {
		Rows       []object `json:"rows"`
		PerVisitor object   `json:"segments_per_visitor"`
	}
	stack.Admin(http.MethodGet, "/v1/reports/segments", nil).Into(&segments)
	require.Equal(t, []object{
		{"segment": "hiking", "visitors": 3.0}, {"segment": "golf", "visitors": 2.0}, {"segment": "customer", "visitors": 1.0},
	}, segments.Rows)
	require.Equal(t, []any{2.0, 1.0}, []any{segments.PerVisitor["mean"], segments.PerVisitor["stddev"]})

	require.Equal(t, []string{hiker.ID() + "\t" + ad.Decision + "\tboots\tsidebar\t['golf','hiking']"},
		stack.SQL("SELECT visitor, decision, line_item, zone, segments FROM clicks"))
	require.Equal(t, []string{"5000"}, stack.SQL("SELECT sum(cost_micros) FROM impressions"))
	require.Equal(t, []string{"click\tduplicate\t1", "impression\tduplicate\t2"},
		stack.SQL("SELECT type, reason, count() FROM invalid GROUP BY ALL ORDER BY type"))
	require.Equal(t, []string{"1"}, stack.SQL("SELECT pageviews FROM sessions WHERE visitor = '"+hiker.ID()+"'"))
	require.Equal(t, "url\nhttps://news.example/a\n", stack.CLI("sql", "SELECT url FROM pageviews"))
	require.Equal(t, 1, strings.Count(stack.CLI("tail", "clicks"), `"ad":"boots-a"`))
	harness.Eventually(t, "all decisions are logged", func() bool { return strings.Count(stack.CLI("tail", "decisions"), "\n") == 6 })

	info, err := os.Stat(filepath.Join(stack.Data, "runtime.json"))
	require.NoError(t, err)
	require.Equal(t, os.FileMode(0o600), info.Mode())
	children := stack.Descendants(t)
	require.NoError(t, stack.Stop())
	requireGone(t, children)

	stack.Start()
	require.Equal(t, "boots", hiker.At(stack).Ad("sidebar").LineItem)
	stack.Sync()
	require.Equal(t, []string{"2"}, stack.SQL("SELECT count() FROM impressions"))
}

// selectColumns keeps the named columns of simple CSV.
func selectColumns(csv string, names ...string) string {
	var kept strings.Builder
	position := map[string]int{}
	for line := range strings.Lines(csv) {
		cells := strings.Split(strings.TrimSpace(line), ",")
		if kept.Len() == 0 {
			for i, name := range cells {
				position[name] = i
			}
		}
		var chosen []string
		for _, name := range names {
			chosen = append(chosen, cells[position[name]])
		}
		fmt.Fprintln(&kept, strings.Join(chosen, ","))
	}
	return kept.String()
}

func TestMembershipExpiresWithNoFurtherEvent(t *testing.T) {
	t.Parallel()
	stack := harness.Up(t)
	stack.Apply(shop)
	visitor := stack.Visitor().Join("golf")
	// On a busy machine the membership can end before all three are seen, and is then joined for longer.
	for seconds := 2; ; seconds *= 2 {
		visitor.Join(fmt.Sprint("hiking&expires=", seconds))
		stack.Sync()
		if visitor.Ad("sidebar").LineItem == "boots" && len(visitor.Segments()) == 2 && len(stack.SQL("SELECT 1 FROM memberships")) == 2 {
			break
		}
		require.Less(t, seconds, 30)
	}
	harness.Eventually(t, "the membership has ended", func() bool { return len(visitor.Segments()) == 1 })
	require.Equal(t, []string{"golf"}, visitor.Segments())
	require.Equal(t, "socks", visitor.Ad("sidebar").LineItem)
	require.Equal(t, []string{"golf\t\\N"}, stack.SQL("SELECT segment, until FROM memberships"))
}
