package visitor

import (
	"cmp"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/adloom/adloom/topics"
	"github.com/adloom/adloom/topics/event"
	"github.com/adloom/adloom/topics/pb"
)

// output is what a batch writes. The rows are among the records.
type output struct {
	arena     *topics.Arena
	partition int32
	records   []*kgo.Record
	rows      []*kgo.Record
	valid     map[pb.EventType]float64
	invalid   map[string]float64
}

func newOutput(cluster *topics.Cluster, partition int32, events int) *output {
	return &output{
		arena: cluster.NewArena(), partition: partition, records: make([]*kgo.Record, 0, 3*events+1), rows: make([]*kgo.Record, 0, events),
		valid: map[pb.EventType]float64{}, invalid: map[string]float64{},
	}
}

func (o *output) add(record *kgo.Record) {
	if len(record.Key) == 0 { // so that anonymous records do not all meet in one partition
		record.Partition = o.partition
	}
	o.records = append(o.records, record)
}

// addRow returns the encoded profile. A nil one deletes the row.
func (o *output) addRow(key string, p *pb.Profile) []byte {
	record := topics.Profiles.Append(o.arena, key, p)
	record.Partition = o.partition
	o.records, o.rows = append(o.records, record), append(o.rows, record)
	return record.Value
}

func (o *output) addInvalid(refused []*pb.Invalid, erased bool) {
	for _, invalid := range refused {
		if o.invalid[invalid.Reason]++; erased {
			invalid = &pb.Invalid{TimeMs: invalid.TimeMs, Type: invalid.Type, Reason: invalid.Reason}
		}
		o.add(topics.Invalid.Append(o.arena, invalid.Visitor, invalid))
	}
}

// addFolded empties a folder's outputs.
func (o *output) addFolded(folded *Outputs) {
	for _, e := range folded.Events {
		if event.Billable(e.Type) {
			o.add(topics.Unbilled.Append(o.arena, cmp.Or(e.LineItem, e.Visitor), e))
		} else {
			o.add(topics.ByEventType[e.Type].Append(o.arena, e.Visitor, e))
		}
	}
	for _, change := range folded.Memberships {
		o.add(topics.Memberships.Append(o.arena, change.Visitor, change))
	}
	for session, visitor := range folded.Sessions {
		session.Visitor = visitor
		o.add(topics.Sessions.Append(o.arena, visitor, session))
		session.Visitor = "" // the profile's copy does without
	}
	for _, e := range folded.Forwards {
		o.add(topics.Events.Append(o.arena, e.Visitor, e))
	}
	for _, erasure := range folded.Erasures {
		o.add(topics.Erasures.Append(o.arena, erasure.Visitor, erasure))
		o.addRow(erasure.Visitor, nil)
	}
	clear(folded.Sessions)
	*folded = Outputs{Events: folded.Events[:0], Memberships: folded.Memberships[:0], Sessions: folded.Sessions}
}
