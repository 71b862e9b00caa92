package harness

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"

	"github.com/adloom/adloom/internal/adminapi"
	"github.com/adloom/adloom/internal/token"
	"github.com/adloom/adloom/topics"
)

// The secrets let a test add nodes to a stack. The deadline is long so that a busy machine changes no answer.
var testSettings = []string{
	"ADLOOM_LISTEN=127.0.0.1:0", "ADLOOM_ADMIN_LISTEN=127.0.0.1:0", "ADLOOM_REDIS_DEADLINE=20s",
	"ADLOOM_ADMIN_TOKEN=" + adminToken, "ADLOOM_SIGNING_KEY=" + signingKey,
}

const adminToken = "the-admin-token-of-tests"

const signingKey = "the-key-that-signs-tracking-urls-in-tests"

// Keys seal the tokens of every stack.
var Keys, _ = token.NewKeys([]string{signingKey})

// Object is a JSON object.
type Object = map[string]any

// Stack is `adloom up`, or one `adloom run`.
type Stack struct {
	*Process
	adminapi.Runtime
	T          testing.TB
	Data       string
	SignInLink string
	// Flags and Environment apply at each Start.
	Flags, Environment []string
}

// New returns a stack that has not been started.
func New(t testing.TB, flags ...string) *Stack {
	return &Stack{T: t, Data: filepath.Join(t.TempDir(), "adloom-data"), Flags: flags, Environment: slices.Clone(testSettings)}
}

// Up starts a stack on a new data folder.
func Up(t testing.TB, flags ...string) *Stack { return New(t, flags...).Start() }

// For is the same stack in a subtest.
func (s *Stack) For(t testing.TB) *Stack {
	shared := *s
	shared.T = t
	return &shared
}

// Start runs `adloom up`, also after an earlier one, and waits until it is ready.
func (s *Stack) Start() *Stack {
	s.T.Helper()
	s.Process = Start(s.T, s.Environment, slices.Concat([]string{Binary(s.T), "up", "--data", s.Data}, s.Flags)...)
	s.SignInLink = s.awaitLog(regexp.MustCompile(`works once: (\S+)\n`))[1]
	var err error
	s.Runtime, err = adminapi.Read(s.Data)
	require.NoError(s.T, err)
	return s
}

func (s *Stack) awaitLog(pattern *regexp.Regexp) (match []string) {
	s.T.Helper()
	Eventually(s.T, "adloom is ready", func() bool {
		require.True(s.T, s.Running(), "adloom exited")
		match = pattern.FindStringSubmatch(s.Log())
		return match != nil
	})
	return match
}

// Node runs `adloom run` with roles and flags, and waits until it is ready.
func Node(t testing.TB, args ...string) *Stack { return NewNode(t, args...).Launch().AwaitReady() }

// NewNode returns a node that has not been launched. It keeps its addresses and its spool across launches.
func NewNode(t testing.TB, args ...string) *Stack {
	s, public, admin := New(t, args...), FreeAddress(t), FreeAddress(t)
	s.Environment = append(s.Environment, "ADLOOM_LISTEN="+public, "ADLOOM_ADMIN_LISTEN="+admin, "ADLOOM_DRAIN_DELAY=0s")
	s.Runtime = adminapi.Runtime{PublicURL: "http://" + public, AdminURL: "http://" + admin, AdminToken: adminToken}
	return s
}

// Launch starts a node's process, also after an earlier one.
func (s *Stack) Launch() *Stack {
	s.Process = Start(s.T, s.Environment, slices.Concat([]string{Binary(s.T), "run", "--data", s.Data}, s.Flags)...)
	return s
}

// AwaitReady waits for a node that was launched.
func (s *Stack) AwaitReady() *Stack {
	s.T.Helper()
	s.awaitLog(regexp.MustCompile(`msg"?[=:]"?ready`))
	return s
}

// Metric adds up the samples whose lines start with some text.
func (s *Stack) Metric(start string) (sum float64) {
	s.T.Helper()
	for line := range strings.Lines(s.Admin(http.MethodGet, "/metrics", nil).Is(http.StatusOK).Body) {
		if strings.HasPrefix(line, start) {
			value, err := strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndexByte(line, ' '):]), 64)
			require.NoError(s.T, err)
			sum += value
		}
	}
	return sum
}

