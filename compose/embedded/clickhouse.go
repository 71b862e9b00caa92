package embedded

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	_ "embed"
	"fmt"
	"html"
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

var (
	//go:embed clickhouse.xml
	engineSettings string
	//go:embed clickhouse_users.xml
	engineUsers string
)

// Warehouse is a running ClickHouse.
type Warehouse struct {
	*Server
	// AnalystURL is the read-only user's way in.
	AnalystURL string
}

// ClickHouse starts the chDB engine in a child of this program, which must call RunEngine on EngineCommand.
func ClickHouse(ctx context.Context, dir, analystPassword string, progress io.Writer) (*Warehouse, error) {
	library, err := Library(ctx, progress)
	if err != nil {
		return nil, err
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	port, err := freePort()
	if err != nil {
		return nil, err
	}
	password, settings, users := rand.Text(), filepath.Join(dir, "config.xml"), filepath.Join(dir, "users.xml")
	fill := strings.NewReplacer("$USERS", html.EscapeString(users), "$OWNER", fmt.Sprintf("%x", sha256.Sum256([]byte(password))), "$ANALYST", analystPassword)
	for path, template := range map[string]string{settings: engineSettings, users: engineUsers} {
		if err := os.WriteFile(path, []byte(fill.Replace(template)), 0o600); err != nil {
			return nil, err
		}
	}
	kind := "chDB " + engineVersion
	if !canConfine() {
		kind += "; without Landlock, its SQL can read any file that you can"
	}
	engine := &url.URL{Scheme: "http", Host: loopback(port)}
	process := &child{
		name: "clickhouse", logPath: filepath.Join(dir, "clickhouse.log"),
		command: []string{
			self, EngineCommand, library, dir, "--config-file=" + settings, "--path=" + filepath.Join(dir, "store"),
			"--listen_host=127.0.0.1", "--http_port=" + strconv.Itoa(port),
			"--query=SYSTEM START LISTEN HTTP; SELECT count() FROM system.numbers WHERE sleep(3) SETTINGS max_block_size=1",
		},
		answers: func(ctx context.Context) error { return ping(ctx, engine.String()+"/ping") },
	}
	stopEngine, err := process.start(ctx)
	if err != nil {
		return nil, err
	}
	// A malformed request line aborts the engine, so users get a proxy that sends only well-formed ones.
	listener, err := Listen(8123)
	if err != nil {
		stopEngine()
		return nil, err
	}
	proxy := &http.Server{Handler: forwardTo(engine), ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = proxy.Serve(listener) }()
	return &Warehouse{
		Server: &Server{
			Address: "http://adloom:" + password + "@" + engine.Host + "/adloom", Kind: kind, Frozen: process.frozen,
			Stop: func() {
				_ = proxy.Close()
				stopEngine()
			},
		},
		AnalystURL: "http://" + listener.Addr().String() + "/?database=adloom&user=analyst&password=" + analystPassword,
	}, nil
}

func forwardTo(engine *url.URL) http.Handler {
	forward := httputil.NewSingleHostReverseProxy(engine)
	forward.ErrorLog = log.New(io.Discard, "", 0)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// The transport reads once more after a body's last byte. If the answer has begun by then,
		// the body is closed, and the error would cut the answer short.
		if r.ContentLength > 0 {
			r.Body = io.NopCloser(io.LimitReader(r.Body, r.ContentLength))
		}
		forward.ServeHTTP(w, r)
	})
}

func ping(ctx context.Context, address string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("ping: %s", response.Status)
	}
	return nil
}
