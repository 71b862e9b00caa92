// Package profiles reads one profile from Redis, for calls that are not on the hot path.
package profiles

import (
	"context"
	"errors"

	"github.com/redis/go-redis/v9"

	"github.com/adloom/adloom/internal/web"
	"github.com/adloom/adloom/topics"
	"github.com/adloom/adloom/topics/pb"
	"github.com/adloom/adloom/topics/profile"
)

// Reader returns a visitor's profile, which is empty if there is none.
type Reader func(ctx context.Context, visitor string) (*pb.Profile, error)

// NewReader reads from an installation's Redis.
func NewReader(cluster *topics.Cluster, client redis.UniversalClient) Reader {
	keys := profile.NewKeys(cluster)
	return func(ctx context.Context, visitor string) (*pb.Profile, error) {
		encoded, err := client.Get(ctx, keys.Profile(visitor)).Bytes()
		if err != nil && !errors.Is(err, redis.Nil) {
			return nil, web.Unavailable("Redis did not answer", err)
		}
		return topics.Profiles.Decode(encoded)
	}
}
