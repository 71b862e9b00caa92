// Package table writes rows as JSON, as CSV, or in columns for a terminal.
package table

import (
	"encoding/csv"
	"fmt"
	"io"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/shopspring/decimal"

	"github.com/adloom/adloom/topics/spelling"
)

// Table is rows of any values that JSON can hold, or pointers to them.
type Table struct {
	Columns []string
	Rows    [][]any
	// Summaries are tables of one row that go with this one. CSV leaves them out.
	Summaries map[string]*Table
}

// Format is a way to write a table.
type Format struct {
	MediaType string
	Write     func(io.Writer, *Table) error
}

// FormatNamed finds json, csv or table. Empty means json.
func FormatNamed(name string) (Format, error) {
	switch strings.ToLower(name) {
	case "", "json":
		return Format{"application/json", writeJSON}, nil
	case "csv":
		return Format{"text/csv; charset=utf-8", writeCSV}, nil
	case "table":
		return Format{"text/plain; charset=utf-8", writeColumns}, nil
	}
	return Format{}, spelling.Not(name, "json, csv or table")
}

var (
	numbers = json.JoinMarshalers(
		json.MarshalToFunc(writeFloat[float32]), json.MarshalToFunc(writeFloat[float64]),
		json.MarshalFunc(func(d decimal.Decimal) ([]byte, error) { return []byte(d.String()), nil }),
	)
	jsonOptions = json.JoinOptions(json.Deterministic(true), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true), json.WithMarshalers(numbers))
)

// writeFloat writes null for the numbers that JSON lacks.
func writeFloat[F float32 | float64](encoder *jsontext.Encoder, number F) error {
	if wide := float64(number); math.IsNaN(wide) || math.IsInf(wide, 0) {
		return encoder.WriteToken(jsontext.Null)
	}
	return encoder.WriteValue(strconv.AppendFloat(nil, float64(number), 'f', -1, reflect.TypeFor[F]().Bits()))
}

// object is a row that keeps the order of its columns.
type object struct {
	names  []string
	values []any
}

func (o object) MarshalJSONTo(encoder *jsontext.Encoder) error {
	if err := encoder.WriteToken(jsontext.BeginObject); err != nil {
		return err
	}
	for i, value := range o.values {
		if err := encoder.WriteToken(jsontext.String(o.names[i])); err != nil {
			return err
		}
		if err := json.MarshalEncode(encoder, value); err != nil {
			return err
		}
	}
	return encoder.WriteToken(jsontext.EndObject)
}

// MarshalJSONTo writes the rows as a list of objects.
func (t *Table) MarshalJSONTo(encoder *jsontext.Encoder) error {
	rows := make([]object, len(t.Rows))
	for i, row := range t.Rows {
		rows[i] = object{t.Columns, row}
	}
	return json.MarshalEncode(encoder, rows, json.WithMarshalers(numbers))
}

func writeJSON(w io.Writer, t *Table) error {
	document := map[string]any{"rows": t}
	for name, summary := range t.Summaries {
		document[name] = object{summary.Columns, summary.Rows[0]}
	}
	return json.MarshalEncode(jsontext.NewEncoder(w, jsonOptions), document)
}

// Text is a value as it is in JSON, but a string without its quotes and null as nothing.
func Text(value any) (text string, isString bool) {
	encoded, err := json.Marshal(value, jsonOptions)
	switch {
	case err != nil:
		return fmt.Sprint(value), true
	case encoded[0] == '"':
		encoded, _ = jsontext.AppendUnquote(nil, encoded)
		return string(encoded), true
	case string(encoded) == "null":
		return "", false
	}
	return string(encoded), false
}

// lines yields the header and the rows, each cell through a format's own escaping.
func (t *Table) lines(cell func(text string, isString bool) string, each func([]string) error) error {
	line := make([]string, len(t.Columns))
	for i, name := range t.Columns {
		line[i] = cell(name, true)
	}
	for _, row := range t.Rows {
		if err := each(line); err != nil {
			return err
		}
		for i, value := range row {
			line[i] = cell(Text(value))
		}
	}
	return each(line)
}

func writeCSV(w io.Writer, t *Table) error {
	writer := csv.NewWriter(w)
	err := t.lines(func(text string, isString bool) string {
		if isString && strings.IndexAny(text, "=+-@\t\r") == 0 {
			return "'" + text // a spreadsheet would run it
		}
		return text
	}, writer.Write)
	if writer.Flush(); err != nil {
		return err
	}
	return writer.Error()
}

func forTerminal(text string, isString bool) string {
	const decimals = 6
	if strings.ContainsFunc(text, unicode.IsControl) {
		return strconv.Quote(text)
	}
	if number, err := decimal.NewFromString(text); !isString && err == nil {
		return number.Round(decimals).String()
	}
	return text
}

func writeColumns(w io.Writer, t *Table) error {
	columns := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	write := func(line []string) error {
		_, err := fmt.Fprintln(columns, strings.Join(line, "\t"))
		return err
	}
	if err := t.lines(forTerminal, write); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(t.Summaries)) {
		fmt.Fprintf(columns, "\n%s\n", name)
		if err := t.Summaries[name].lines(forTerminal, write); err != nil {
			return err
		}
	}
	return columns.Flush()
}
