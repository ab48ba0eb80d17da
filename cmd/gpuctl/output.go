package main

import (
	"os"
	"slices"

	"github.com/spf13/cobra"

	"gpuctl/cluster"
	"gpuctl/internal/connect"
	"gpuctl/internal/present"
	"gpuctl/internal/present/table"
)

// A format is the value of -o.
type format string

const (
	formatTable    format = "table"
	formatJSON     format = "json"
	formatCSV      format = "csv"
	formatName     format = "name"
	formatMarkdown format = "markdown"
	formatHTML     format = "html"
)

// addFormat adds -o. A listing offers a table, JSON and CSV, and some offer more.
func addFormat(cmd *cobra.Command, more ...format) *format {
	return addFormats(cmd, append([]format{formatTable, formatJSON, formatCSV}, more...)...)
}

// addFormats adds -o with only these choices. The first is the default.
func addFormats(cmd *cobra.Command, choices ...format) *format {
	f := oneOf("FORMAT", new(choices[0]), choices...)
	cmd.Flags().VarP(f, "output", "o", "the output format: "+f.list())
	return f.value
}

func addFilter(cmd *cobra.Command) *string {
	return cmd.Flags().String("filter", "", "keep the rows that match `EXPR`: words, hostlists, or comparisons such as 'temp>80' and user=ana")
}

func parseFilter[T any](columns []table.Column[T], expr string) (keep func(T) bool, err error) {
	keep, err = table.Filter(columns, expr)
	if err != nil {
		return nil, connect.Usagef("--filter: %w", err)
	}
	return keep, nil
}

// filterRows returns a copy of the rows that pass a filter. The result is never nil.
func filterRows[T any](rows []T, keep func(T) bool) []T {
	return slices.DeleteFunc(append([]T{}, rows...), func(row T) bool { return !keep(row) })
}

// write prints rows to standard output. Only JSON includes the snapshot's sources and the parts.
func write[T any](f format, s *cluster.Snapshot, columns []table.Column[T], rows []T, parts ...present.Part) error {
	noteIfSimulated(s)
	switch f {
	case formatJSON:
		return present.WriteJSON(os.Stdout, s, columns, rows, parts...)
	case formatCSV:
		return table.WriteCSV(os.Stdout, columns, rows)
	default:
		return table.WriteText(os.Stdout, columns, rows)
	}
}

func noteIfSimulated(s *cluster.Snapshot) {
	if s.Mode == cluster.Demo {
		notef("this is a simulation")
	}
}
