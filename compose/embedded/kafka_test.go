package embedded

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/adloom/adloom/topics"
)

func openKafka(t *testing.T, dir string) (*topics.Cluster, func()) {
	server, err := Kafka(dir, "")
	require.NoError(t, err)
	cluster, err := topics.Connect(context.Background(), topics.Config{Brokers: []string{server.Address}, Partitions: 1})
	require.NoError(t, err)
	return cluster, func() {
		cluster.Close()
		server.Stop()
	}
}

var written = []*topics.Spec{topics.Pixels.Spec, topics.Profiles.Spec}

func commit(t *testing.T, cluster *topics.Cluster, values ...string) {
	client, err := cluster.Client(kgo.TransactionalID("writer"))
	require.NoError(t, err)
	defer client.Close()
	_, _, err = client.ProducerID(context.Background()) // as the processors do, which gives each transaction its own epoch
	require.NoError(t, err)
	for _, value := range values {
		require.NoError(t, client.BeginTransaction())
		for _, spec := range written {
			record := &kgo.Record{Topic: spec.Name, Key: []byte(value[:1]), Value: []byte(value)}
			require.NoError(t, client.ProduceSync(context.Background(), record).FirstErr())
		}
		require.NoError(t, client.EndTransaction(context.Background(), kgo.TryCommit))
	}
}

func committed(t *testing.T, cluster *topics.Cluster, spec *topics.Spec) (values []string) {
	require.NoError(t, cluster.Replay(context.Background(), cluster.Beginning(spec), func(records []*kgo.Record) error {
		for _, record := range records {
			values = append(values, string(record.Value))
		}
		return nil
	}))
	return values
}

func TestACrashWhileCommittingLeavesAllOrNothing(t *testing.T) {
	for name, c := range map[string]struct {
		cut  map[string]int64 // bytes lost at the end of each file
		want []string
	}{
		"one marker is torn":           {map[string]int64{"pixels-0/0.dat": 5}, []string{"a", "b", "c"}},
		"both markers are torn":        {map[string]int64{"pixels-0/0.dat": 5, "profiles-0/0.dat": 5}, []string{"a", "c"}},
		"and the index trails the log": {map[string]int64{"pixels-0/0.dat": 5, "profiles-0/0.dat": 5, "pixels-0/0.idx": 37}, []string{"a", "c"}},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			cluster, stop := openKafka(t, dir)
			commit(t, cluster, "a", "b")
			stop()
			for file, bytes := range c.cut {
				path := filepath.Join(dir, "log", "partitions", file)
				info, err := os.Stat(path)
				require.NoError(t, err)
				require.NoError(t, os.Truncate(path, info.Size()-bytes))
			}
			cluster, stop = openKafka(t, dir)
			commit(t, cluster, "c")
			stop()
			cluster, stop = openKafka(t, dir)
			defer stop()
			for _, spec := range written {
				require.Equal(t, c.want, committed(t, cluster, spec), spec.Name)
			}
		})
	}
}

func TestCompactionSurvivesAnInterruption(t *testing.T) {
	dir := t.TempDir()
	cluster, stop := openKafka(t, dir)
	commit(t, cluster, "a1", "b1", "a2")
	stop()
	require.NoError(t, save(filepath.Join(dir, "log"), filepath.Join(dir, "before-compaction")))
	require.NoError(t, os.Remove(filepath.Join(dir, "log", "partitions", "profiles-0", "0.dat")))

	cluster, stop = openKafka(t, dir)
	defer stop()
	require.Equal(t, []string{"b1", "a2"}, committed(t, cluster, topics.Profiles.Spec))
	require.NoDirExists(t, filepath.Join(dir, "before-compaction"))
}

func bytesIn(t *testing.T, dir string) (total int64) {
	require.NoError(t, filepath.Walk(dir, func(_ string, info os.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			total += info.Size()
		}
		return err
	}))
	return total
}

func TestTidyingFreesTheDiskBesideTransactions(t *testing.T) {
	ctx, dir := context.Background(), t.TempDir()
	b, err := openBroker(dir, "")
	require.NoError(t, err)
	defer b.Close()
	cluster, err := topics.Connect(ctx, topics.Config{Brokers: b.ListenAddrs(), Partitions: 1})
	require.NoError(t, err)
	defer cluster.Close()
	writer, err := cluster.Client(kgo.TransactionalID("writer"), kgo.ProducerBatchCompression(kgo.NoCompression()))
	require.NoError(t, err)
	defer writer.Close()
	write := func(end kgo.TransactionEndTry, records ...*kgo.Record) {
		assert.NoError(t, writer.BeginTransaction())
		assert.NoError(t, writer.ProduceSync(ctx, records...).FirstErr())
		assert.NoError(t, writer.EndTransaction(ctx, end))
	}
	row := func(value string) *kgo.Record {
		return &kgo.Record{Topic: topics.Profiles.Name, Key: []byte(value[:1]), Value: []byte(value)}
	}
	large := strings.Repeat("a", 900_000)
	for range leastGrowth/len(large) + 1 {
		write(kgo.TryCommit, row(large), &kgo.Record{Topic: topics.Pixels.Name, Value: []byte(large), Timestamp: time.Now().AddDate(0, 0, -31)})
	}
	write(kgo.TryCommit, row("a1"), row("b1"))
	before := bytesIn(t, dir)

	tidied := make(chan error, 1)
	go func() { tidied <- b.tidy(ctx) }()
	for len(tidied) == 0 {
		write(kgo.TryAbort, row("b2"), row(large))
	}
	require.NoError(t, <-tidied)
	write(kgo.TryCommit, row("c1"))
	require.Equal(t, []string{"a1", "b1", "c1"}, committed(t, cluster, topics.Profiles.Spec))
	require.Less(t, bytesIn(t, dir), before/10)
}
