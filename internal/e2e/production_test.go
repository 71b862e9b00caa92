package e2e

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"go.yaml.in/yaml/v3"

	"github.com/adloom/adloom/internal/harness"
	"github.com/adloom/adloom/internal/token"
	"github.com/adloom/adloom/topics"
)

// acrossNodes is a pixel, the ad that it brings, and a click, each on its role's node.
func acrossNodes(t *testing.T, ingest, serving, queries *harness.Stack) {
	ingest.Apply(shop)
	visitor := ingest.Visitor().Join("hiking")
	ad := visitor.At(serving).Ad("sidebar")
	visitor.Get(strings.TrimPrefix(ad.ClickURL, serving.PublicURL)).Is(http.StatusFound)
	queries.Sync()
	require.Equal(t, "ad,segment,clicks\nboots-a,hiking,1\n", selectColumns(queries.CLI("report", "ctr", "--by", "ad,segment", "--format", "csv"), "ad", "segment", "clicks"))
}

func TestSecuredServers(t *testing.T) {
	t.Parallel()
	certificate, redisTLS, warehouse := harness.Certificate(t), harness.FreeAddress(t), harness.ClickHouseServer(t)
	harness.RedisServer(t, "--requirepass", "secret", "--tls-port", strings.Split(redisTLS, ":")[1],
		"--tls-cert-file", certificate, "--tls-key-file", certificate, "--tls-ca-cert-file", certificate)
	trust := []string{"--tls-ca", certificate, "--tls-cert", certificate, "--tls-key", certificate}
	flags := append(harness.NewPrefix(), "--redis", "rediss://:secret@"+redisTLS,
		"--kafka", harness.ApacheKafka(t).Secure, "--kafka-tls", "--kafka-user", harness.KafkaUser, "--kafka-password", harness.KafkaPassword)
	node := func(args ...string) *harness.Stack {
		return harness.NewNode(t, slices.Concat(flags, trust, args)...).Launch()
	}
	native := harness.ClickHouseURL("clickhouse", harness.NewProxy(t, warehouse.Native, harness.ServerTLS(t)).Address) + "?secure=true"
	processors, edge := node("processors", "--clickhouse", native), node("ingest", "serving", "--kafka-sasl", "plain")
	queries := node("queries", "--kafka-sasl", "scram-sha-256", "--clickhouse", harness.ClickHouseURL("https", harness.NewProxy(t, warehouse.HTTP, harness.ServerTLS(t)).Address))
	acrossNodes(t, edge.AwaitReady(), edge, queries.AwaitReady())
	processors.AwaitReady().CLI("verify")

	secrets := []string{"run", "serving", "--admin-token", strings.Repeat("t", 16), "--signing-key", strings.Repeat("k", 32)}
	for remedy, args := range map[string][]string{
		"give its authority as --tls-ca": slices.Concat(secrets, flags),
		"check --kafka-user":             slices.Concat(secrets, flags, trust, []string{"--kafka-password", "wrong"}),
		"these roles need --signing-key": slices.Concat(secrets[:4], flags, trust),
		"drop --partitions":              slices.Concat(secrets, flags, trust, []string{"--partitions", "5"}),
	} {
		require.Contains(t, harness.Command(t, nil, args...).Err, remedy)
	}
}

func TestMorePartitionsAreRefused(t *testing.T) {
	t.Parallel()
	stack := harness.Up(t)
	cluster := stack.Topics()
	client, err := cluster.Client()
	require.NoError(t, err)
	defer client.Close()
	for _, spec := range topics.All {
		if !spec.Single {
			_, err := kadm.NewClient(client).CreatePartitions(context.Background(), 1, cluster.Name(spec))
			require.NoError(t, err)
		}
	}
	require.NoError(t, stack.Stop())
	require.Contains(t, harness.Command(t, nil, "up", "--data", stack.Data).Err, "has 3 partitions and needs 2")
}

