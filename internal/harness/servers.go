package harness

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/adloom/adloom/compose/embedded"
)

const kafkaSettings = `process.roles=broker,controller
node.id=1
controller.quorum.voters=1@127.0.0.1:%[2]d
listeners=PLAINTEXT://127.0.0.1:%[1]d,CONTROLLER://127.0.0.1:%[2]d
controller.listener.names=CONTROLLER
log.dirs=%[3]s
offsets.topic.replication.factor=1
offsets.topic.num.partitions=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
transaction.state.log.num.partitions=1
group.initial.rebalance.delay.ms=0
`

// Broker is a running Apache Kafka.
type Broker struct {
	*Process
	Address string
}

var apacheKafka = sync.OnceValues(func() (*Broker, error) {
	port, err := embedded.FreePort()
	if err != nil {
		return nil, err
	}
	controllerPort, err := embedded.FreePort()
	if err != nil {
		return nil, err
	}
	settings := filepath.Join(shared.dir, "kafka.properties")
	if err := os.WriteFile(settings, fmt.Appendf(nil, kafkaSettings, port, controllerPort, filepath.Join(shared.dir, "kafka")), 0o600); err != nil {
		return nil, err
	}
	jars := filepath.Join(Root(), ".tools", "kafka", "*")
	format := exec.Command("java", "-cp", jars, "kafka.tools.StorageTool", "format", "-t", "adloom-tests", "-c", settings)
	if output, err := format.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("format Apache Kafka, which `make servers` installs: %w: %s", err, output)
	}
	process, err := launch(shared.dir, nil, "java", "-Xmx1g", "-cp", jars, "kafka.Kafka", settings)
	if err != nil {
		return nil, err
	}
	shared.stops = append(shared.stops, process.Kill)
	return &Broker{process, "127.0.0.1:" + strconv.Itoa(port)}, nil
})

// ApacheKafka returns the broker that a package's tests share, each under a prefix of its own.
func ApacheKafka(t testing.TB) *Broker {
	broker, err := apacheKafka()
	require.NoError(t, err)
	client, err := kgo.NewClient(kgo.SeedBrokers(broker.Address))
	require.NoError(t, err)
	defer client.Close()
	Eventually(t, "Apache Kafka answers", func() bool {
		require.True(t, broker.Running(), broker.Log())
		return client.Ping(context.Background()) == nil
	})
	return broker
}

// Redis is a running redis-server.
type Redis struct {
	*Process
	Client  *redis.Client
	Address string
}

// RedisServer starts one for this test alone.
func RedisServer(t testing.TB, settings ...string) *Redis {
	port, err := embedded.FreePort()
	require.NoError(t, err)
	r := &Redis{Address: "127.0.0.1:" + strconv.Itoa(port)}
	r.Process = Start(t, nil, append([]string{"redis-server", "--bind", "127.0.0.1", "--port", strconv.Itoa(port), "--save", ""}, settings...)...)
	Eventually(t, "redis-server is ready", func() bool { return strings.Contains(r.Log(), "Ready to accept connections") })
	r.Client = redis.NewClient(&redis.Options{Addr: r.Address})
	t.Cleanup(func() { _ = r.Client.Close() })
	return r
}

// RealServers returns the flags of a new installation on Apache Kafka and redis-server.
func RealServers(t testing.TB, r *Redis) []string {
	return []string{
		"--kafka", ApacheKafka(t).Address, "--redis", r.Address, "--prefix", "t" + strings.ToLower(rand.Text()[:6]) + ".", "--partitions", "3",
	}
}
