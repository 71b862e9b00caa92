package harness

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// These sign in at a broker's Secure address, by any mechanism that Adloom has.
const (
	KafkaUser     = "adloom"
	KafkaPassword = "the-kafka-password"
)

const kafkaSettings = `process.roles=broker,controller
node.id=%[1]d
controller.quorum.voters=%[2]s
listeners=CLIENTS://%[3]s,PEERS://%[4]s,CONTROLLER://%[5]s,SECURE://%[6]s
advertised.listeners=CLIENTS://%[7]s,PEERS://%[4]s,SECURE://%[6]s
listener.security.protocol.map=CLIENTS:PLAINTEXT,PEERS:PLAINTEXT,CONTROLLER:PLAINTEXT,SECURE:SASL_SSL
inter.broker.listener.name=PEERS
controller.listener.names=CONTROLLER
log.dirs=%[8]s
offsets.topic.replication.factor=%[9]d
offsets.topic.num.partitions=1
transaction.state.log.replication.factor=%[9]d
transaction.state.log.min.isr=%[10]d
transaction.state.log.num.partitions=1
group.initial.rebalance.delay.ms=0
broker.heartbeat.interval.ms=1000
broker.session.timeout.ms=6000
ssl.keystore.type=PEM
ssl.keystore.location=%[11]s
sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512
listener.name.secure.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required user_` + KafkaUser + `="` + KafkaPassword + `";
listener.name.secure.scram-sha-256.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
listener.name.secure.scram-sha-512.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
`

// Java is the command that runs a class of Apache Kafka's, or of this source. For tests it starts fast rather than runs fast.
func Java(t testing.TB, args ...string) []string {
	command := []string{"java", "-Xmx1g", "-cp", filepath.Join(Root(), ".tools", "kafka", "*") + ":" + filepath.Join(Root(), ".tools", "classes")}
	if _, benchmark := t.(*testing.B); !benchmark {
		command = append(command, "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC")
	}
	return append(command, args...)
}

// Broker is a node of Apache Kafka.
type Broker struct {
	*Process
	// Address is for plain clients, and Secure for those with TLS and SASL.
	Address, Secure string
	// Proxy is what Address leads through, in a cluster.
	Proxy *Proxy

	listens, controller string
	command             []string
}

func newBroker(t testing.TB) *Broker {
	b := &Broker{listens: FreeAddress(t), Secure: FreeAddress(t), controller: FreeAddress(t)}
	b.Address = b.listens
	return b
}

// format prepares the brokers' folders in dir.
func format(t testing.TB, dir string, brokers ...*Broker) {
	var voters []string
	for id, b := range brokers {
		voters = append(voters, fmt.Sprint(id, "@", b.controller))
	}
	for id, b := range brokers {
		logs := filepath.Join(dir, fmt.Sprint("kafka", id))
		settings := fmt.Appendf(nil, kafkaSettings, id, strings.Join(voters, ","), b.listens, FreeAddress(t), b.controller, b.Secure, b.Address,
			logs, len(brokers), min(len(brokers), 2), Certificate(t))
		require.NoError(t, os.WriteFile(logs+".properties", settings, 0o600))
		command := Java(t, "kafka.tools.StorageTool", "format", "-t", "adloom-tests", "-c", logs+".properties")
		for _, mechanism := range []string{"SCRAM-SHA-256", "SCRAM-SHA-512"} {
			command = append(command, "--add-scram", mechanism+"=[name="+KafkaUser+",password="+KafkaPassword+"]")
		}
		output, err := exec.Command(command[0], command[1:]...).CombinedOutput()
		require.NoError(t, err, "format Apache Kafka, which `make servers` installs: %s", output)
		b.command = Java(t, "kafka.Kafka", logs+".properties")
	}
}

var sharedBroker struct {
	sync.Mutex
	*Broker
}

// ApacheKafka returns the broker that a package's tests share, each under a prefix of its own.
func ApacheKafka(t testing.TB) *Broker {
	sharedBroker.Lock()
	defer sharedBroker.Unlock()
	if sharedBroker.Broker == nil {
		b := newBroker(t)
		format(t, shared.dir, b)
		var err error
		b.Process, err = launch(shared.dir, nil, b.command...)
		require.NoError(t, err)
		sharedBroker.Broker, shared.stops = b, append(shared.stops, b.Kill)
		AwaitBrokers(t, b)
	}
	return sharedBroker.Broker
}

// KafkaCluster starts three brokers for this test alone.
func KafkaCluster(t testing.TB) (brokers []*Broker) {
	for range 3 {
		b := newBroker(t)
		b.Proxy = NewProxy(t, b.listens, nil)
		b.Address, brokers = b.Proxy.Address, append(brokers, b)
	}
	format(t, t.TempDir(), brokers...)
	for _, b := range brokers {
		b.Start(t)
	}
	AwaitBrokers(t, brokers...)
	return brokers
}

// Start runs a broker of a cluster, also after it was killed.
func (b *Broker) Start(t testing.TB) { b.Process = Start(t, nil, b.command...) }

// AwaitBrokers waits until all of a cluster's brokers have joined it, and every replica is in sync.
func AwaitBrokers(t testing.TB, brokers ...*Broker) {
	client, err := kgo.NewClient(kgo.SeedBrokers(brokers[0].Address))
	require.NoError(t, err)
	defer client.Close()
	Eventually(t, "Apache Kafka is whole", func() bool {
		for _, b := range brokers {
			require.True(t, b.Running(), b.Log())
		}
		metadata, err := kadm.NewClient(client).Metadata(context.Background())
		whole := err == nil && len(metadata.Brokers) == len(brokers)
		metadata.Topics.EachPartition(func(p kadm.PartitionDetail) { whole = whole && len(p.ISR) == len(p.Replicas) })
		return whole
	})
}

// NewPrefix is the flags of a new installation.
func NewPrefix() []string {
	return []string{"--prefix", "t" + strings.ToLower(rand.Text()[:6]) + ".", "--partitions", "3"}
}

// RealServers returns the flags of a new installation on Apache Kafka and redis-server.
func RealServers(t testing.TB, r *Redis) []string {
	return slices.Concat([]string{"--kafka", ApacheKafka(t).Address, "--redis", r.Address}, NewPrefix())
}
