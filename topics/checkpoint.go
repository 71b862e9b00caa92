package topics

import (
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/adloom/adloom/topics/pb"
)

const (
	// No id may hold a control character, so this key meets no other.
	checkpointKey    = "\x00checkpoint"
	checkpointHeader = "adloom-checkpoint"
)

// CheckpointRecord is the record that ends a processor's transaction in its table.
func (c *Cluster) CheckpointRecord(table *Spec, partition int32, checkpoint *pb.Checkpoint) *kgo.Record {
	encoded, _ := checkpoint.MarshalVT()
	return &kgo.Record{
		Topic: c.Name(table), Partition: partition, Key: []byte(checkpointKey), Value: []byte{},
		Headers: []kgo.RecordHeader{{Key: checkpointHeader, Value: encoded}},
	}
}

// CheckpointOf returns the checkpoint that a table's record stands for, or nil if it is a row.
func CheckpointOf(record *kgo.Record) *pb.Checkpoint {
	for _, header := range record.Headers {
		if header.Key == checkpointHeader {
			checkpoint := new(pb.Checkpoint)
			if checkpoint.UnmarshalVT(header.Value) == nil {
				return checkpoint
			}
		}
	}
	return nil
}
