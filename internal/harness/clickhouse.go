package harness

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/adloom/adloom/compose/embedded"
)

const clickHouseSettings = `<clickhouse><users_config>%s</users_config>
<background_pool_size>4</background_pool_size><background_merges_mutations_concurrency_ratio>8</background_merges_mutations_concurrency_ratio>
<background_schedule_pool_size>16</background_schedule_pool_size></clickhouse>`

const clickHouseUsers = `<clickhouse><profiles><default/></profiles><users><default><password/></default>
<adloom><password>secret</password></adloom></users></clickhouse>`

// ClickHouse is the engine as a server of its own, whose owner the test is.
type ClickHouse struct {
	*Process
	// HTTP and Native are its addresses. A cancelled insert over the native protocol aborts it.
	HTTP, Native string
	t            testing.TB
	command      []string
}

// ClickHouseServer starts one for this test alone. moreUsers are files for its users.d.
func ClickHouseServer(t testing.TB, moreUsers ...string) *ClickHouse {
	c, program, dir := &ClickHouse{t: t, HTTP: FreeAddress(t), Native: FreeAddress(t)}, Binary(t), t.TempDir()
	library, err := embedded.Library(context.Background(), os.Stderr)
	require.NoError(t, err)
	config, users := filepath.Join(dir, "config.xml"), filepath.Join(dir, "users.xml")
	require.NoError(t, os.WriteFile(config, fmt.Appendf(nil, clickHouseSettings, users), 0o600))
	require.NoError(t, os.WriteFile(users, []byte(clickHouseUsers), 0o600))
	require.NoError(t, os.Mkdir(filepath.Join(dir, "users.d"), 0o700))
	for i, text := range moreUsers {
		require.NoError(t, os.WriteFile(filepath.Join(dir, "users.d", fmt.Sprint(i, ".xml")), []byte(text), 0o600))
	}
	c.command = []string{
		program, embedded.EngineCommand, library, dir, "--config-file=" + config, "--path=" + filepath.Join(dir, "store"),
		"--listen_host=127.0.0.1", "--http_port=" + portOf(c.HTTP), "--tcp_port=" + portOf(c.Native),
		"--query=SYSTEM START LISTEN TCP; SYSTEM START LISTEN HTTP; SELECT count() FROM system.numbers WHERE sleep(3) SETTINGS max_block_size=1",
	}
	c.Start()
	return c
}

// Start runs it, also after it was killed.
func (c *ClickHouse) Start() {
	c.Process = Start(c.t, []string{"TZ=UTC"}, c.command...)
	Eventually(c.t, "ClickHouse answers", func() bool {
		require.True(c.t, c.Running(), c.Log())
		_, err := try(plainClient, http.MethodGet, "http://"+c.HTTP+"/ping", nil, nil)
		return err == nil
	})
}

// ClickHouseURL is what --clickhouse takes for a server at an address.
func ClickHouseURL(scheme, address string) string {
	return scheme + "://adloom:secret@" + address + "/adloom"
}

// SQLURL is where a stack's SQL runs as the owner.
func (c *ClickHouse) SQLURL() string {
	return "http://" + c.HTTP + "/?database=adloom&user=adloom&password=secret&mutations_sync=1"
}
