package topics

import (
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kadm"
)

// Partition names one partition of one topic.
type Partition struct {
	Topic  string // Spec.Name
	Number int32
}

// Offsets gives a place in each of some partitions: the offset of the next record.
type Offsets map[Partition]int64

// Reached reports whether o is at or past the target in all of the target's partitions.
func (o Offsets) Reached(target Offsets) bool {
	for partition, offset := range target {
		if o[partition] < offset {
			return false
		}
	}
	return true
}

// Only keeps the partitions that are also in the other set.
func (o Offsets) Only(other Offsets) Offsets {
	kept := Offsets{}
	for partition := range other {
		kept[partition] = o[partition]
	}
	return kept
}

// At is one offset in one partition of the topic.
func (s *Spec) At(partition int32, offset int64) Offsets {
	return Offsets{{s.Name, partition}: offset}
}

// Beginning is offset zero in every partition of the topics.
func (c *Cluster) Beginning(specs ...*Spec) Offsets {
	offsets := Offsets{}
	for _, spec := range specs {
		for number := range c.Partitions(spec) {
			offsets[Partition{spec.Name, number}] = 0
		}
	}
	return offsets
}

// Ends is where the given partitions now end.
func (c *Cluster) Ends(ctx context.Context, partitions Offsets) (Offsets, error) {
	return c.list(ctx, partitions, c.admin.ListEndOffsets)
}

// Starts is where the given partitions now start, after retention.
func (c *Cluster) Starts(ctx context.Context, partitions Offsets) (Offsets, error) {
	return c.list(ctx, partitions, c.admin.ListStartOffsets)
}

func (c *Cluster) list(ctx context.Context, partitions Offsets,
	list func(context.Context, ...string) (kadm.ListedOffsets, error),
) (Offsets, error) {
	var names []string
	seen := map[string]bool{}
	for partition := range partitions {
		if !seen[partition.Topic] {
			seen[partition.Topic] = true
			names = append(names, c.Prefix()+partition.Topic)
		}
	}
	listed, err := list(ctx, names...)
	if err == nil {
		err = listed.Error()
	}
	if err != nil {
		return nil, fmt.Errorf("list the offsets of %v: %w", names, err)
	}
	offsets := Offsets{}
	for partition := range partitions {
		found, ok := listed.Lookup(c.Prefix()+partition.Topic, partition.Number)
		if !ok {
			return nil, fmt.Errorf("list offsets: no answer for partition %d of %s", partition.Number, partition.Topic)
		}
		offsets[partition] = found.Offset
	}
	return offsets, nil
}
