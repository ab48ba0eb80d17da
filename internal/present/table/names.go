package table

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"gpuctl/cluster/textfmt"
)

var toUnderscores = strings.NewReplacer(" ", "_", "-", "_")

// typedName returns a heading as a user types it in a filter. Its words are joined by underscores, as those of a JSON key are.
func typedName(heading string) string { return toUnderscores.Replace(strings.ToLower(heading)) }

func (c *Column[T]) name() string { return cmp.Or(typedName(c.Title), c.Key) }

// FilterNames returns the column names that a comparison can use.
func FilterNames[T any](columns []Column[T]) (names []string) {
	for i := range columns {
		if name := columns[i].name(); columns[i].nested == nil && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// allNamed returns the columns that have a name as their heading or their JSON key. There is at least one.
func allNamed[T any](columns []Column[T], name string) ([]Column[T], error) {
	name = typedName(name)
	named := slices.DeleteFunc(slices.Clone(columns), func(c Column[T]) bool { return name == "" || c.Key != name && c.name() != name })
	if len(named) == 0 {
		return nil, fmt.Errorf("there is no column %q; choose from %s", name, strings.Join(FilterNames(columns), ", "))
	}
	return named, nil
}

// Named returns the column that has a name as its heading or its JSON key. Case does not matter.
// If several columns have the name, it prefers a numeric one, as a comparison does.
func Named[T any](columns []Column[T], name string) (*Column[T], error) {
	named, err := allNamed(columns, name)
	if err != nil {
		return nil, err
	}
	return cmp.Or(numeric(named, typedName(name)), &named[0]), nil
}

// numeric returns the numeric column among those with one name, or nil. A JSON key takes precedence over another column's heading.
func numeric[T any](named []Column[T], name string) (found *Column[T]) {
	for i := range named {
		if c := &named[i]; (c.Format != nil || c.Doc.Kind == Number) && (found == nil || c.Key == name) {
			found = c
		}
	}
	return found
}

// WriteNames writes the values of the named column, one on each line, for another program to read. It leaves out missing values and repeats.
func WriteNames[T any](w io.Writer, columns []Column[T], column string, rows []T) error {
	c, err := Named(columns, column)
	if err != nil {
		return err
	}
	out, written := bufio.NewWriterSize(w, bufferSize), map[string]bool{"": true}
	for _, row := range rows {
		if name := c.Get(row).String(); !written[name] {
			written[name] = true
			fmt.Fprintln(out, textfmt.Printable(name))
		}
	}
	return out.Flush()
}
