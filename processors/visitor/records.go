package visitor

import (
	"cmp"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/adloom/adloom/topics"
	"github.com/adloom/adloom/topics/event"
	"github.com/adloom/adloom/topics/pb"
	"github.com/adloom/adloom/topics/profile"
)

// encode turns a folded batch into records, and empties the folder's outputs. The rows are among the records.
func (w *worker) encode(b *batch) (records []*kgo.Record, rows []row) {
	w.folder.Seal()
	records = w.encodeOutputs(&w.folder.Outputs)
	for _, invalid := range b.invalid {
		if b.profiles[invalid.Visitor].GetErasedMs() != 0 {
			invalid = &pb.Invalid{TimeMs: invalid.TimeMs, Type: invalid.Type, Reason: invalid.Reason}
		}
		records = append(records, topics.Invalid.Record(w.Cluster, invalid.Visitor, invalid))
	}
	add := func(key string, p *pb.Profile) (bytes int) {
		record := topics.Profiles.RecordIn(w.Cluster, w.view.partition, key, p)
		records, rows = append(records, record), append(rows, row{record, p.GetKeepUntilMs()})
		return len(record.Value)
	}
	for _, erasure := range w.folder.Erasures {
		add(erasure.Visitor, nil)
	}
	for visitor, p := range b.profiles {
		switch {
		case p.ErasedMs != 0:
			w.cache.put(visitor, p, add(profile.ErasedKey(visitor), p))
		case p.KeepUntilMs != 0: // or else no event of a new visitor has left anything to keep
			w.cache.put(visitor, p, add(visitor, p))
		}
	}
	for _, record := range records {
		if len(record.Key) == 0 { // so that anonymous records do not all meet in one partition
			record.Partition = w.view.partition
		}
	}
	w.folder.Outputs = Outputs{}
	return records, rows
}

func (w *worker) encodeOutputs(out *Outputs) (records []*kgo.Record) {
	for _, e := range out.Events {
		if event.Billable(e.Type) {
			records = append(records, topics.Unbilled.Record(w.Cluster, cmp.Or(e.LineItem, e.Visitor), e))
		} else {
			records = append(records, topics.ByEventType[e.Type].Record(w.Cluster, e.Visitor, e))
		}
	}
	for _, change := range out.Memberships {
		records = append(records, topics.Memberships.Record(w.Cluster, change.Visitor, change))
	}
	for session, visitor := range out.Sessions {
		session.Visitor = visitor
		records = append(records, topics.Sessions.Record(w.Cluster, visitor, session))
		session.Visitor = "" // the profile's copy does without
	}
	for _, e := range out.Forwards {
		records = append(records, topics.Events.Record(w.Cluster, e.Visitor, e))
	}
	for _, erasure := range out.Erasures {
		records = append(records, topics.Erasures.Record(w.Cluster, erasure.Visitor, erasure))
	}
	return records
}
