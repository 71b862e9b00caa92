package topics

import (
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"
)

// Arena holds a batch's records in blocks that later batches use again, which spares the allocator and
// the collector. It is for one goroutine.
type Arena struct {
	cluster *Cluster
	blocks  []*block
}

type block struct {
	records []kgo.Record
	bytes   []byte
}

const blockRecords, blockBytes = 256, 64 << 10

var blocks = sync.Pool{New: func() any {
	return &block{make([]kgo.Record, 0, blockRecords), make([]byte, 0, blockBytes)}
}}

// NewArena returns an empty arena.
func (c *Cluster) NewArena() *Arena { return &Arena{cluster: c} }

// Release ends the life of its records, which no client may still hold.
func (a *Arena) Release() {
	for _, b := range a.blocks {
		b.records, b.bytes = b.records[:0], b.bytes[:0]
		blocks.Put(b)
	}
	a.blocks = nil
}

// take returns a record whose key and value have the given sizes.
func (a *Arena) take(keySize, valueSize int) *kgo.Record {
	size, last := keySize+valueSize, len(a.blocks)-1
	if size > blockBytes/8 {
		return &kgo.Record{Key: make([]byte, keySize), Value: make([]byte, valueSize)}
	}
	if last < 0 || len(a.blocks[last].records) == blockRecords || len(a.blocks[last].bytes)+size > blockBytes {
		a.blocks, last = append(a.blocks, blocks.Get().(*block)), last+1
	}
	b := a.blocks[last]
	room := b.bytes[len(b.bytes):][:size:size]
	b.bytes, b.records = b.bytes[:len(b.bytes)+size], append(b.records, kgo.Record{Key: room[:keySize:keySize], Value: room[keySize:]})
	return &b.records[len(b.records)-1]
}

// Append is Record for a partitioned topic, in an arena.
func (t Topic[M, P]) Append(a *Arena, key string, message P) *kgo.Record {
	record := a.take(len(key), message.SizeVT())
	copy(record.Key, key)
	if _, _ = message.MarshalToSizedBufferVT(record.Value); message == nil {
		record.Value = nil
	}
	record.Topic, record.Partition = a.cluster.Name(t.Spec), a.cluster.partitionOf(record)
	return record
}
