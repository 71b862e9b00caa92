package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/adloom/adloom/internal/harness"
)

// TestDemo has all that needs a demo, which is slow to load.
func TestDemo(t *testing.T) {
	t.Parallel()
	stack := harness.Up(t, "--demo")
	require.GreaterOrEqual(t, len(stack.SQL("SELECT DISTINCT toDate(time) FROM clicks")), 14)
	harness.Eventually(t, "a hiker has just seen the boots", func() bool {
		return stack.SQL("SELECT count() > 0 FROM impressions WHERE line_item = 'boots' AND visitor NOT LIKE 'reader-%'")[0] == "1"
	})
	require.Equal(t, []string{"0"}, stack.SQL("SELECT count() FROM impressions WHERE line_item = 'boots' AND NOT has(segments, 'hiking')"))
	harness.Eventually(t, "it has live traffic", func() bool { return len(stack.SQL("SELECT 1 FROM raw_counts WHERE requests")) > 0 })

	t.Run("queries", func(t *testing.T) { runExampleQueriesAndReports(t, stack.For(t)) })
	t.Run("pages", func(t *testing.T) { everyPageFitsAndIsLabelled(t, stack.For(t)) })
	t.Run("site", func(t *testing.T) { visitTheDemoSite(t, stack.For(t)) })
	t.Run("campaign", func(t *testing.T) { runACampaignFromTheConsole(t, stack.For(t)) })

	require.Contains(t, harness.Command(t, nil, "up", "--data", stack.Data).Err, "another adloom is running")
	require.NoError(t, stack.Stop())

	stack.Flags = nil
	require.NoError(t, stack.Start().Stop())
	require.Contains(t, harness.Command(t, nil, "up", "--demo", "--data", stack.Data).Err, "holds real data")
	require.Contains(t, harness.Command(t, nil, "up", "--demo", "--kafka", stack.Kafka).Err, "only on embedded servers")
}
