// Package embedded runs Kafka, Redis and ClickHouse for a stack that was given none.
// They listen on loopback, and the rest of Adloom reaches them by address like any others.
package embedded

import (
	"context"
	"fmt"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/adloom/adloom/internal/leash"
	"github.com/adloom/adloom/internal/retry"
)

const startWithin = 2 * time.Minute

// Server is a running server.
type Server struct {
	// Address is how Adloom connects to it.
	Address string
	// Kind says what it is, for people.
	Kind string
	// Stop returns once it has stopped.
	Stop func()
	// Frozen runs work while it changes no file. It is nil if its files are not worth keeping.
	Frozen func(ctx context.Context, work func() error) error
}

// child is a program that is restarted when it dies, and never outlives this process.
type child struct {
	name    string
	command []string
	logPath string
	// answers reports whether it is ready.
	answers func(context.Context) error
	running atomic.Pointer[os.Process]
}

func (c *child) start(ctx context.Context) (stop func(), err error) {
	running, cancel := context.WithCancel(context.WithoutCancel(ctx))
	exits, done := make(chan error, 8), make(chan struct{})
	go func() {
		defer close(done)
		_ = retry.Until(running, c.name, func(ctx context.Context) error {
			err := c.run(ctx)
			select {
			case exits <- err:
			default:
			}
			return err
		})
	}()
	stop = func() {
		cancel()
		<-done
	}
	if err := c.await(ctx, exits); err != nil {
		stop()
		return nil, err
	}
	return stop, nil
}

// await allows a few exits, because the children of a killed stack can hold their files a moment longer.
func (c *child) await(ctx context.Context, exits chan error) error {
	const allowedExits = 4
	ctx, cancel := context.WithTimeout(ctx, startWithin)
	defer cancel()
	for {
		err := c.answers(ctx)
		switch {
		case err == nil:
			return nil
		case len(exits) > allowedExits:
			return <-exits
		case retry.Sleep(ctx, 10*time.Millisecond) != nil:
			return fmt.Errorf("start %s: %w: %w", c.name, ctx.Err(), err)
		}
	}
}

func (c *child) run(ctx context.Context) error {
	log, err := os.OpenFile(c.logPath, os.O_CREATE|os.O_TRUNC|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	command, release, err := leash.Command(ctx, c.command...)
	if err != nil {
		return err
	}
	defer release()
	// It gets only the loader's variables, since others can hold secrets.
	command.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool { return !strings.HasPrefix(variable, "LD_") })
	command.Env = append(command.Env, "TZ=UTC")
	command.Stdout, command.Stderr = log, log
	if err = command.Start(); err == nil {
		c.running.Store(command.Process)
		err = command.Wait()
	}
	written, _ := os.ReadFile(c.logPath)
	last := strings.TrimSpace(string(written))
	last = last[strings.LastIndexByte(last, '\n')+1:]
	return fmt.Errorf("%s stopped (%w): %.300s; see %s", c.name, err, last, c.logPath)
}

// frozen suspends the program during work, which so finds its files as a crash would leave them.
func (c *child) frozen(_ context.Context, work func() error) error {
	process := c.running.Load()
	if err := process.Signal(syscall.SIGSTOP); err != nil {
		return fmt.Errorf("suspend %s: %w", c.name, err)
	}
	defer process.Signal(syscall.SIGCONT) //nolint:errcheck // it can only have died
	if _, err := syscall.Wait4(process.Pid, nil, syscall.WUNTRACED, nil); err != nil {
		return fmt.Errorf("suspend %s: %w", c.name, err)
	}
	return work()
}

// Listen takes the usual port on loopback if it is free, and otherwise any.
func Listen(usual int) (net.Listener, error) {
	if listener, err := net.Listen("tcp", loopback(usual)); err == nil {
		return listener, nil
	}
	return net.Listen("tcp", loopback(0))
}

func loopback(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }

// freePort finds a port on loopback for a program that cannot be handed a listener.
func freePort() (int, error) {
	listener, err := Listen(0)
	if err != nil {
		return 0, err
	}
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port, nil
}
