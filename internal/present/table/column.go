// Package table is a generic table. A row type's columns are declared once.
// That declaration serves a view of the cockpit with its filter and sort, and the text, JSON and CSV that the commands print.
package table

import (
	"fmt"
	"slices"
	"time"

	"gpuctl/cluster/textfmt"
)

// A Column is one field of a row of type T.
type Column[T any] struct {
	Key   string // its name in JSON and CSV; empty for one that only people read
	Doc   Doc    // the documentation of Key
	Title string // its heading; empty for one that only programs read

	Get    func(T) Value
	Format func(float64) string // set for a numeric column, which is aligned right
	Unit   float64              // the value of one unit that Format shows, such as 1<<30 for GiB; 0 means 1
	Show   func(T) string       // if set, people see this text in place of the value

	// HideOrder says when a narrow screen hides the column. Higher numbers are hidden first, and 0 is never hidden.
	HideOrder int
	// Sparse marks a column that few rows have. The cockpit hides it until it shows a row that has a value.
	Sparse bool
	// Flexible marks a column of long text, which is cut to the width that the other columns leave.
	Flexible bool
	// MinWidth is the width that a flexible column keeps until all optional columns are hidden. It matters only above the default.
	MinWidth int

	nested func(T) Array
	parts  []Spec // the fields of a nested table
}

// Cell returns the row's value, and its text in a form that is safe for a terminal.
func (c *Column[T]) Cell(row T) (Value, string) {
	v := c.Get(row)
	var text string
	switch {
	case c.Show != nil:
		text = c.Show(row)
	case v.Kind == Number && c.Format != nil:
		text = c.Format(v.Number)
	case v.Kind == Time:
		text = time.Unix(int64(v.Number), 0).Format(time.DateTime)
	default:
		text = v.String()
	}
	if text == "" && v.Kind == Missing {
		return v, Dash
	}
	return v, textfmt.Printable(text)
}

// Dash stands for a value that is not known.
const Dash = "–"

// Titled returns the columns that people see, which are those with a title.
func Titled[T any](columns []Column[T]) []Column[T] {
	return slices.DeleteFunc(slices.Clone(columns), func(c Column[T]) bool { return c.Title == "" })
}

// Without returns a copy of columns that lacks those with the given titles.
// It panics if no column has one of the titles, since that is a mistake in the calling code.
func Without[T any](columns []Column[T], titles ...string) []Column[T] {
	for _, title := range titles {
		if !slices.ContainsFunc(columns, func(c Column[T]) bool { return c.Title == title }) {
			panic(fmt.Sprintf("table: no column has the title %q", title))
		}
	}
	return slices.DeleteFunc(slices.Clone(columns), func(c Column[T]) bool { return slices.Contains(titles, c.Title) })
}

// Pick returns the columns that have the given keys, in the order of the keys. It panics on an unknown key.
func Pick[T any](columns []Column[T], keys ...string) []Column[T] {
	picked := make([]Column[T], len(keys))
	for i, key := range keys {
		picked[i] = columns[slices.IndexFunc(columns, func(c Column[T]) bool { return c.Key == key })]
	}
	return picked
}
