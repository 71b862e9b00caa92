package topics

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
)

// ErrSettings marks an existing topic whose settings would lose or miscount data. Waiting does not mend it.
var ErrSettings = errors.New("wrong topic settings")

// settings are the topic's Kafka settings at creation.
func (s *Spec) settings() map[string]string {
	if s.Table {
		// Tombstones stay for as long as a Redis snapshot may be old, and what they replace goes within a week.
		return map[string]string{"cleanup.policy": "compact", "delete.retention.ms": milliseconds(30 * day), "max.compaction.lag.ms": milliseconds(7 * day)}
	}
	retention := "-1"
	if s.Retention != forever {
		retention = milliseconds(s.Retention)
	}
	return map[string]string{"cleanup.policy": "delete", "retention.ms": retention, "retention.bytes": "-1"}
}

// fixedSettings are those that an operator may not change. A stream's retention is theirs to choose.
func (s *Spec) fixedSettings() map[string]string {
	settings := s.settings()
	if s.Table || s.Retention != forever {
		return map[string]string{"cleanup.policy": settings["cleanup.policy"]}
	}
	return settings
}

func milliseconds(d time.Duration) string { return strconv.FormatInt(d.Milliseconds(), 10) }

func (c *Cluster) provision(ctx context.Context) error {
	// Asking by name would make the client remember a missing topic as missing.
	metadata, err := c.admin.Metadata(ctx)
	if err != nil {
		return fmt.Errorf("list topics on %v: %w", c.config.Brokers, err)
	}
	// The brokers that were named count too, since they may still be starting.
	existing, replicas := metadata.Topics, cmp.Or(c.config.Replicas, int16(min(3, max(len(metadata.Brokers), len(c.config.Brokers)))))
	c.partitions = c.config.Partitions
	if events := existing[c.Name(Events.Spec)]; events.Err == nil && len(events.Partitions) > 0 {
		c.partitions = int32(len(events.Partitions))
	}
	var found []string
	var faults []error
	for _, spec := range All {
		name := c.Name(spec)
		if !existing.Has(name) {
			if err := c.create(ctx, spec, replicas); err != nil {
				return err
			}
			continue
		}
		if err := existing[name].Err; err != nil {
			return fmt.Errorf("describe topic %s: %w", name, err)
		}
		found = append(found, name)
		if has := int32(len(existing[name].Partitions)); has != c.Partitions(spec) {
			faults = append(faults, wrongCount(name, has, c.Partitions(spec)))
		}
	}
	if faults != nil {
		return faults[0] // the others would say the same
	}
	if len(found) < len(All) {
		c.awaitLeaders(ctx)
	}
	if len(found) == 0 {
		return nil
	}
	described, err := c.admin.DescribeTopicConfigs(ctx, found...)
	if err != nil {
		return fmt.Errorf("read topic settings: %w", err)
	}
	for _, topic := range described {
		faults = append(faults, checkSettings(c.specs[topic.Name], topic)...)
	}
	return errors.Join(faults...)
}

// create fails if another process has just made the topic, so that a retry checks what that one made.
func (c *Cluster) create(ctx context.Context, spec *Spec, replicas int16) error {
	if c.config.Partitions == 0 {
		return fmt.Errorf("there is no topic %s on %v", c.Name(spec), c.config.Brokers)
	}
	// An acknowledged record survives the loss of any one broker, and writes go on without it if there are three.
	settings := map[string]*string{"min.insync.replicas": new(fmt.Sprint(min(replicas, 2))), "unclean.leader.election.enable": new("false")}
	for key, value := range spec.settings() {
		settings[key] = &value
	}
	_, err := c.admin.CreateTopic(ctx, c.Partitions(spec), replicas, settings, c.Name(spec))
	if errors.Is(err, kerr.InvalidTopicException) {
		return fmt.Errorf("%w: %q is not a valid topic name; change --prefix", ErrSettings, c.Name(spec))
	}
	if errors.Is(err, kerr.InvalidReplicationFactor) {
		return fmt.Errorf("fewer than %d brokers are up: start the others, or lower --replication-factor", replicas)
	}
	if err != nil {
		return fmt.Errorf("create topic %s: %w", c.Name(spec), err)
	}
	return nil
}

// awaitLeaders gives new topics a moment to reach the brokers, which spares their first readers an error.
func (c *Cluster) awaitLeaders(ctx context.Context) {
	const attempts, pause = 50, 100 * time.Millisecond
	for range attempts {
		if _, err := c.Ends(ctx, c.Beginning(All...)); err == nil || ctx.Err() != nil {
			return
		}
		time.Sleep(pause)
	}
}

func checkSettings(spec *Spec, topic kadm.ResourceConfig) (faults []error) {
	if topic.Err != nil {
		return []error{fmt.Errorf("read the settings of %s: %w", topic.Name, topic.Err)}
	}
	fixed := spec.fixedSettings()
	for _, setting := range topic.Configs {
		if want, ok := fixed[setting.Key]; ok && setting.MaybeValue() != want {
			faults = append(faults, fmt.Errorf("%w: %s has %s=%s; set it to %s",
				ErrSettings, topic.Name, setting.Key, setting.MaybeValue(), want))
		}
	}
	return faults
}