// Admin calls the admin listener. A body that is not a string is sent as JSON. headers are names and values.
func (s *Stack) Admin(method, path string, body any, headers ...string) *Answer {
	s.T.Helper()
	return call(s.T, plainClient, method, s.AdminURL+path, body, append([]string{"Authorization", "Bearer " + s.AdminToken}, headers...))
}

// Sync waits until everything acknowledged shows everywhere.
func (s *Stack) Sync() {
	s.T.Helper()
	s.Admin(http.MethodPost, "/v1/sync", nil).Is(http.StatusOK)
}

// Apply replaces the catalog, and syncs.
func (s *Stack) Apply(catalog any) {
	s.T.Helper()
	s.Admin(http.MethodPut, "/v1/catalog", catalog).Is(http.StatusOK)
	s.Sync()
}

// NDJSON writes events as a batch.
func NDJSON(events ...Object) string {
	var lines bytes.Buffer
	for _, event := range events {
		_ = json.MarshalWrite(&lines, event)
		lines.WriteByte('\n')
	}
	return lines.String()
}

// Send posts trusted events, and syncs.
func (s *Stack) Send(events ...Object) {
	s.T.Helper()
	for batch := range slices.Chunk(events, 10_000) {
		s.Admin(http.MethodPost, "/v1/events", NDJSON(batch...)).Is(http.StatusOK)
	}
	s.Sync()
}

// SQL runs a query as an analyst would, and returns its rows with tabs between the values.
func (s *Stack) SQL(query string) []string {
	s.T.Helper()
	answer := call(s.T, plainClient, http.MethodPost, s.SQLURL+"&default_format=TSVRaw", query, nil).Is(http.StatusOK)
	return strings.FieldsFunc(answer.Body, func(r rune) bool { return r == '\n' })
}

// KillChildren kills the embedded servers that are processes of their own.
func (s *Stack) KillChildren() {
	for _, child := range s.Descendants(s.T) {
		if child.PPID == s.PID && child.PGRP == child.PID {
			require.NoError(s.T, syscall.Kill(child.PID, syscall.SIGKILL))
		}
	}
}

// Topics connects to the stack's Kafka.
func (s *Stack) Topics() *topics.Cluster {
	cluster, err := topics.Connect(context.Background(), topics.Config{Brokers: []string{s.Kafka}, Prefix: s.Prefix})
	require.NoError(s.T, err)
	s.T.Cleanup(cluster.Close)
	return cluster
}

// Result is how a command ended.
type Result struct {
	Out, Err string
	Status   int
}

// Command runs adloom to its end. input may be nil.
func Command(t testing.TB, input io.Reader, args ...string) Result {
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	var out, complaint strings.Builder
	command := exec.CommandContext(ctx, Binary(t), args...)
	command.Dir, command.Env = t.TempDir(), slices.Concat(os.Environ(), testSettings[:2], []string{"GORACE=atexit_sleep_ms=0"})
	command.Stdin, command.Stdout, command.Stderr = input, &out, &complaint
	if err := command.Run(); !errors.As(err, new(*exec.ExitError)) {
		require.NoError(t, err)
	}
	return Result{out.String(), complaint.String(), command.ProcessState.ExitCode()}
}

// Try runs a client command against the stack.
func (s *Stack) Try(args ...string) Result {
	if s.Kafka == "" { // a node has no runtime file
		return Command(s.T, nil, append(args, "--admin-url", s.AdminURL, "--admin-token", s.AdminToken)...)
	}
	return Command(s.T, nil, append(args, "--data", s.Data)...)
}

// CLI is Try for a command that must succeed. It returns what the command printed.
func (s *Stack) CLI(args ...string) string {
	s.T.Helper()
	result := s.Try(args...)
	require.Zero(s.T, result.Status, result.Err)
	return result.Out
}

// File writes a file that lasts as long as the test.
func File(t testing.TB, name, content string) string {
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}
