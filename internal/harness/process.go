// Package harness starts the built binary and real servers for tests and benchmarks.
package harness

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/require"

	"github.com/adloom/adloom/compose/embedded"
	"github.com/adloom/adloom/internal/leash"
)

// Patience is long because it only bounds a failure.
var Patience = 2 * time.Minute

func init() { flag.DurationVar(&Patience, "patience", Patience, "how long to wait for a condition") }

var shared struct {
	dir   string
	stops []func()
}

// Main runs a package's tests, and then stops what they shared.
func Main(m *testing.M) {
	var err error
	if shared.dir, err = os.MkdirTemp("", "adloom-test-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(shared.dir)
	m.Run()
	for _, stop := range shared.stops {
		stop()
	}
}

// Root is the top folder of the source.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..")
}

var binary = sync.OnceValues(func() (string, error) {
	// Fetched here so that its download does not count against a stack's time to start.
	if _, err := embedded.Library(context.Background(), os.Stderr); err != nil {
		return "", err
	}
	path := filepath.Join(shared.dir, "adloom")
	return path, Build(".", path)
})

// Build compiles a program of this module, with the race detector if the tests have it.
func Build(program, into string) error {
	info, _ := debug.ReadBuildInfo()
	race := slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
	if output, err := exec.Command("go", "build", "-C", Root(), fmt.Sprint("-race=", race), "-o", into, program).CombinedOutput(); err != nil {
		return fmt.Errorf("build %s: %w: %s", program, err, output)
	}
	return nil
}

// Binary is the built program.
func Binary(t testing.TB) string {
	path, err := binary()
	require.NoError(t, err)
	return path
}

// Eventually waits for a condition.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !holds(); time.Sleep(10 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "gave up waiting until %s", what)
	}
}

// Process is a running program.
type Process struct {
	PID     int
	logPath string
	exited  chan struct{}
	failure error
}

func launch(dir string, environment []string, args ...string) (*Process, error) {
	log, err := os.CreateTemp(dir, "log")
	if err != nil {
		return nil, err
	}
	defer log.Close()
	command, release, err := leash.Command(context.Background(), args...)
	if err != nil {
		return nil, err
	}
	command.Dir, command.Env, command.Stdout, command.Stderr = dir, slices.Concat(os.Environ(), environment), log, log
	if err := command.Start(); err != nil {
		return nil, err
	}
	p := &Process{PID: command.Process.Pid, logPath: log.Name(), exited: make(chan struct{})}
	go func() {
		p.failure = command.Wait()
		release()
		close(p.exited)
	}()
	return p, nil
}

// Start runs a program until the test ends. A data race in it fails the test.
func Start(t testing.TB, environment []string, args ...string) *Process {
	p, err := launch(t.TempDir(), environment, args...)
	require.NoError(t, err)
	t.Cleanup(func() {
		p.Kill()
		if strings.Contains(p.Log(), "DATA RACE") {
			t.Error("the race detector found a race")
		}
		if t.Failed() {
			log := p.Log()
			t.Logf("%s printed:\n%s", args[:min(len(args), 6)], log[max(0, len(log)-8000):])
		}
	})
	return p
}

// Log is what it has printed.
func (p *Process) Log() string {
	log, _ := os.ReadFile(p.logPath)
	return string(log)
}

// Running reports whether it has not yet exited.
func (p *Process) Running() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

// Signal sends it a signal, if it is running.
func (p *Process) Signal(signal syscall.Signal) {
	if p.Running() {
		_ = syscall.Kill(p.PID, signal)
	}
}

// Kill is kill -9.
func (p *Process) Kill() {
	p.Signal(syscall.SIGKILL)
	<-p.exited
}

// Stop sends SIGTERM and returns how it exited.
func (p *Process) Stop() error {
	p.Signal(syscall.SIGTERM)
	<-p.exited
	return p.failure
}

// Stat is what Linux says of it.
func (p *Process) Stat(t testing.TB) procfs.ProcStat {
	process, err := procfs.NewProc(p.PID)
	require.NoError(t, err)
	stat, err := process.Stat()
	require.NoError(t, err)
	return stat
}

// Descendants lists the live processes that it started, directly or not.
func (p *Process) Descendants(t testing.TB) []procfs.ProcStat {
	family, live := []procfs.ProcStat{{PID: p.PID}}, LiveProcesses(t)
	for i := 0; i < len(family); i++ {
		for _, process := range live {
			if process.PPID == family[i].PID {
				family = append(family, process)
			}
		}
	}
	return family[1:]
}

// LiveProcesses lists the machine's processes by id.
func LiveProcesses(t testing.TB) map[int]procfs.ProcStat {
	all, err := procfs.AllProcs()
	require.NoError(t, err)
	live := map[int]procfs.ProcStat{}
	for _, process := range all {
		if stat, err := process.Stat(); err == nil && stat.State != "Z" {
			live[stat.PID] = stat
		}
	}
	return live
}
