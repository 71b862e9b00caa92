package compose

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"net/url"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/adloom/adloom/internal/retry"
)

// connectRedis waits for one server, a Sentinel's master or a cluster.
func connectRedis(ctx context.Context, s *settings) (client redis.UniversalClient, err error) {
	address := s.Redis
	if !strings.Contains(address, "://") {
		address = "redis://" + address
	}
	sharded := false
	err = retry.Until(ctx, "connect to Redis: start it, or check --redis", func(ctx context.Context) (err error) {
		for {
			if client, err = s.openRedis(address, sharded); err != nil {
				return retry.Permanent(fmt.Errorf("--redis: %w", withoutURL(err)))
			}
			_, known := client.(*redis.ClusterClient)
			if sharded, err = inspectRedis(ctx, client); err == nil && (known || !sharded) {
				return nil
			}
			if _ = client.Close(); err != nil {
				return err
			}
		}
	})
	return client, err
}

func (c certificates) openRedis(address string, sharded bool) (redis.UniversalClient, error) {
	parsed, err := url.Parse(address)
	if err != nil {
		return nil, err
	}
	// The name in the URL is only that of the first server.
	forAnyHost := func(config *tls.Config) error {
		if config != nil {
			config.ServerName = ""
		}
		return c.addTo(config)
	}
	switch query := parsed.Query(); {
	case query.Has("master_name"):
		options, err := redis.ParseFailoverURL(address)
		if err != nil {
			return nil, err
		}
		options.ContextTimeoutEnabled, err = true, forAnyHost(options.TLSConfig)
		return redis.NewFailoverClient(options), err
	case query.Has("addr") || sharded:
		options, err := redis.ParseClusterURL(address)
		if err != nil {
			return nil, err
		}
		options.ContextTimeoutEnabled, err = true, forAnyHost(options.TLSConfig)
		return redis.NewClusterClient(options), err
	}
	options, err := redis.ParseURL(address)
	if err != nil {
		return nil, err
	}
	options.ContextTimeoutEnabled, err = true, c.addTo(options.TLSConfig)
	return redis.NewClient(options), err
}

// inspectRedis refuses a server that would drop profiles when it is full.
func inspectRedis(ctx context.Context, client redis.UniversalClient) (sharded bool, err error) {
	if cluster, ok := client.(*redis.ClusterClient); ok {
		err = cluster.ForEachMaster(ctx, func(ctx context.Context, master *redis.Client) error {
			_, err := inspectRedis(ctx, master)
			return err
		})
		sharded = true
	} else {
		var info map[string]map[string]string
		info, err = client.InfoMap(ctx).Result()
		if policy := info["Memory"]["maxmemory_policy"]; policy != "" && policy != "noeviction" {
			return false, retry.Permanent(fmt.Errorf("--redis has maxmemory-policy %s, which would lose profiles; set it to noeviction", policy))
		}
		sharded = info["Cluster"]["cluster_enabled"] == "1"
	}
	if redis.IsAuthError(err) {
		return sharded, retry.Permanent(fmt.Errorf("--redis: %w", err))
	}
	return sharded, cmp.Or(untrusted("--redis", err), err)
}