func TestSentinelFailover(t *testing.T) {
	t.Parallel()
	master, sentinel := harness.RedisSentinel(t)
	stack := harness.Up(t, "--redis", "redis://"+sentinel.Address+"?master_name=main")
	visitor := stack.Visitor().Join("hiking")
	master.Kill()
	visitor.Get("/v1/pixel.gif?segment=golf").Is(http.StatusOK)
	stack.Sync()
	harness.Eventually(t, "the new master answers", func() bool { return visitor.Acknowledged("/v1/me/segments") })
	require.Equal(t, []string{"golf", "hiking"}, visitor.Segments())
}

// hold opens a request and leaves its body unfinished, until the returned function gives its status line.
func hold(t *testing.T, base string) (finish func() string) {
	const body = `{"slots": [{"zone": "sidebar"}]}`
	conn, err := net.Dial("tcp", strings.TrimPrefix(base, "http://"))
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	fmt.Fprintf(conn, "POST /v1/ads HTTP/1.1\r\nHost: ads\r\nExpect: 100-continue\r\nContent-Length: %d\r\n\r\n", len(body))
	answer := bufio.NewScanner(conn)
	require.True(t, answer.Scan() && answer.Text() == "HTTP/1.1 100 Continue" && answer.Scan())
	return func() string {
		fmt.Fprint(conn, body)
		answer.Scan()
		return answer.Text()
	}
}

func TestANodesLife(t *testing.T) {
	t.Parallel()
	redis, warehouse := harness.RedisServer(t), harness.ClickHouseServer(t)
	redis.Kill()
	node := harness.NewNode(t, append(harness.RealServers(t, redis), "ingest", "serving", "processors", "queries", "--max-requests", "3",
		"--clickhouse", harness.ClickHouseURL("http", warehouse.HTTP), "--log-format", "json", "--instance", "only")...).Launch()
	ready := func(query string) int {
		return node.Visitor().Try(http.MethodGet, node.AdminURL+"/readyz"+query, nil).Status
	}
	harness.Eventually(t, "it says what it waits for", func() bool { return strings.Contains(node.Log(), "check --redis") })
	require.Equal(t, http.StatusServiceUnavailable, ready(""))
	redis.Start(t)
	acrossNodes(t, node.AwaitReady(), node, node)
	visitor := node.Visitor()
	ad := visitor.Ad("sidebar")

	held := []func() string{hold(t, node.PublicURL), hold(t, node.PublicURL), hold(t, node.PublicURL)}
	require.Equal(t, "1", visitor.Get("/v1/ad?zone=sidebar").Is(http.StatusServiceUnavailable).Header.Get("Retry-After"))
	visitor.Get(ad.ClickURL).Is(http.StatusFound)
	require.Equal(t, []string{"HTTP/1.1 200 OK", "HTTP/1.1 200 OK"}, []string{held[0](), held[1]()})
	visitor.Get(ad.ClickURL).Is(http.StatusFound)
	visitor.Get("/no/such/path").Is(http.StatusNotFound)
	node.Sync()
	for metric, want := range map[string]float64{
		"adloom_shed_requests_total": 1, `adloom_invalid_events_total{reason="duplicate"}`: 1, `adloom_events_total{type="click"}`: 2, "adloom_ready": 4,
		`adloom_request_seconds_count{listener="public",route="/v1/click/:token",status="3xx"}`: 3, `adloom_slots_total{outcome="filled"}`: 4,
	} {
		require.Equal(t, want, node.Metric(metric), metric)
	}
	scraped := node.Admin(http.MethodGet, "/metrics", nil).Body
	require.NotContains(t, scraped, "/no/such/path")

	warehouse.Kill()
	require.Equal(t, []int{http.StatusServiceUnavailable, http.StatusOK}, []int{ready(""), ready("?role=ingest,serving")})
	harness.Eventually(t, "the sink has failed", func() bool { return node.Metric("adloom_restarts_total") > 0 })
	requireAlertsKnow(t, scraped+node.Admin(http.MethodGet, "/metrics", nil).Body)
	node.Signal(syscall.SIGTERM)
	harness.Eventually(t, "it is no longer ready", func() bool { return ready("?role=serving") != http.StatusOK })
	require.Equal(t, "HTTP/1.1 200 OK", held[2]())
	harness.Eventually(t, "it has stopped", func() bool { return !node.Running() })
	require.NoError(t, node.Stop())
	for line := range strings.Lines(node.Log()) {
		require.NoError(t, json.Unmarshal([]byte(line), new(object)), line)
	}

	old := node.Environment[slices.IndexFunc(node.Environment, func(v string) bool { return strings.HasPrefix(v, "ADLOOM_SIGNING_KEY=") })]
	node.Flags = slices.DeleteFunc(node.Flags, func(flag string) bool { return flag == "processors" || flag == "queries" })
	node.Environment = append(node.Environment, "ADLOOM_SIGNING_KEY="+strings.Repeat("new", 11)+","+strings.TrimPrefix(old, "ADLOOM_SIGNING_KEY="))
	node.Launch().AwaitReady()
	require.Empty(t, visitor.Get(ad.ViewURL).Is(http.StatusOK).Header.Get("Adloom-Invalid"), "the old key is still accepted")
	_, err := harness.Keys.Open(token.Tracking, filepath.Base(visitor.Ad("sidebar").ViewURL))
	require.Error(t, err, "the new key signs")
}

