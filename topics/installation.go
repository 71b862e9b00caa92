package topics

import (
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/adloom/adloom/topics/pb"
)

const format = 1

// checkInstallation holds the topics to the partition count that they began with. Adding partitions
// to all of them would pass every other check, and part each visitor from their profile.
func (c *Cluster) checkInstallation(ctx context.Context) error {
	var stored *pb.Installation
	err := c.Replay(ctx, c.Beginning(Installation.Spec), func(records []*kgo.Record) (err error) {
		for _, record := range records {
			stored, err = Installation.Decode(record.Value)
		}
		return err
	})
	switch {
	case err != nil:
		return fmt.Errorf("read %s: %w", c.Name(Installation.Spec), err)
	case stored == nil && c.config.Partitions > 0:
		return c.client.ProduceSync(ctx, Installation.Record(c, "topics", &pb.Installation{Format: format, Partitions: c.partitions})).FirstErr()
	case stored.GetFormat() > format:
		return fmt.Errorf("%w: they were written by a later Adloom (format %d); upgrade", ErrSettings, stored.Format)
	case stored != nil && stored.Partitions != c.partitions:
		return wrongCount(c.Name(Events.Spec), c.partitions, stored.Partitions)
	}
	return nil
}

func wrongCount(topic string, has, needs int32) error {
	return fmt.Errorf("%w: %s has %d partitions and needs %d; the count cannot change, so restore it or start anew under another --prefix",
		ErrSettings, topic, has, needs)
}
