package indexer

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/adloom/adloom/internal/audit"
	"github.com/adloom/adloom/topics"
	"github.com/adloom/adloom/topics/catalog"
	"github.com/adloom/adloom/topics/index"
)

// Rebuild writes what differs from a new build. The partition's own worker takes over again at the next change.
func (p *Processor) Rebuild(ctx context.Context, report *audit.Report) error {
	return report.Each("rebuilding the index", 1, func(int) error {
		writer, _, err := p.takeOver(ctx)
		if err == nil {
			writer.Close()
		}
		return err
	})
}

// Verify compares the topic with a new build.
func (p *Processor) Verify(ctx context.Context, report *audit.Report) error {
	return report.Each("verifying the index", 1, func(int) error {
		snapshot, stored, err := p.readInStep(ctx)
		if err != nil {
			return err
		}
		built, wrong := Diff(new(catalog.Snapshot), snapshot, time.Now()), 0
		for key := range stored {
			built.expect(key)
		}
		for key := range built {
			if !built.agrees(key, stored[key]) && !agreedWhenBuilt(snapshot, key, stored[key]) {
				wrong++
			}
		}
		if report.Checked("index records", len(stored)); wrong > 0 {
			report.Differs("index", "%d records are missing, extra or unlike the catalog", wrong)
		}
		return nil
	})
}

func (u Update) agrees(key string, record *kgo.Record) bool {
	if record == nil {
		return u[key] == nil
	}
	value, err := topics.Index.Decode(record.Value)
	return err == nil && value.EqualVT(u[key])
}

// agreedWhenBuilt allows for a zone that still holds line items which have ended since.
func agreedWhenBuilt(snapshot *catalog.Snapshot, key string, record *kgo.Record) bool {
	kind, zone, _ := index.ParseKey(key)
	if kind != catalog.Zones || record == nil {
		return false
	}
	then := Update{}
	then.addZones(snapshot, map[string]bool{zone: true}, record.Timestamp)
	return then.agrees(key, record)
}

// readInStep returns the catalog, and the topic as of the same revision.
func (p *Processor) readInStep(ctx context.Context) (*catalog.Snapshot, map[string]*kgo.Record, error) {
	reader, err := p.Cluster.Read(ctx, topics.Index.At(0, 0))
	if err != nil {
		return nil, nil, err
	}
	defer reader.Close()
	stored, next := map[string]*kgo.Record{}, int64(-1)
	for waited := time.Now(); time.Since(waited) < time.Minute || !reader.CaughtUp(); {
		snapshot, err := p.Catalog.Current(ctx)
		if err != nil || reader.CaughtUp() && snapshot.Next == next {
			return snapshot, stored, err
		}
		records, err := reader.Poll(ctx, 0, time.Second)
		if err != nil {
			return nil, nil, err
		}
		for _, record := range records {
			if checkpoint := topics.CheckpointOf(record); checkpoint != nil {
				next = checkpoint.Next
			} else if stored[string(record.Key)] = record; record.Value == nil {
				delete(stored, string(record.Key))
			}
		}
	}
	return nil, nil, errors.New("the index has not caught up with the catalog in a minute")
}
