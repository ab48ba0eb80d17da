package table

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/charmbracelet/x/ansi"
)

// A Stream writes rows as they arrive. Each call writes whole lines, and keeps nothing back.
type Stream[T any] func(rows []T) error

// JSONStream writes each row as an object on a line of its own.
func JSONStream[T any](w io.Writer, columns []Column[T]) Stream[T] {
	return func(rows []T) error {
		var indented, lines bytes.Buffer
		for _, row := range rows {
			indented.Reset()
			if err := EncodeJSON(&indented, ObjectOf(columns, row)); err != nil {
				return err
			}
			if err := json.Compact(&lines, indented.Bytes()); err != nil {
				return fmt.Errorf("encode JSON: %w", err)
			}
			lines.WriteByte('\n')
		}
		_, err := lines.WriteTo(w)
		return err
	}
}

// CSVStream is like [WriteCSV]. Only the first call writes the heading.
func CSVStream[T any](w io.Writer, columns []Column[T]) Stream[T] {
	started := false
	return func(rows []T) error {
		var lines bytes.Buffer
		if err := WriteCSV(&lines, columns, rows); err != nil {
			return err
		}
		if started {
			lines.Next(bytes.IndexByte(lines.Bytes(), '\n') + 1)
		}
		started = true
		_, err := lines.WriteTo(w)
		return err
	}
}

// TextStream writes columns that are aligned to the left. Only the first call writes the heading. A column grows when a later row needs more room.
func TextStream[T any](w io.Writer, columns []Column[T]) Stream[T] {
	columns = Titled(columns)
	widths, heading := make([]int, len(columns)), make([]string, len(columns))
	for i := range columns {
		heading[i] = columns[i].Title
	}
	waiting := [][]string{heading}
	return func(rows []T) error {
		for _, row := range rows {
			cells := make([]string, len(columns))
			for i := range columns {
				cells[i] = plainCell(&columns[i], row)
			}
			waiting = append(waiting, cells)
		}
		for _, cells := range waiting {
			for i, cell := range cells {
				widths[i] = max(widths[i], ansi.StringWidth(cell))
			}
		}
		var lines bytes.Buffer
		for _, cells := range waiting {
			for i, cell := range cells {
				cells[i] += strings.Repeat(" ", widths[i]-ansi.StringWidth(cell))
			}
			lines.WriteString(strings.TrimRight(strings.Join(cells, "  "), " ") + "\n")
		}
		waiting = nil
		_, err := lines.WriteTo(w)
		return err
	}
}
