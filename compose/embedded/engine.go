package embedded

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"syscall"

	"github.com/ebitengine/purego"
)

// EngineCommand is the first argument under which this program becomes the ClickHouse child.
const EngineCommand = "clickhouse-engine"

// RunEngine loads chDB and runs its command line, which ends only in failure. dir holds all of its files.
func RunEngine(library, dir string, args []string) error {
	signal.Ignore(syscall.SIGPIPE) // a client that hangs up would kill it
	handle, err := purego.Dlopen(library, purego.RTLD_NOW|purego.RTLD_GLOBAL)
	if err != nil {
		return fmt.Errorf("load the ClickHouse engine: %w", err)
	}
	// Unlike a server, this engine lets any user's SQL call file() on any path.
	runtime.LockOSThread()
	if err := errors.Join(os.Chdir(dir), confine(dir, library)); err != nil {
		return err
	}
	var run func(argc int32, argv **byte) uintptr
	var failure func(result uintptr) string
	purego.RegisterLibFunc(&run, handle, "chdb_query_cmdline")
	purego.RegisterLibFunc(&failure, handle, "chdb_result_error")
	argv := make([]*byte, len(args)+2)
	var pinned runtime.Pinner
	defer pinned.Unpin()
	for i, arg := range append([]string{"clickhouse"}, args...) {
		if argv[i], err = syscall.BytePtrFromString(arg); err != nil {
			return err
		}
		pinned.Pin(argv[i])
	}
	return errors.New(failure(run(int32(len(args)+1), &argv[0])))
}
