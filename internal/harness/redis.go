package harness

import (
	"context"
	"net"
	"slices"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"
)

// Redis is a running redis-server.
type Redis struct {
	*Process
	Client  *redis.Client
	Address string
	command []string
}

// RedisServer starts one for this test alone. It writes a snapshot only when told to.
func RedisServer(t testing.TB, settings ...string) *Redis {
	r := &Redis{Address: FreeAddress(t)}
	r.command = slices.Concat([]string{"redis-server", File(t, "redis.conf", ""), "--bind", "127.0.0.1", "--port", portOf(r.Address), "--save", "", "--dir", t.TempDir()}, settings)
	r.Client = redis.NewClient(&redis.Options{Addr: r.Address})
	t.Cleanup(func() { _ = r.Client.Close() })
	r.Start(t)
	return r
}

func portOf(address string) string {
	_, port, _ := net.SplitHostPort(address)
	return port
}

// Start runs it, also after it was killed.
func (r *Redis) Start(t testing.TB) {
	r.Process = Start(t, nil, r.command...)
	Eventually(t, "redis-server is ready", func() bool {
		return strings.Contains(r.Log(), "Ready to accept connections") || strings.Contains(r.Log(), "Sentinel ID")
	})
}

// RedisCluster starts three masters that share the slots.
func RedisCluster(t testing.TB) (nodes []*Redis) {
	const slots, count = 16384, 3
	ctx, firstBus := context.Background(), ""
	for i := range count {
		bus := portOf(FreeAddress(t))
		node := RedisServer(t, "--cluster-enabled", "yes", "--cluster-port", bus)
		require.NoError(t, node.Client.ClusterAddSlotsRange(ctx, i*slots/count, (i+1)*slots/count-1).Err())
		if nodes = append(nodes, node); i == 0 {
			firstBus = bus
		}
		require.NoError(t, node.Client.Do(ctx, "cluster", "meet", "127.0.0.1", portOf(nodes[0].Address), firstBus).Err())
	}
	Eventually(t, "the cluster has formed", func() bool {
		return !slices.ContainsFunc(nodes, func(node *Redis) bool {
			return !strings.Contains(node.Client.ClusterInfo(ctx).Val(), "cluster_state:ok")
		})
	})
	return nodes
}

// RedisSentinel starts a master named "main", its replica, and a sentinel that knows both.
func RedisSentinel(t testing.TB) (master, sentinel *Redis) {
	master = RedisServer(t, "--repl-diskless-sync-delay", "0")
	replica := RedisServer(t, "--replicaof", "127.0.0.1", portOf(master.Address))
	Eventually(t, "the replica follows", func() bool { return strings.Contains(replica.Log(), "Finished with success") })
	sentinel = RedisServer(t, "--sentinel", "monitor", "main", "127.0.0.1", portOf(master.Address), "1", "--sentinel", "down-after-milliseconds", "main", "3000")
	Eventually(t, "the sentinel knows the replica", func() bool { return strings.Contains(sentinel.Log(), "+slave") })
	return master, sentinel
}
