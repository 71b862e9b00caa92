package embedded

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"

	"github.com/adloom/adloom/internal/retry"
)

// A snapshot only shortens the next start: whatever it lacks is replayed from the log.
const redisSettings = `bind 127.0.0.1
port %d
requirepass %s
dir %q
save 300 1
stop-writes-on-bgsave-error no
maxmemory-policy noeviction
loglevel warning
hz 2
`

// Redis starts redis-server or valkey-server from PATH, or else miniredis in this process.
func Redis(ctx context.Context, dir string) (*Server, error) {
	password := rand.Text()
	for _, name := range []string{"redis-server", "valkey-server"} {
		if program, err := exec.LookPath(name); err == nil {
			return redisChild(ctx, program, dir, password)
		}
	}
	return redisInProcess(password)
}

func redisURL(address, password string) string { return "redis://:" + password + "@" + address }

func redisChild(ctx context.Context, program, dir, password string) (*Server, error) {
	port, err := freePort()
	if err != nil {
		return nil, err
	}
	settings := filepath.Join(dir, "redis.conf")
	if err := os.WriteFile(settings, fmt.Appendf(nil, redisSettings, port, password, dir), 0o600); err != nil {
		return nil, err
	}
	stop, err := (&child{
		name: filepath.Base(program), command: []string{program, settings}, logPath: filepath.Join(dir, "redis.log"),
		answers: func(ctx context.Context) error {
			client := redis.NewClient(&redis.Options{Addr: loopback(port), Password: password, MaxRetries: -1, DialerRetries: 1})
			defer client.Close()
			return client.DBSize(ctx).Err()
		},
	}).start(ctx)
	return &Server{Address: redisURL(loopback(port), password), Kind: filepath.Base(program), Stop: stop}, err
}

func redisInProcess(password string) (*Server, error) {
	server := miniredis.NewMiniRedis()
	server.RequireAuth(password)
	if err := server.StartAddr(loopback(0)); err != nil {
		return nil, fmt.Errorf("start miniredis: %w", err)
	}
	// It expires keys only when it is told that time has passed.
	last := time.Now()
	stopClock := every(time.Second, func(context.Context) {
		passed := time.Since(last)
		last = last.Add(passed)
		server.FastForward(passed)
	})
	return &Server{
		Address: redisURL(server.Addr(), password), Kind: "miniredis, in memory; install redis-server for real traffic",
		Stop: func() {
			stopClock()
			server.Close()
		},
	}, nil
}

func every(interval time.Duration, work func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		for retry.Sleep(ctx, interval) == nil {
			work(ctx)
		}
	}()
	return func() {
		cancel()
		<-done
	}
}
