package e2e

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/adloom/adloom/internal/harness"
)

// examples returns a page's code blocks in one language. There must be some.
func examples(t *testing.T, page, language string) (blocks []string) {
	text, err := os.ReadFile(filepath.Join(harness.Root(), page))
	require.NoError(t, err)
	for _, match := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(string(text), -1) {
		blocks = append(blocks, match[1])
	}
	require.NotEmpty(t, blocks)
	return blocks
}

// runInShell runs a script as a user would: with adloom on PATH, beside the stack's data folder.
func runInShell(t *testing.T, stack *harness.Stack, script string) string {
	shell := exec.Command("bash", "-euc", script)
	shell.Dir, shell.Env = filepath.Dir(stack.Data), append(os.Environ(), "PATH="+filepath.Dir(harness.Binary(t))+":"+os.Getenv("PATH"))
	printed, err := shell.CombinedOutput()
	require.NoError(t, err, string(printed))
	return string(printed)
}

func TestGettingStarted(t *testing.T) {
	t.Parallel()
	printed := runInShell(t, harness.Up(t), examples(t, "docs/getting-started.md", "sh")[0])
	require.Contains(t, printed, "https://acme.example/boots\n")
	require.Contains(t, printed, examples(t, "docs/getting-started.md", "text")[0])
}

func TestExamplesInTheDocs(t *testing.T) {
	t.Parallel()
	stack := harness.Up(t)
	stack.Apply(examples(t, "docs/catalog.md", "yaml")[0])
	require.Contains(t, runInShell(t, stack, examples(t, "docs/decisions.md", "sh")[0]), "boots-nl")
	stack.Apply(shop + examples(t, "docs/sessions.md", "yaml")[0])
	runInShell(t, stack, examples(t, "docs/topics.md", "sh")[0])
	bodies := examples(t, "docs/api.md", "json")
	require.Contains(t, stack.Visitor().Do(http.MethodPost, "/v1/ads", bodies[0]).Body, `"ad":"tents-a"`)
	stack.Admin(http.MethodPost, "/v1/events", regexp.MustCompile(`"time": "[^"]*", `).ReplaceAllString(bodies[1], "")).Is(http.StatusOK)
}

func runExampleQueriesAndReports(t *testing.T, stack *harness.Stack) {
	for _, query := range examples(t, "docs/sql.md", "sql") {
		require.NotEmpty(t, stack.SQL(query), query)
	}
	for command := range strings.Lines(examples(t, "docs/reports.md", "sh")[0]) {
		require.Greater(t, strings.Count(runInShell(t, stack, command), "\n"), 1, command)
	}
}
