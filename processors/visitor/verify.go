package visitor

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/cespare/xxhash/v2"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/adloom/adloom/internal/audit"
	"github.com/adloom/adloom/topics"
	"github.com/adloom/adloom/topics/profile"
)

// Rebuild has each partition's worker write all of its profiles again, and delete those that the log lacks.
func (p *Processor) Rebuild(ctx context.Context, report *audit.Report) error {
	keys := profile.NewKeys(p.Cluster)
	return report.Each("rebuilding Redis", int(p.Cluster.Partitions(topics.Profiles.Spec)), func(partition int) error {
		ends, err := p.Cluster.Ends(ctx, topics.Events.At(int32(partition), 0))
		if err == nil {
			err = p.Redis.Del(ctx, keys.Checkpoint(int32(partition))).Err()
		}
		if err != nil {
			return err
		}
		return p.Progress.AwaitFolded(ctx, ends)
	})
}

// Verify compares the profiles in Redis with the log, while both move on.
func (p *Processor) Verify(ctx context.Context, report *audit.Report) error {
	return report.Each("verifying Redis", int(p.Cluster.Partitions(topics.Profiles.Spec)), func(partition int) error {
		reader, err := p.Cluster.Read(ctx, topics.Profiles.At(int32(partition), 0))
		if err != nil {
			return err
		}
		defer reader.Close()
		c := &comparison{view: p.viewOf(int32(partition)), reader: reader, rows: map[string]logged{}, wrong: map[string]bool{}}
		if err := c.run(ctx); err != nil {
			return err
		}
		report.Checked("profiles in Redis", len(c.rows))
		if len(c.wrong) > 0 {
			report.Differs("redis", "%d profiles of partition %d are missing, extra or unlike the log's", len(c.wrong), partition)
		}
		return nil
	})
}

// comparison reads profiles together with their checkpoint, and then the log up to exactly there.
type comparison struct {
	*view
	reader *topics.Reader
	unread []*kgo.Record
	rows   map[string]logged
	wrong  map[string]bool
}

type logged struct {
	hash     uint64
	compared bool
}

func (c *comparison) run(ctx context.Context) error {
	if err := errors.Join(c.compare(ctx, nil), c.scan(ctx, func(keys []string) error { return c.compare(ctx, keys) })); err != nil {
		return err
	}
	unseen := slices.DeleteFunc(slices.Collect(maps.Keys(c.rows)), func(key string) bool { return c.rows[key].compared })
	for keys := range slices.Chunk(unseen, maxKeys) {
		if err := c.compare(ctx, keys); err != nil {
			return err
		}
	}
	return nil
}

func (c *comparison) compare(ctx context.Context, keys []string) error {
	stored, values, err := c.get(ctx, keys)
	if err != nil {
		return err
	}
	at, err := profile.ParseCheckpoint(stored)
	if err == nil {
		err = c.advance(ctx, at)
	}
	for i, key := range keys {
		row, inLog := c.rows[key]
		if inLog != (values[i] != "") || inLog && xxhash.Sum64String(values[i]) != row.hash {
			c.wrong[key] = true
		}
		if row.compared = true; inLog {
			c.rows[key] = row
		}
	}
	return err
}

func (c *comparison) advance(ctx context.Context, to profile.Checkpoint) (err error) {
	if to.Profiles < c.checkpoint.Profiles {
		return fmt.Errorf("partition %d is being restored in Redis; try again", c.partition)
	}
	for c.checkpoint = to; err == nil; c.unread, err = c.reader.Poll(ctx, 0, 0) {
		for ; len(c.unread) > 0 && c.unread[0].Offset < to.Profiles; c.unread = c.unread[1:] {
			switch record := c.unread[0]; {
			case topics.CheckpointOf(record) != nil:
			case rowOf(record).Value == nil:
				delete(c.rows, string(record.Key))
			default:
				c.rows[string(record.Key)] = logged{hash: xxhash.Sum64(record.Value)}
			}
		}
		if c.reader.NextIn(topics.Profiles.Spec, c.partition) >= to.Profiles {
			break
		}
	}
	return err
}
