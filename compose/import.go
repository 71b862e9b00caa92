package compose

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"

	"github.com/adloom/adloom/ingest/eventfile"
	"github.com/adloom/adloom/internal/adminapi"
	"github.com/adloom/adloom/internal/web"
	"github.com/adloom/adloom/topics/spelling"
)

const importBatchRows, importBatchBytes = 10_000, 8 << 20

type importCommand struct {
	File     string `arg:"" help:"NDJSON or CSV, perhaps gzipped, or - for standard input."`
	Segment  string `placeholder:"CODE" help:"The segment that rows join if they name none, for a plain list of visitors."`
	Timezone string `placeholder:"ZONE" help:"The IANA zone of times that have no offset. Default: UTC."`
	client

	batch                     []eventfile.Row
	bytes, accepted, rejected int
}

func (c *importCommand) Run(ctx context.Context) error {
	zone, err := spelling.Timezone(c.Timezone)
	if err != nil {
		return fmt.Errorf("--timezone %w", err)
	}
	stack, err := c.stack()
	if err != nil {
		return err
	}
	file, bar, err := openWithBar(c.File)
	if err != nil {
		return err
	}
	defer file.Close()
	options := eventfile.Options{Zone: zone, Segment: c.Segment, Ignored: func(column string) {
		fmt.Fprintf(os.Stderr, "%s: ignoring the column %.80q, which is not a field of an event\n", c.File, column)
	}}
	err = eventfile.Read(io.TeeReader(file, bar), options, func(row eventfile.Row) error {
		if c.batch, c.bytes = append(c.batch, row), c.bytes+len(row.Event); len(c.batch) < importBatchRows && c.bytes < importBatchBytes {
			return nil
		}
		return c.flush(ctx, stack)
	})
	err = cmp.Or(err, c.flush(ctx, stack))
	_ = bar.Finish()
	fmt.Printf("%d rows imported, %d rejected.\n", c.accepted, c.rejected)
	if err != nil {
		return fmt.Errorf("%s: %w", c.File, err)
	}
	if _, err := stack.Call(ctx, http.MethodPost, "/v1/sync", nil); err != nil {
		return err
	}
	if c.rejected > 0 {
		return errors.New("some rows were rejected: mend them and import the file again, which counts the others only once")
	}
	return nil
}

// flush sends the batch. The server takes all or none, so it is sent again without the rows that were refused.
func (c *importCommand) flush(ctx context.Context, stack adminapi.Runtime) error {
	rows := c.batch
	c.batch, c.bytes = nil, 0
	for slices.ContainsFunc(rows, func(row eventfile.Row) bool { return row.Fault == nil }) {
		var body bytes.Buffer
		for _, row := range rows {
			body.Write(row.Event)
			body.WriteByte('\n')
		}
		_, err := stack.Call(ctx, http.MethodPost, "/v1/events", body.Bytes())
		if err == nil {
			break
		}
		problem, refused := errors.AsType[*web.Problem](err)
		if !refused || len(problem.Errors) == 0 || problem.Errors[0].Line == 0 {
			return err
		}
		for _, fault := range problem.Errors {
			rows[fault.Line-1].Event, rows[fault.Line-1].Fault = nil, errors.New(fault.Field+" "+fault.Rule)
		}
	}
	for _, row := range rows {
		if row.Fault == nil {
			c.accepted++
			continue
		}
		c.rejected++
		fmt.Fprintf(os.Stderr, "%s:%d: %v\n", c.File, row.Line, row.Fault)
	}
	return nil
}
