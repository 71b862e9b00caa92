package compose

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/redis/go-redis/v9"

	"github.com/adloom/adloom/internal/retry"
	"github.com/adloom/adloom/topics"
)

const defaultPartitions = 12

// connectKafka waits for the brokers, and creates or checks the topics.
func connectKafka(ctx context.Context, s *settings) (cluster *topics.Cluster, err error) {
	config := topics.Config{Brokers: s.Kafka, Prefix: s.Prefix, Partitions: cmp.Or(s.Partitions, defaultPartitions)}
	err = retry.Until(ctx, "connect to Kafka", func(ctx context.Context) (err error) {
		if cluster, err = topics.Connect(ctx, config); errors.Is(err, topics.ErrSettings) {
			return retry.Permanent(err)
		}
		return err
	})
	return cluster, err
}

// withoutURL keeps a URL's password out of the message about it.
func withoutURL(err error) error {
	if parsing, ok := errors.AsType[*url.Error](err); ok {
		return parsing.Err
	}
	return err
}

func openRedis(address string) (redis.UniversalClient, error) {
	if !strings.Contains(address, "://") {
		address = "redis://" + address
	}
	options, err := redis.ParseURL(address)
	if err != nil {
		return nil, fmt.Errorf("--redis: %w", withoutURL(err))
	}
	options.ContextTimeoutEnabled = true
	return redis.NewClient(options), nil
}

// awaitRedis waits for the server, and refuses one that would drop profiles when it is full.
func awaitRedis(ctx context.Context, client redis.UniversalClient) error {
	return retry.Until(ctx, "connect to Redis", func(ctx context.Context) error {
		info, err := client.InfoMap(ctx).Result()
		if redis.IsAuthError(err) {
			return retry.Permanent(fmt.Errorf("--redis: %w", err))
		}
		if policy := info["Memory"]["maxmemory_policy"]; policy != "" && policy != "noeviction" {
			return retry.Permanent(fmt.Errorf("--redis has maxmemory-policy %s, which would lose profiles; set it to noeviction", policy))
		}
		return err
	})
}

// clickHouseOptions also takes the user and database as ClickHouse's own HTTP URLs give them.
func clickHouseOptions(flag, address string) (*clickhouse.Options, error) {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" {
		return nil, fmt.Errorf("%s must be a URL such as http://USER:PASSWORD@HOST:8123/adloom", flag)
	}
	if query := parsed.Query(); query.Has("user") {
		query.Set("username", query.Get("user"))
		query.Del("user")
		parsed.RawQuery = query.Encode()
	}
	options, err := clickhouse.ParseDSN(parsed.String())
	if err != nil {
		return nil, fmt.Errorf("%s: %w", flag, withoutURL(err))
	}
	options.Auth.Database = cmp.Or(options.Auth.Database, "adloom")
	options.DialTimeout = cmp.Or(options.DialTimeout, 10*time.Second)
	options.MaxOpenConns = cmp.Or(options.MaxOpenConns, 32)
	return options, nil
}
