package main

import (
	"os"
	"strings"

	"gpuctl/cluster"
	"gpuctl/internal/connect"
	"gpuctl/internal/present"
	"gpuctl/internal/present/table"
)

// A view prints the rows of a listing as --filter, --sort and -o ask.
type view[T any] struct {
	columns    []table.Column[T]
	format     format
	keep       func(T) bool
	sortBy     *table.Column[T] // nil for the listing's own order
	descending bool
	nameColumn string // the column that -o name prints
}

// newView checks the flags against the columns. nameColumn is the heading or the key of the column that -o name prints.
func newView[T any](columns []table.Column[T], nameColumn string, flags *reportFlags) (v *view[T], err error) {
	v = &view[T]{columns: columns, nameColumn: nameColumn, format: *flags.format}
	v.keep, err = parseFilter(columns, *flags.filter)
	if err != nil {
		return nil, err
	}
	if flags.sort != "" {
		var name string
		name, v.descending = strings.CutPrefix(flags.sort, "-")
		v.sortBy, err = table.Named(columns, name)
		if err != nil {
			return nil, connect.Usagef("--sort: %w", err)
		}
	}
	return v, nil
}

// arrange returns the rows that match the filter, in the order to print them.
func (v *view[T]) arrange(rows []T) []T {
	rows = filterRows(rows, v.keep)
	if v.sortBy == nil {
		return rows
	}
	return table.Sorted(rows, v.sortBy, v.descending)
}

// write arranges the rows and prints them.
func (v *view[T]) write(s *cluster.Snapshot, rows []T, parts ...present.Part) error {
	shown := v.arrange(rows)
	if v.format == formatName {
		return writeNames(s, v.columns, v.nameColumn, shown)
	}
	if v.format == formatTable && len(shown) == 0 && len(rows) > 0 {
		notef("no row matches the filter")
	}
	return write(v.format, s, v.columns, shown, parts...)
}

func writeNames[T any](s *cluster.Snapshot, columns []table.Column[T], nameColumn string, rows []T) error {
	noteIfSimulated(s)
	return table.WriteNames(os.Stdout, columns, nameColumn, rows)
}

// stream returns a function that prints rows as they arrive. It does not arrange them.
func (v *view[T]) stream() table.Stream[T] {
	switch v.format {
	case formatJSON:
		return table.JSONStream(os.Stdout, v.columns)
	case formatCSV:
		return table.CSVStream(os.Stdout, v.columns)
	case formatName:
		return func(rows []T) error { return table.WriteNames(os.Stdout, v.columns, v.nameColumn, rows) }
	default:
		return table.TextStream(os.Stdout, v.columns)
	}
}
