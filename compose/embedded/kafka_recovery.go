package embedded

import (
	"cmp"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// A segment of kfake's is a .dat file of Kafka record batches, and an .idx file with an entry for each.
const (
	indexEntryBytes  = 15
	batchLengthEnd   = 12
	batchChecksumEnd = 21
	transactionalBit = 0x10
	controlBit       = 0x20
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// transaction is a producer's, in one partition. Adloom's producers take a new epoch for each.
type transaction struct {
	epoch  int16
	lastMs int64
}

type partitionLog struct {
	lastSegment     string // without its extension
	next            int64
	open, committed map[int64]transaction // by producer
}

// endOpenTransactions does what a real coordinator does after a crash, and kfake does not: a
// transaction whose commit reached any partition is committed in all, and every other is aborted.
func endOpenTransactions(log string) error {
	// It would bring back the open transactions and group members of a process that is gone.
	if err := os.RemoveAll(filepath.Join(log, "session_state.json")); err != nil {
		return err
	}
	folders, err := os.ReadDir(filepath.Join(log, "partitions"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	partitions := make([]*partitionLog, len(folders))
	for i, folder := range folders {
		if partitions[i], err = scanPartition(filepath.Join(log, "partitions", folder.Name())); err != nil {
			return err
		}
	}
	for _, partition := range partitions {
		for producer, open := range partition.open {
			commit := slices.ContainsFunc(partitions, func(other *partitionLog) bool {
				marker, found := other.committed[producer]
				return found && marker.epoch == open.epoch && marker.lastMs >= open.lastMs
			})
			if err := partition.appendMarker(producer, open, commit); err != nil {
				return err
			}
		}
	}
	return nil
}

func scanPartition(dir string) (*partitionLog, error) {
	files, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var bases []int64
	for _, file := range files {
		if base, err := strconv.ParseInt(strings.TrimSuffix(file.Name(), ".dat"), 10, 64); err == nil {
			bases = append(bases, base)
		}
	}
	slices.Sort(bases)
	p := &partitionLog{open: map[int64]transaction{}, committed: map[int64]transaction{}}
	for _, base := range bases {
		p.lastSegment = filepath.Join(dir, strconv.FormatInt(base, 10))
		if err := p.scanSegment(); err != nil {
			return nil, err
		}
	}
	return p, nil
}

// scanSegment also cuts off a batch that was written in part, and adds the index entries that are missing.
func (p *partitionLog) scanSegment() error {
	data, err := os.ReadFile(p.lastSegment + ".dat")
	if err != nil {
		return err
	}
	index, err := os.ReadFile(p.lastSegment + ".idx")
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	indexBytes, whole, batches := len(index), 0, 0
	for batch, size := nextBatch(data); size > 0; batch, size = nextBatch(data[whole:]) {
		if whole, batches = whole+size, batches+1; len(index) < batches*indexEntryBytes {
			index = append(index[:(batches-1)*indexEntryBytes], indexEntry(batch)...)
		}
		p.note(batch)
	}
	if whole == len(data) && indexBytes == batches*indexEntryBytes {
		return nil
	}
	return cmp.Or(
		writeSynced(p.lastSegment+".idx", os.O_TRUNC, index[:batches*indexEntryBytes]),
		os.Truncate(p.lastSegment+".dat", int64(whole)),
	)
}

func nextBatch(data []byte) (*kmsg.RecordBatch, int) {
	batch := new(kmsg.RecordBatch)
	if batch.ReadFrom(data) != nil {
		return nil, 0
	}
	size := batchLengthEnd + int(batch.Length)
	if size < batchChecksumEnd || int32(crc32.Checksum(data[batchChecksumEnd:size], castagnoli)) != batch.CRC {
		return nil, 0
	}
	return batch, size
}

func (p *partitionLog) note(batch *kmsg.RecordBatch) {
	p.next = batch.FirstOffset + int64(batch.LastOffsetDelta) + 1
	switch seen := (transaction{batch.ProducerEpoch, batch.MaxTimestamp}); {
	case batch.Attributes&controlBit != 0:
		delete(p.open, batch.ProducerID)
		var record kmsg.Record
		var key kmsg.ControlRecordKey
		if record.ReadFrom(batch.Records) == nil && key.ReadFrom(record.Key) == nil && key.Type == kmsg.ControlRecordKeyTypeCommit {
			p.committed[batch.ProducerID] = seen
		}
	case batch.Attributes&transactionalBit != 0:
		p.open[batch.ProducerID] = seen
	}
}

func indexEntry(batch *kmsg.RecordBatch) []byte {
	const version = 1
	entry := binary.LittleEndian.AppendUint32([]byte{version, 0}, uint32(max(batch.PartitionLeaderEpoch, 0)))
	entry = append(binary.LittleEndian.AppendUint64(entry, uint64(batch.MaxTimestamp)), 0)
	if batch.Attributes&(transactionalBit|controlBit) == transactionalBit {
		entry[indexEntryBytes-1] = 1
	}
	entry[1] = byte(crc32.Checksum(entry[2:], castagnoli))
	return entry
}

func (p *partitionLog) appendMarker(producer int64, open transaction, commit bool) error {
	key := kmsg.ControlRecordKey{Type: kmsg.ControlRecordKeyTypeAbort}
	if commit {
		key.Type = kmsg.ControlRecordKeyTypeCommit
	}
	record := kmsg.Record{Key: key.AppendTo(nil), Value: new(kmsg.EndTxnMarker).AppendTo(nil)}
	record.Length = int32(len(record.AppendTo(nil)) - 1)
	batch := &kmsg.RecordBatch{
		FirstOffset: p.next, Magic: 2, Attributes: transactionalBit | controlBit,
		FirstTimestamp: open.lastMs, MaxTimestamp: open.lastMs,
		ProducerID: producer, ProducerEpoch: open.epoch, FirstSequence: -1, NumRecords: 1, Records: record.AppendTo(nil),
	}
	encoded := batch.AppendTo(nil)
	batch.Length, batch.CRC = int32(len(encoded)-batchLengthEnd), int32(crc32.Checksum(encoded[batchChecksumEnd:], castagnoli))
	p.next++
	// The snapshot sums up the partition as it was without this marker.
	if err := os.RemoveAll(filepath.Join(filepath.Dir(p.lastSegment), "snapshot.json")); err != nil {
		return err
	}
	if err := writeSynced(p.lastSegment+".dat", os.O_APPEND, batch.AppendTo(nil)); err != nil {
		return err
	}
	return writeSynced(p.lastSegment+".idx", os.O_APPEND, indexEntry(batch))
}

func writeSynced(path string, mode int, data []byte) error {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY|os.O_SYNC|mode, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Close())
}
