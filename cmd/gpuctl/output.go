package main

import (
	"errors"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"gpuctl/internal/cluster"
	"gpuctl/internal/table"
)

// A format is the value of -o.
type format string

func (f *format) String() string { return string(*f) }
func (f *format) Type() string   { return "FORMAT" }

func (f *format) Set(s string) error {
	if !slices.Contains([]string{"table", "json", "csv"}, s) {
		return errors.New("choose from table, json, csv")
	}
	*f = format(s)
	return nil
}

func addFormat(cmd *cobra.Command) *format {
	f := format("table")
	cmd.Flags().VarP(&f, "output", "o", "print as a table, json or csv")
	return &f
}

const longestPeriod = 366 * 24 * time.Hour

// A period is the value of --since.
type period time.Duration

func (p *period) Type() string { return "TIME" }

func (p *period) String() string {
	if *p == 0 {
		return ""
	}
	return cluster.Brief(time.Duration(*p))
}

func (p *period) Set(s string) error {
	d, err := cluster.ParseDuration(s)
	if err == nil && (d < time.Second || d > longestPeriod) {
		err = errors.New("it must be from 1s to 366d")
	}
	*p = period(d)
	return err
}

func addFilter(cmd *cobra.Command) *string {
	return cmd.Flags().String("filter", "", "keep the rows that match `EXPR`: words, hostlists, and comparisons such as temp>80 or user=ana")
}

func write[T any](f format, s *cluster.Snapshot, columns []table.Column[T], rows []T) error {
	if s.Mode == cluster.Demo {
		tell("this is a simulation")
	}
	switch f {
	case "json":
		return table.WriteJSON(os.Stdout, s, columns, rows)
	case "csv":
		return table.WriteCSV(os.Stdout, columns, rows)
	default:
		return table.WriteText(os.Stdout, columns, rows)
	}
}
