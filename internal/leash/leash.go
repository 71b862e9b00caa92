// Package leash starts programs that never outlive this process, even after kill -9.
package leash

import (
	"context"
	"os"
	"os/exec"
	"syscall"
	"time"
)

// This process holds the only writing end of descriptor 3. However it dies, the read returns and
// the child's process group is killed.
const script = `(read _ <&3; kill -9 0) >/dev/null 2>&1 & exec "$@"`

const stopWithin = 30 * time.Second

// Command is exec.CommandContext, but the context's end sends SIGTERM first. Call release after Wait.
func Command(ctx context.Context, args ...string) (command *exec.Cmd, release func(), err error) {
	watched, held, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	command = exec.CommandContext(ctx, "/bin/sh", append([]string{"-c", script, args[0]}, args...)...)
	command.ExtraFiles = []*os.File{watched}
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	command.Cancel = func() error { return command.Process.Signal(syscall.SIGTERM) }
	command.WaitDelay = stopWithin
	return command, func() {
		_ = watched.Close()
		_ = held.Close()
	}, nil
}
