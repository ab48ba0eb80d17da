package table

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"gpuctl/internal/cluster"
)

// Schema is the version of the JSON that commands print. Fields may be added without changing it.
const Schema = 1

// WriteText writes rows as aligned columns, for people. A stale value ends in "?".
func WriteText[T any](w io.Writer, columns []Column[T], rows []T) error {
	columns = Without(columns, "")
	lines, widths := make([][]string, len(rows)+1), make([]int, len(columns))
	for i := range columns {
		for n := range lines {
			cell := columns[i].Title
			if n > 0 {
				cell = plainCell(&columns[i], rows[n-1])
			}
			lines[n], widths[i] = append(lines[n], cell), max(widths[i], ansi.StringWidth(cell))
		}
	}
	out := bufio.NewWriter(w)
	for _, cells := range lines {
		for i, cell := range cells {
			padding := strings.Repeat(" ", widths[i]-ansi.StringWidth(cell))
			if cells[i] = cell + padding; columns[i].Format != nil {
				cells[i] = padding + cell
			}
		}
		fmt.Fprintln(out, strings.TrimRight(strings.Join(cells, "  "), " "))
	}
	return out.Flush()
}

// WriteMarkdown writes rows as a table in Markdown.
func WriteMarkdown[T any](w io.Writer, columns []Column[T], rows []T) error {
	columns = Without(columns, "")
	out := bufio.NewWriter(w)
	line := func(cell func(*Column[T]) string) {
		for i := range columns {
			fmt.Fprintf(out, "| %s ", cell(&columns[i]))
		}
		fmt.Fprintln(out, "|")
	}
	line(func(c *Column[T]) string { return c.Title })
	line(func(*Column[T]) string { return "---" })
	for _, row := range rows {
		line(func(c *Column[T]) string { return Markdown(plainCell(c, row)) })
	}
	return out.Flush()
}

var markup = regexp.MustCompile("[\\\\`*\\[\\]<>|&#~$]|\\b_|_\\b")

// Markdown returns text that makes no link, image, formula or HTML, and does not leave its line or cell.
func Markdown(text string) string { return markup.ReplaceAllString(cluster.Printable(text), `\$0`) }

// WriteRecord writes one row with a line for each column, for people.
func WriteRecord[T any](w io.Writer, columns []Column[T], row T) error {
	out := bufio.NewWriter(w)
	for _, c := range Without(columns, "") {
		fmt.Fprintf(out, "%-12s%s\n", c.Title, plainCell(&c, row))
	}
	return out.Flush()
}

func plainCell[T any](c *Column[T], row T) string {
	v, text := c.Cell(row)
	if v.Stale {
		return text + "?"
	}
	return text
}

func keyed[T any](columns []Column[T]) []Column[T] {
	return slices.DeleteFunc(slices.Clone(columns), func(c Column[T]) bool { return c.Key == "" })
}

// WriteCSV writes rows under their JSON keys. A missing value is an empty cell.
func WriteCSV[T any](w io.Writer, columns []Column[T], rows []T) error {
	columns = slices.DeleteFunc(keyed(columns), func(c Column[T]) bool { return c.nested != nil })
	records := make([][]string, len(rows)+1)
	for i := range columns {
		records[0] = append(records[0], columns[i].Key)
		for n, row := range rows {
			v := columns[i].Get(row)
			cell := v.String()
			if v.Kind != Number {
				cell = inert(cell)
			}
			records[n+1] = append(records[n+1], cell)
		}
	}
	return csv.NewWriter(w).WriteAll(records)
}

// inert keeps text from acting on a terminal, or being a formula to a spreadsheet.
func inert(cell string) string {
	lines := strings.Split(cell, "\n")
	for i, line := range lines {
		lines[i] = cluster.Printable(line)
	}
	cell = strings.Join(lines, "\n")
	if trimmed := strings.TrimLeft(cell, " \n"); strings.IndexAny(trimmed, "=+-@") == 0 {
		return "'" + cell
	}
	return cell
}

// WriteJSON writes rows as the items of the envelope that every report shares.
func WriteJSON[T any](w io.Writer, s *cluster.Snapshot, columns []Column[T], rows []T) error {
	compact, err := json.Marshal(struct {
		Schema  int          `json:"schema"`
		Time    string       `json:"time"`
		Cluster string       `json:"cluster"`
		Mode    cluster.Mode `json:"mode"`
		Sources []object     `json:"sources"`
		Items   []object     `json:"items"`
	}{Schema, s.Time.UTC().Format(time.RFC3339), s.Site.Name, s.Mode, objects(Sources(func() time.Time { return s.Time }), s.Sources), objects(columns, rows)})
	if err != nil {
		return fmt.Errorf("encode JSON: %w", err)
	}
	var indented bytes.Buffer
	if err := json.Indent(&indented, compact, "", "  "); err != nil {
		return fmt.Errorf("encode JSON: %w", err)
	}
	out := bufio.NewWriter(w)
	for _, r := range indented.String() + "\n" {
		if r > '~' && cluster.ActsOnTerminal(r) { // encoding/json escapes only the controls below a space
			fmt.Fprintf(out, `\u%04x`, r)
		} else {
			_, _ = out.WriteRune(r) // Flush reports it
		}
	}
	return out.Flush()
}

// Nested returns a column, for JSON only, that holds a table of its own.
func Nested[T, U any](key string, columns []Column[U], rows func(T) []U) Column[T] {
	return Column[T]{Key: key, Get: func(T) Value { return Value{} }, nested: func(row T) []object { return objects(columns, rows(row)) }}
}

// An object is a JSON object that keeps its keys in order.
type object []member

type member struct {
	key   string
	value any
}

func (o object) MarshalJSON() ([]byte, error) {
	members := make([][]byte, len(o))
	for i, m := range o {
		value, err := json.Marshal(m.value)
		if err != nil {
			return nil, err
		}
		members[i] = fmt.Appendf(nil, "%q:%s", m.key, value)
	}
	return fmt.Appendf(nil, "{%s}", bytes.Join(members, []byte(","))), nil
}

func objects[T any](columns []Column[T], rows []T) []object {
	columns = keyed(columns)
	all := make([]object, len(rows))
	for n, row := range rows {
		for i := range columns {
			if c := &columns[i]; c.nested != nil {
				all[n] = append(all[n], member{c.Key, c.nested(row)})
			} else {
				all[n] = append(all[n], member{c.Key, c.Get(row).forJSON()})
			}
		}
	}
	return all
}

func (v Value) forJSON() any {
	switch v.Kind {
	case Missing:
		return nil
	case Number:
		return json.Number(v.String())
	case Flag:
		return v.Number != 0
	case List:
		return append([]string{}, v.List...)
	case Pairs:
		pairs := object{}
		for pair := range slices.Chunk(v.List, 2) {
			pairs = append(pairs, member{pair[0], pair[1]})
		}
		return pairs
	default:
		return v.String()
	}
}