func requireAlertsKnow(t *testing.T, scraped string) {
	rules, err := os.ReadFile(filepath.Join(harness.Root(), "compose", "alerts.yaml"))
	require.NoError(t, err)
	names := regexp.MustCompile(`adloom_\w+`).FindAllString(string(rules), -1)
	require.NotEmpty(t, names)
	for _, name := range names {
		require.Regexp(t, `(?m)^`+name+`[ {]`, scraped)
	}
}

// The containers' role commands and settings, as processes.
func TestComposeFile(t *testing.T) {
	t.Parallel()
	read := func(name string) string {
		text, err := os.ReadFile(filepath.Join(harness.Root(), "compose", name))
		require.NoError(t, err)
		return string(text)
	}
	var file struct {
		Services map[string]struct {
			Command     []string
			Environment map[string]string
		}
	}
	long := strings.Repeat("s", 32)
	secrets := map[string]string{"REDIS_PASSWORD": long, "CLICKHOUSE_PASSWORD": "secret", "ANALYST_PASSWORD": long, "ADMIN_TOKEN": long, "SIGNING_KEY": long}
	require.NoError(t, yaml.Unmarshal([]byte(os.Expand(read("compose.yaml"), func(variable string) string {
		name, fallback, _ := strings.Cut(variable, ":")
		return cmp.Or(secrets[name], strings.TrimPrefix(fallback, "-"))
	})), &file))
	redis := harness.RedisServer(t, file.Services["redis"].Command[1:]...)
	warehouse := harness.ClickHouseServer(t, strings.Replace(read("analyst.xml"), ` from_env="ANALYST_PASSWORD"/>`, ">"+long+"</password>", 1))
	hosts := strings.NewReplacer("kafka:9092", harness.ApacheKafka(t).Address, "redis:6379", redis.Address, "clickhouse:8123", warehouse.HTTP)
	nodes, prefix := map[string]*harness.Stack{}, harness.NewPrefix()
	for _, name := range []string{"edge", "processors", "admin"} {
		node := harness.NewNode(t, slices.Concat(file.Services[name].Command[1:], prefix)...)
		for variable, value := range file.Services[name].Environment {
			node.Environment = append(node.Environment, variable+"="+strings.Replace(hosts.Replace(value), "http://127.0.0.1:8080", cmp.Or(nodes["edge"], node).PublicURL, 1))
		}
		node.AdminToken, nodes[name] = long, node.Launch()
	}
	admin := nodes["admin"].AwaitReady()
	acrossNodes(t, nodes["edge"].AwaitReady(), nodes["edge"], admin)
	require.Contains(t, admin.CLI("sql", "SELECT currentUser(), ad FROM clicks"), "analyst")
	require.Contains(t, admin.Visitor().Get(admin.AdminURL+"/console/sign-in").Is(http.StatusOK).Body, "<form")
}
