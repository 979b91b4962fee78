// Package spreadsheet writes CSV in which users' text stays text when a spreadsheet opens it.
package spreadsheet

import (
	"encoding/csv"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"time"
)

// sign begins a formula, also after blanks or quotes.
const sign = `[-=+@－＝＋＠]`

var (
	leading = regexp.MustCompile(`^[\pZ\pC"]*` + sign)
	// Where a locale separates cells by semicolons, a spreadsheet begins a new cell in the middle of ours.
	separated = regexp.MustCompile(`([;\t\r\n])([\pZ"]*` + sign + `)`)
)

// Column is one field of each row.
type Column[Row any] struct {
	Name string
	// Value returns a number, a time or a text.
	Value func(Row) any
}

// Writer writes nothing before its first [Writer.Write], and then begins with the columns' names.
type Writer[Row any] struct {
	out     *csv.Writer
	columns []Column[Row]
	begun   bool
}

// NewWriter returns one for those columns.
func NewWriter[Row any](out io.Writer, columns []Column[Row]) *Writer[Row] {
	return &Writer[Row]{out: csv.NewWriter(out), columns: columns}
}

// Write adds the rows, and flushes them.
func (w *Writer[Row]) Write(rows []Row) error {
	var lines [][]string
	if !w.begun {
		w.begun = true
		lines = append(lines, w.line(func(column Column[Row]) any { return column.Name }))
	}
	for _, row := range rows {
		lines = append(lines, w.line(func(column Column[Row]) any { return column.Value(row) }))
	}
	return w.out.WriteAll(lines)
}

func (w *Writer[Row]) line(value func(Column[Row]) any) []string {
	cells := make([]string, len(w.columns))
	for i, column := range w.columns {
		cells[i] = cell(value(column))
	}
	return cells
}

func cell(value any) string {
	switch value := value.(type) {
	case int, int64:
		return fmt.Sprint(value)
	case float64:
		return strconv.FormatFloat(value, 'f', -1, 64)
	case time.Time:
		return value.UTC().Format(time.RFC3339Nano)
	default:
		// An apostrophe makes the rest of a cell text.
		return separated.ReplaceAllString(leading.ReplaceAllString(fmt.Sprint(value), "'$0"), "$1'$2")
	}
}
