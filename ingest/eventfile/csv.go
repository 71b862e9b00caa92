package eventfile

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/adloom/adloom/topics/spelling"
	"github.com/adloom/adloom/topics/targeting"
)

var columns = []string{
	"type", "visitor", "id", "time", "url", "referrer", "segment", "remove", "expires", "decision", "ad", "zone",
	"country", "device", "name", "value", "order", "advertiser", "account",
}

// ignored stands for a column's name in a header.
const ignored = "\x00"

type returnsAsNewlines struct{ io.Reader }

func (r returnsAsNewlines) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	copy(p, bytes.ReplaceAll(p[:n], []byte("\r"), []byte("\n")))
	return n, err
}

func columnName(cell string) string { return strings.ToLower(strings.TrimSpace(cell)) }

func isHeader(cells []string) bool {
	return slices.ContainsFunc(cells, func(cell string) bool { return columnName(cell) == "visitor" })
}

func newCSV(text io.Reader, separator rune) *csv.Reader {
	rows := csv.NewReader(text)
	rows.Comma, rows.FieldsPerRecord, rows.TrimLeadingSpace = separator, -1, separator != '\t'
	return rows
}

// findHeader looks for the first line that names a visitor column, under the separator that gives it the most columns.
func findHeader(start string) (above string, header []string, separator rune) {
	for line := range strings.Lines(start) {
		for _, candidate := range ",;\t|" {
			if cells, err := newCSV(strings.NewReader(line), candidate).Read(); err == nil && isHeader(cells) && len(cells) > len(header) {
				header, separator = cells, candidate
			}
		}
		if header != nil {
			break
		}
		above = start[:len(above)+len(line)]
	}
	return above, header, separator
}

func (r *reader) checkHeader(header []string) error {
	var faults spelling.Faults
	for i, cell := range header {
		switch header[i] = columnName(cell); {
		case header[i] == "":
		case slices.Contains(header[:i], header[i]):
			faults.Add("column", "%q is there twice", cell)
		case slices.Contains(columns, header[i]) || strings.HasPrefix(header[i], targeting.KeyPrefix):
		case spelling.Suggest(cell, columns) == "":
			r.Ignored(cell)
			header[i] = ignored
		default:
			faults.Add("column", "%.80q is not a field of an event%s", cell, spelling.Suggest(cell, columns))
		}
	}
	return faults.Err()
}

func (r *reader) csv(text io.Reader, start string) error {
	above, header, separator := findHeader(start)
	if header == nil {
		return errors.New(`has no header row with a column named "visitor"`)
	}
	skipped := strings.Count(above, "\n")
	if err := r.checkHeader(header); err != nil {
		return fmt.Errorf("line %d: %w", skipped+1, err)
	}
	if _, err := io.CopyN(io.Discard, text, int64(len(above))); err != nil {
		return err
	}
	rows := newCSV(text, separator)
	for {
		cells, err := rows.Read()
		if broken, ok := errors.AsType[*csv.ParseError](err); ok {
			err = r.emit(skipped+broken.StartLine, nil, fmt.Errorf("cannot be read up to line %d: %w", skipped+broken.Line, broken.Err))
		} else if err == nil && strings.TrimSpace(strings.Join(cells, "")) != "" {
			if line, _ := rows.FieldPos(0); line > 1 {
				row, fault := rowOf(header, cells, separator)
				err = r.emit(skipped+line, row, fault)
			}
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
	}
}

func rowOf(header, cells []string, separator rune) (fields, error) {
	row, keyValues := fields{}, map[string]string{}
	for i, cell := range cells {
		if cell = strings.TrimSpace(cell); cell == "" || i < len(header) && header[i] == ignored {
			continue
		}
		if i >= len(header) || header[i] == "" {
			return nil, fmt.Errorf("has %.80q in column %d, which has no name", cell, i+1)
		}
		if key, custom := strings.CutPrefix(header[i], targeting.KeyPrefix); custom {
			keyValues[key], row["kv"] = cell, keyValues
		} else {
			row[header[i]] = cell
		}
	}
	var err error
	if value, given := row["value"].(string); given && strings.EqualFold(fmt.Sprint(row["type"]), "conversion") {
		row["value"], err = plainAmount(value, separator)
	}
	return row, err
}
