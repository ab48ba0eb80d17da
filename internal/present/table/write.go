package table

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"gpuctl/cluster/textfmt"
)

// bufferSize is the size of the output buffer. A large one saves system calls on a table of 100,000 rows.
const bufferSize = 64 << 10

// WriteText writes rows as aligned columns, for people. A stale value says so.
func WriteText[T any](w io.Writer, columns []Column[T], rows []T) error {
	columns = Titled(columns)

	// The widths depend on every row, so all the text is kept until the end. To save memory, a row is one string.
	// A tab separates its cells, which is safe because a cell has no control characters.
	lines := make([]string, 0, len(rows)+1)
	cells, widths := make([]string, len(columns)), make([]int, len(columns))
	addLine := func(text func(*Column[T]) string) {
		for i := range columns {
			cells[i] = text(&columns[i])
			widths[i] = max(widths[i], ansi.StringWidth(cells[i]))
		}
		lines = append(lines, strings.Join(cells, "\t"))
	}
	addLine(func(c *Column[T]) string { return textfmt.Printable(c.Title) })
	for _, row := range rows {
		addLine(func(c *Column[T]) string { return plainCell(c, row) })
	}

	out := bufio.NewWriterSize(w, bufferSize)
	var aligned []byte
	for _, line := range lines {
		aligned = aligned[:0]
		for i := range columns {
			var cell string
			cell, line, _ = strings.Cut(line, "\t")
			padding := strings.Repeat(" ", widths[i]-ansi.StringWidth(cell))
			left, right := cell, padding
			if columns[i].Format != nil { // Numbers are aligned to the right.
				left, right = padding, cell
			}
			aligned = append(aligned, left...)
			aligned = append(aligned, right...)
			aligned = append(aligned, "  "...)
		}
		aligned = append(bytes.TrimRight(aligned, " "), '\n')
		if _, err := out.Write(aligned); err != nil {
			return err
		}
	}
	return out.Flush()
}

// WriteMarkdown writes rows as a table in Markdown.
func WriteMarkdown[T any](w io.Writer, columns []Column[T], rows []T) error {
	columns = Titled(columns)
	out := bufio.NewWriter(w)
	line := func(cell func(*Column[T]) string) {
		for i := range columns {
			fmt.Fprintf(out, "| %s ", cell(&columns[i]))
		}
		fmt.Fprintln(out, "|")
	}
	line(func(c *Column[T]) string { return Markdown(c.Title) })
	line(func(*Column[T]) string { return "---" })
	for _, row := range rows {
		line(func(c *Column[T]) string { return Markdown(plainCell(c, row)) })
	}
	return out.Flush()
}

var markup = regexp.MustCompile("[\\\\`*\\[\\]<>|&#~$]|\\b_|_\\b")

// Markdown escapes text so that it cannot make a link, an image, a formula or HTML, and cannot end its line or its cell.
func Markdown(text string) string { return markup.ReplaceAllString(textfmt.Printable(text), `\$0`) }

// WriteRecord writes one row with a line for each column, for people.
func WriteRecord[T any](w io.Writer, columns []Column[T], row T) error {
	out := bufio.NewWriter(w)
	for _, c := range Titled(columns) {
		fmt.Fprintf(out, "%-12s%s\n", c.Title, plainCell(&c, row))
	}
	return out.Flush()
}

func plainCell[T any](c *Column[T], row T) string {
	v, text := c.Cell(row)
	return MarkStale(text, v.Stale)
}

// Keyed returns the columns that JSON and CSV have.
func Keyed[T any](columns []Column[T]) []Column[T] {
	return slices.DeleteFunc(slices.Clone(columns), func(c Column[T]) bool { return c.Key == "" })
}

// WriteCSV writes rows under their JSON keys. A missing value is an empty cell.
func WriteCSV[T any](w io.Writer, columns []Column[T], rows []T) error {
	columns = slices.DeleteFunc(Keyed(columns), func(c Column[T]) bool { return c.nested != nil })
	out := csv.NewWriter(bufio.NewWriterSize(w, bufferSize)) // csv uses this buffer as its own, so its Flush is enough.
	record := make([]string, len(columns))
	for i := range columns {
		record[i] = columns[i].Key
	}
	if err := out.Write(record); err != nil {
		return err
	}
	for _, row := range rows {
		for i := range columns {
			v := columns[i].Get(row)
			record[i] = v.String()
			if v.Kind != Number {
				record[i] = escapeCSV(record[i])
			}
		}
		if err := out.Write(record); err != nil {
			return err
		}
	}
	out.Flush()
	return out.Error()
}

// escapeCSV escapes text so that it cannot act on a terminal, and so that a spreadsheet does not run it as a formula.
func escapeCSV(cell string) string {
	if textfmt.Printable(cell) != cell { // Line breaks are kept, because CSV can quote them.
		lines := strings.Split(cell, "\n")
		for i, line := range lines {
			lines[i] = textfmt.Printable(line)
		}
		cell = strings.Join(lines, "\n")
	}
	if trimmed := strings.TrimLeft(cell, " \n"); strings.IndexAny(trimmed, "=+-@") == 0 {
		return "'" + cell
	}
	return cell
}

// MarkStale says after a figure that it is out of date, if it is.
func MarkStale(figure string, stale bool) string {
	if stale {
		return figure + " (stale)"
	}
	return figure
}
