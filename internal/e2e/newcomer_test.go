package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/adloom/adloom/internal/harness"
)

func TestFirstCommands(t *testing.T) {
	t.Parallel()
	require.Regexp(t, `^adloom \S+ go1\.`, harness.Command(t, nil, "version").Out)
	stack, file := harness.Up(t), filepath.Join(t.TempDir(), "catalog.yaml")
	require.Zero(t, harness.Command(t, nil, "init", file).Status)
	require.Contains(t, harness.Command(t, nil, "init", file).Err, "exists already")
	stack.CLI("apply", file)
	stack.Sync()
	require.Equal(t, []string{"fallback", "boots"}, []string{stack.Visitor().Ad("sidebar").LineItem, stack.Visitor().Join("hiking").Ad("sidebar").LineItem})

	empty := harness.File(t, "empty.yaml", "{}")
	for _, answer := range []string{"n\n", "", "y\n"} {
		require.Contains(t, harness.Command(t, strings.NewReader(answer), "apply", empty, "--data", stack.Data).Out, "Delete 6 resources?")
		require.Equal(t, answer == "y\n", stack.CLI("export") == "{}\n")
	}

	for remedy, args := range map[string][]string{
		"choose another address with --listen": {"up", "--listen", strings.TrimPrefix(stack.PublicURL, "http://")},
		"choose another with --data":           {"up", "--data", filepath.Join(file, "data")},
		"start one with adloom up":             {"report", "ctr"},
		"is Adloom running?":                   {"report", "ctr", "--admin-url", "http://" + harness.FreeAddress(t)},
	} {
		result := harness.Command(t, nil, args...)
		require.Equal(t, []int{1, 1}, []int{result.Status, strings.Count(result.Err, "\n")}, result.Err)
		require.Contains(t, result.Err, remedy)
	}
}

func TestWhatIsMissingIsNamed(t *testing.T) {
	t.Parallel()
	withoutNpm := harness.Start(t, []string{"PATH=" + t.TempDir(), "XDG_CACHE_HOME=" + t.TempDir(), "CHDB_LIB_PATH="},
		harness.Binary(t), "up", "--listen", "127.0.0.1:0", "--admin-listen", "127.0.0.1:0")
	harness.Eventually(t, "it gives up", func() bool { return !withoutNpm.Running() })
	require.Regexp(t, `^adloom: .*install npm.*\n$`, withoutNpm.Log())

	waiting := harness.NewNode(t, "serving", "--kafka", harness.FreeAddress(t), "--redis", harness.RedisServer(t).Address).Launch()
	harness.Eventually(t, "it says what it waits for", func() bool { return strings.Contains(waiting.Log(), "start it, or check --kafka") })
	require.NoError(t, waiting.Stop())
	require.Equal(t, 1, strings.Count(waiting.Log(), "\n"), waiting.Log())
}

func TestCompletion(t *testing.T) {
	t.Parallel()
	require.Equal(t, "complete -o default -C 'adloom' adloom\n--dry-run\n",
		runInShell(t, harness.New(t), `source <(adloom completion bash); complete -p adloom; COMP_LINE='adloom apply --dr' adloom`))
}
