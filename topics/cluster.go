package topics

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// DefaultPrefix starts the name of every topic, group and Redis key.
const DefaultPrefix = "adloom."

// Config says where the topics are.
type Config struct {
	Brokers []string
	Prefix  string
	// Partitions is the count for a new installation. An existing one keeps its own.
	// With zero, a missing topic is an error.
	Partitions int32
	// Replicas is the replication factor of new topics. Zero: three, or as many as there are brokers.
	Replicas int16
	// Options apply to every client.
	Options []kgo.Opt
}

// Cluster is one installation's topics on a Kafka cluster.
type Cluster struct {
	config     Config
	partitions int32
	names      map[*Spec]string
	specs      map[string]*Spec
	client     *kgo.Client
	admin      *kadm.Client
	murmur2    kgo.TopicPartitioner
}

// Connect creates the topics that are missing and checks the settings of the others.
func Connect(ctx context.Context, config Config) (*Cluster, error) {
	c := &Cluster{
		config:  config,
		names:   map[*Spec]string{},
		specs:   map[string]*Spec{},
		murmur2: kgo.StickyKeyPartitioner(nil).ForTopic(""),
	}
	for _, spec := range All {
		c.names[spec] = config.Prefix + spec.Name
		c.specs[config.Prefix+spec.Name] = spec
	}
	client, err := c.Client()
	if err != nil {
		return nil, err
	}
	c.client, c.admin = client, kadm.NewClient(client)
	if err = c.provision(ctx); err == nil {
		err = c.checkInstallation(ctx)
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// Close releases the cluster's own connections. Clients and readers are closed by their owners.
func (c *Cluster) Close() { c.admin.Close() }

// Ping reports whether a broker answers.
func (c *Cluster) Ping(ctx context.Context) error { return c.client.Ping(ctx) }

// Prefix starts all of the installation's names.
func (c *Cluster) Prefix() string { return c.config.Prefix }

// Name is the topic's name in Kafka.
func (c *Cluster) Name(spec *Spec) string { return c.names[spec] }

// SpecOf is the topic that a record came from.
func (c *Cluster) SpecOf(record *kgo.Record) *Spec { return c.specs[record.Topic] }

// Partitions is the topic's partition count.
func (c *Cluster) Partitions(spec *Spec) int32 {
	if spec.Single {
		return 1
	}
	return c.partitions
}

var keyCarriers = sync.Pool{New: func() any { return &kgo.Record{Key: []byte{}} }}

// PartitionOf is the partition of a key in every partitioned topic: Java's murmur2.
func (c *Cluster) PartitionOf(key string) int32 {
	carrier := keyCarriers.Get().(*kgo.Record)
	defer keyCarriers.Put(carrier)
	carrier.Key = append(carrier.Key[:0], key...)
	return c.partitionOf(carrier)
}

func (c *Cluster) partitionOf(record *kgo.Record) int32 {
	return int32(c.murmur2.Partition(record, int(c.partitions)))
}

// Client opens a client that writes each record to its own Partition and reads only committed ones.
func (c *Cluster) Client(options ...kgo.Opt) (*kgo.Client, error) {
	client, err := kgo.NewClient(slices.Concat([]kgo.Opt{
		kgo.SeedBrokers(c.config.Brokers...),
		kgo.ClientID("adloom"),
		kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ProducerLinger(0),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.MetadataMinAge(250 * time.Millisecond),
		kgo.RetryBackoffFn(func(failures int) time.Duration {
			return min(5*time.Millisecond<<min(failures, 8), time.Second)
		}),
	}, c.config.Options, options)...)
	if err != nil {
		return nil, fmt.Errorf("open a Kafka client: %w", err)
	}
	return client, nil
}
