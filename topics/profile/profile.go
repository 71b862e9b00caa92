// Package profile says how a visitor's profile is read, and where its view in Redis is.
package profile

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strconv"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/adloom/adloom/topics"
)

// DefaultLifetime is how long a profile outlives its last event.
const DefaultLifetime = 400 * 24 * time.Hour

// MaxBytes is what the limits on an encoded profile's lists add up to, at most.
const MaxBytes = 950_000

// Hash stands for an id in a profile.
func Hash(id string) uint64 { return xxhash.Sum64String(id) }

// ErasedKey is the key of an erased visitor's row, in the visitor's own partition. No id can equal it.
func ErasedKey(visitor string) string {
	digest := sha256.Sum256([]byte(visitor))
	return "\x01" + hex.EncodeToString(digest[:16])
}

// SenderKey is the key of the row that says which of a sender's events a partition has had. No id can equal it.
func SenderKey(sender uint64) string { return "\x02" + strconv.FormatUint(sender, 36) }

// Keys names the Redis keys of one installation. Those of a partition share a hash tag,
// so that they can be read and written together on Redis Cluster.
type Keys struct {
	cluster *topics.Cluster
	tags    []string
}

// NewKeys returns the keys of the cluster's installation. The 1 in each is the format's version.
func NewKeys(cluster *topics.Cluster) *Keys {
	keys := &Keys{cluster: cluster}
	for partition := range cluster.Partitions(topics.Profiles.Spec) {
		keys.tags = append(keys.tags, cluster.Prefix()+"1{"+strconv.Itoa(int(partition))+"}")
	}
	return keys
}

// Profile holds the visitor's encoded Profile.
func (k *Keys) Profile(visitor string) string {
	return k.Row(k.cluster.PartitionOf(visitor), visitor)
}

// Row holds a row of the profiles topic.
func (k *Keys) Row(partition int32, key string) string { return k.tags[partition] + "p" + key }

// Holds holds the visitor's decisions that wait for an impression under a frequency cap.
func (k *Keys) Holds(visitor string) string {
	return k.HoldsIn(k.cluster.PartitionOf(visitor), visitor)
}

// HoldsIn is Holds for a caller that knows the partition.
func (k *Keys) HoldsIn(partition int32, visitor string) string {
	return k.tags[partition] + "h" + visitor
}

// Checkpoint holds the partition's Checkpoint.
func (k *Keys) Checkpoint(partition int32) string { return k.tags[partition] + "checkpoint" }

// Shared names a key that belongs to no partition.
func (k *Keys) Shared(name string) string { return k.cluster.Prefix() + "1:" + name }

// Checkpoint says how much of a partition Redis reflects, as the next offset in each topic.
type Checkpoint struct{ Profiles, Events int64 }

// String is the form in which it is stored. The zero Checkpoint is an absent key, and so empty.
func (c Checkpoint) String() string {
	if c == (Checkpoint{}) {
		return ""
	}
	return strconv.FormatInt(c.Profiles, 10) + " " + strconv.FormatInt(c.Events, 10)
}

// ParseCheckpoint is the inverse of String.
func ParseCheckpoint(stored string) (c Checkpoint, err error) {
	if stored == "" {
		return c, nil
	}
	if _, err := fmt.Sscan(stored, &c.Profiles, &c.Events); err != nil {
		return c, fmt.Errorf("read the checkpoint %q in Redis: %w", stored, err)
	}
	return c, nil
}
