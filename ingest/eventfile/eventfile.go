// Package eventfile reads events from NDJSON or CSV, as spreadsheets and scripts really save them.
package eventfile

import (
	"bufio"
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/adloom/adloom/internal/web"
	"github.com/adloom/adloom/topics/spelling"
)

const maxLine = 1 << 20

// Row is an event as a line for POST /v1/events, or why it could not be made into one.
type Row struct {
	Line  int
	Event []byte
	Fault error
}

// Options are what a file does not say itself.
type Options struct {
	// Zone is for times that have no offset.
	Zone *time.Location
	// Segment is joined by rows that name none.
	Segment string
	// Ignored is told of each column that is no field of an event, nor close to one.
	Ignored func(column string)
}

type fields map[string]any

type reader struct {
	Options
	each func(Row) error
	// repeats counts the equal rows among the latest, and rows counts all.
	repeats  map[[sha256.Size]byte]int
	lastTime any
	rows     int
	today    string
}

// Read calls each for every row, in constant memory. It fails if the file as a whole cannot be read.
func Read(file io.Reader, options Options, each func(Row) error) error {
	input := bufio.NewReader(file)
	if magic, _ := input.Peek(2); bytes.Equal(magic, []byte{0x1f, 0x8b}) {
		plain, err := gzip.NewReader(input)
		if err != nil {
			return err
		}
		input = bufio.NewReader(plain)
	}
	text := bufio.NewReaderSize(transform.NewReader(input, unicode.BOMOverride(transform.Nop)), maxLine)
	r := &reader{Options: options, each: each, repeats: map[[sha256.Size]byte]int{}, today: time.Now().UTC().Format(time.DateOnly)}
	start, err := text.Peek(64 << 10)
	switch start := bytes.TrimSpace(start); {
	case err != nil && !errors.Is(err, io.EOF):
		return err
	case len(start) == 0:
		return errors.New("is empty")
	case start[0] == '{':
		return r.ndjson(text)
	case start[0] == '[':
		return errors.New("is a JSON list; it must have one object a line, as jq -c '.[]' writes")
	}
	if !bytes.Contains(start, []byte("\n")) { // older spreadsheets on the Mac end lines with a carriage return alone
		return r.csv(returnsAsNewlines{text}, strings.ReplaceAll(string(start), "\r", "\n"))
	}
	return r.csv(text, string(start))
}

func (r *reader) ndjson(text io.Reader) error {
	lines, line := bufio.NewScanner(text), 1
	for lines.Buffer(nil, maxLine); lines.Scan(); line++ {
		if len(bytes.TrimSpace(lines.Bytes())) == 0 {
			continue
		}
		var raw map[string]jsontext.Value
		fault, row := web.DecodeJSON(lines.Bytes(), &raw).Err(), fields{}
		for name, value := range raw {
			if row[strings.ToLower(name)] = value; value.Kind() == '"' {
				unquoted, _ := jsontext.AppendUnquote(nil, value)
				row[strings.ToLower(name)] = string(unquoted)
			}
		}
		if err := r.emit(line, row, fault); err != nil {
			return err
		}
	}
	if err := lines.Err(); err != nil {
		return fmt.Errorf("line %d: %w", line, err)
	}
	return nil
}

func (r *reader) emit(line int, row fields, fault error) error {
	if fault = cmp.Or(fault, r.complete(row)); fault != nil {
		return r.each(Row{Line: line, Fault: fault})
	}
	event, err := json.Marshal(row, json.Deterministic(true))
	if err != nil {
		return r.each(Row{Line: line, Fault: errors.New("is not UTF-8; save the file as UTF-8")})
	}
	if row["id"] == nil {
		event = fmt.Appendf(event[:len(event)-1], `,"id":%q}`, r.identify(event, row["time"]))
	}
	return r.each(Row{Line: line, Event: event})
}

func (r *reader) complete(row fields) error {
	if len(row) == 0 {
		return errors.New("has no fields")
	}
	if r.Segment != "" && row["segment"] == nil && row["remove"] == nil {
		row["segment"] = r.Segment
	}
	if row["type"] == nil && (row["segment"] != nil || row["remove"] != nil) {
		row["type"] = "pixel"
	}
	if text, isText := row["time"].(string); isText {
		at, _, err := spelling.Time(text, r.Zone)
		if err != nil {
			return fmt.Errorf("time %w", err)
		}
		row["time"] = at.UTC().Format(time.RFC3339Nano)
	}
	if text, isText := row["expires"].(string); isText {
		seconds, err := spelling.Count(text, spelling.MaxCount)
		if err != nil {
			if seconds, err = spelling.Duration(text); err != nil {
				return fmt.Errorf("expires %w", spelling.Not(text, "a number of seconds, or a duration such as 30d"))
			}
		}
		row["expires"] = seconds
	}
	return nil
}

// identify gives a row the id that it will get in any later import. A row without a time is a new
// event on another day, so that a daily list renews its memberships.
func (r *reader) identify(event []byte, at any) string {
	const mostRepeats = 100_000
	digest, text := sha256.Sum256(event), fmt.Sprint(at)
	// It forgets between two times if it can, which in a sorted file parts no equal rows.
	if len(r.repeats) >= mostRepeats && text != r.lastTime || len(r.repeats) == 2*mostRepeats {
		clear(r.repeats)
	}
	r.lastTime = text
	r.rows++
	id := base64.RawURLEncoding.EncodeToString(digest[:12])
	if at == nil {
		return fmt.Sprint(id, ".", r.today, ".", r.rows)
	}
	r.repeats[digest]++
	return fmt.Sprint(id, ".", r.repeats[digest])
}
