package warehouse

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/adloom/adloom/topics"
)

// A span of offsets is compared by one checksum, and written again as a whole.
const spanOffsets = 4096

type checksum struct{ rows, sum uint64 }

// fingerprint is SQL for a hash of a row's offset and of each column that an erasure leaves alone. hashOf is its twin.
func (t *table) fingerprint(sample []any) string {
	texts := []string{"toString(log_offset)"}
	for i, name := range t.columns {
		switch sample[i].(type) {
		case time.Time:
			name = "toUnixTimestamp64Milli(" + name + ")"
		case []string:
			name = "arrayStringConcat(" + name + ", ',')"
		}
		if !slices.Contains(t.personal, name) {
			texts = append(texts, "toString("+name+")")
		}
	}
	return "xxHash64(concatWithSeparator('|', " + strings.Join(texts, ", ") + "))"
}

func (t *table) hashOf(row []any, offset int64) uint64 {
	text := strconv.AppendInt(make([]byte, 0, 512), offset, 10)
	for i, value := range row {
		if slices.Contains(t.personal, t.columns[i]) {
			continue
		}
		switch text = append(text, '|'); value := value.(type) {
		case string:
			text = append(text, value...)
		case time.Time:
			text = strconv.AppendInt(text, value.UnixMilli(), 10)
		case []string:
			text = append(text, strings.Join(value, ",")...)
		default:
			text = fmt.Append(text, value)
		}
	}
	return xxhash.Sum64(text)
}

// within is SQL for a source's rows in ranges of the log.
func (a *auditor) within(spec *topics.Spec, from topics.Offsets) string {
	var firsts, nexts []string
	for number := range a.Cluster.Partitions(spec) {
		partition := topics.Partition{Topic: spec.Name, Number: number}
		firsts, nexts = append(firsts, fmt.Sprint(from[partition])), append(nexts, fmt.Sprint(a.sealed[partition]))
	}
	return fmt.Sprintf("%s AND %s >= toDateTime(%d) AND log_offset >= [%s][log_partition + 1] AND log_offset < [%s][log_partition + 1]",
		sources[spec].own, sources[spec].table.columns[0], a.oldest.Unix(), strings.Join(firsts, ","), strings.Join(nexts, ","))
}

// stream compares a topic whose records are each a row, column by column.
func (a *auditor) stream(ctx context.Context, step string, spec *topics.Spec) error {
	starts, err := a.Cluster.Starts(ctx, a.Cluster.Beginning(spec))
	if err != nil {
		return err
	}
	source := sources[spec]
	sample, _ := source.row(new(kgo.Record))
	partitions := make([]*streamAudit, a.Cluster.Partitions(spec))
	for number := range partitions {
		partition := topics.Partition{Topic: spec.Name, Number: int32(number)}
		partitions[number] = &streamAudit{auditor: a, spec: spec, partition: partition, starts: starts, stored: map[int64]checksum{}}
	}
	var partition int32
	var span int64
	var found checksum
	query := fmt.Sprintf("SELECT log_partition, intDiv(log_offset, %d), count(), sum(%s) FROM %s WHERE %s GROUP BY ALL",
		spanOffsets, source.table.fingerprint(sample), source.table.name, a.within(spec, starts))
	if err := a.scan(ctx, query, []any{&partition, &span, &found.rows, &found.sum}, func() { partitions[partition].stored[span] = found }); err != nil {
		return err
	}
	return a.report.Each(step, len(partitions), func(number int) error { return partitions[number].run(ctx) })
}

// streamAudit is the work on one partition.
type streamAudit struct {
	*auditor
	spec      *topics.Spec
	partition topics.Partition
	starts    topics.Offsets
	stored    map[int64]checksum // by span, until it has been compared

	span    int64
	logged  checksum
	records []*kgo.Record

	wrong []wrongSpan
}

type wrongSpan struct {
	number  int64
	stored  uint64
	records []*kgo.Record
}

func (s *streamAudit) run(ctx context.Context) error {
	source := sources[s.spec]
	only := topics.Offsets{s.partition: s.sealed[s.partition]}
	err := s.Cluster.ReplayTo(ctx, s.starts.Only(only), only, func(records []*kgo.Record) error {
		for _, record := range records {
			if span := record.Offset / spanOffsets; span != s.span {
				s.endSpan(span)
			}
			if row, _ := source.row(record); row != nil && !row[0].(time.Time).Before(s.oldest) {
				s.logged = checksum{s.logged.rows + 1, s.logged.sum + source.table.hashOf(row, record.Offset)}
				s.records = append(s.records, record)
			}
		}
		if len(s.wrong)*spanOffsets < maxBatch {
			return nil
		}
		return s.settle(ctx)
	})
	if err != nil {
		return err
	}
	s.endSpan(-1)
	for _, span := range slices.Sorted(maps.Keys(s.stored)) {
		s.wrong = append(s.wrong, wrongSpan{number: span, stored: s.stored[span].rows})
	}
	return s.settle(ctx)
}

func (s *streamAudit) endSpan(next int64) {
	if len(s.records) > 0 {
		s.report.Checked("rows in ClickHouse", len(s.records))
		if stored := s.stored[s.span]; stored != s.logged {
			s.wrong = append(s.wrong, wrongSpan{s.span, stored.rows, s.records})
		}
		delete(s.stored, s.span)
	}
	s.span, s.logged, s.records = next, checksum{}, nil
}

// settle reports or replaces the wrong spans so far.
func (s *streamAudit) settle(ctx context.Context) error {
	if s.wrong == nil {
		return nil
	}
	// Where retention has moved on since the start, the log was perhaps not read whole.
	now, err := s.Cluster.Starts(ctx, topics.Offsets{s.partition: 0})
	if err != nil {
		return err
	}
	var occupied []string
	var records []*kgo.Record
	for _, span := range s.wrong {
		first := max(span.number*spanOffsets, s.starts[s.partition])
		if first < now[s.partition] {
			continue
		}
		s.differs("%s, partition %d, from offset %d: its %d rows are unlike the log's %d records",
			s.spec.Name, s.partition.Number, first, span.stored, len(span.records))
		if records = append(records, span.records...); span.stored > 0 {
			occupied = append(occupied, fmt.Sprint(span.number))
		}
	}
	if s.wrong = nil; !s.mend {
		return nil
	}
	if occupied != nil {
		err := s.mutate(ctx, sources[s.spec].table, fmt.Sprintf("DELETE WHERE %s AND log_partition = %d AND intDiv(log_offset, %d) IN (%s)",
			s.within(s.spec, s.starts), s.partition.Number, spanOffsets, strings.Join(occupied, ",")))
		if err != nil {
			return err
		}
	}
	return s.insertAgain(ctx, records)
}
