package reference

import (
	"fmt"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
	"github.com/stretchr/testify/require"

	"github.com/adloom/adloom/compose"
	"github.com/adloom/adloom/internal/metrics"
)

// commandsPage describes a flag once, under the first command that has it.
func commandsPage() string {
	page, described := "# Commands\n\nEvery flag is also a variable: `--admin-url` is `ADLOOM_ADMIN_URL`.\n", map[string]bool{}
	for _, command := range compose.Parser().Model.Children {
		usage, _, _ := strings.Cut(command.Summary(), " [flags]")
		page += fmt.Sprintf("\n## %s\n\n`adloom %s`: %s\n", command.Name, usage, command.Help)
		var rows string
		var repeated []string
		for _, argument := range command.Positional {
			rows += fmt.Sprintf("| `%s` | %s |\n", argument.Summary(), argument.Help)
		}
		for _, flag := range command.Flags {
			if row := fmt.Sprintf("| `%s` | %s |\n", flag, flag.Help); described[row] {
				repeated = append(repeated, "`--"+flag.Name+"`")
			} else {
				rows, described[row] = rows+row, true
			}
		}
		if rows != "" {
			page += "\n| | Meaning |\n| --- | --- |\n" + rows
		}
		if repeated != nil {
			page += "\nAs above: " + strings.Join(repeated, ", ") + ".\n"
		}
	}
	return page
}

func metricsPage() string {
	page := "# Metrics\n\nGo's and the process's usual metrics come with these.\n\n| Name | Kind | Labels | Meaning |\n| --- | --- | --- | --- |\n"
	for _, metric := range metrics.New().Reference {
		page += fmt.Sprintf("| `%s` | %s | %s | %s |\n", metric.Name, metric.Kind, strings.Join(metric.Labels, ", "), metric.Help)
	}
	return page
}

func TestExamplesInTheHelpParse(t *testing.T) {
	parser, count := compose.Parser(), 0
	for _, node := range append([]*kong.Node{parser.Model.Node}, parser.Model.Children...) {
		for _, example := range strings.Split(node.Help+node.Detail, "\n\tadloom ")[1:] {
			example, _, _ = strings.Cut(example, " >>")
			words, quoted, found := strings.Cut(example, "'")
			args := strings.Fields(words)
			if found {
				args = append(args, quoted)
			}
			_, err := compose.Parser().Parse(args)
			require.NoError(t, err, example)
			count++
		}
	}
	require.Positive(t, count)
}
