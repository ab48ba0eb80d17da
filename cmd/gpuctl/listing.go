package main

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/spf13/cobra"

	"gpuctl/internal/connect"
	"gpuctl/internal/present"
	"gpuctl/internal/present/table"
	"gpuctl/scoring"
)

// A listing declares a command that reads the cluster once and prints rows.
type listing[T any] struct {
	name, short  string
	example      string
	reads, needs connect.Roles // See [connect.Query].
	takesSince   bool
	takesWatch   bool
	endedJobs    bool // See [connect.Query].
	columns      []table.Column[T]
	nameColumn   string // the column that -o name prints
	rows         func(*scoring.Assessment) []T

	// The remaining fields are optional.
	note     func(*scoring.Assessment) string         // a note for the reader, printed on standard error
	whyNone  func(*scoring.Assessment) string         // why the rows cannot be computed, or "" if they can
	period   func(*scoring.Assessment) present.Period // the period that the figures cover
	vertical bool                                     // Print a single row with one line for each column.

	// checkSelection warns if -o name would pass on rows that the filter chose on incomplete data.
	checkSelection func(a *scoring.Assessment, filter string, selected []T)
}

// reportFlags holds the flags that most reports share.
type reportFlags struct {
	format       *format
	filter       *string
	sort         string
	since, watch period
}

// addListingFlags adds -o, --filter and --sort.
func addListingFlags(cmd *cobra.Command, moreFormats ...format) *reportFlags {
	flags := &reportFlags{format: addFormat(cmd, append(moreFormats, formatName)...), filter: addFilter(cmd), since: period(connect.DefaultWindow())}
	cmd.Flags().StringVar(&flags.sort, "sort", "", "sort by a `COLUMN`: a heading or a JSON key, with - before it for descending order")
	return flags
}

func (f *reportFlags) addSince(cmd *cobra.Command) {
	cmd.Flags().Var(&f.since, "since", "how far back to look, such as 90m or 7d")
}

func (f *reportFlags) addWatch(cmd *cobra.Command) {
	cmd.Flags().Var(&f.watch, "watch", "read for this long, such as 6m, and then print once; rates and some faults take time to show")
}

func (f *reportFlags) query(reads, needs connect.Roles) connect.Query {
	return connect.Query{Reads: reads, Needs: needs, Window: time.Duration(f.since), Watch: time.Duration(f.watch)}
}

// A readResult receives the assessment that a report prints.
// Columns are declared before the cluster is read, so they refer to the assessment through it.
type readResult struct {
	*scoring.Assessment
	watched bool // --watch was given.
}

func (r *readResult) assessment() *scoring.Assessment { return r.Assessment }
func (r *readResult) now() time.Time                  { return r.Snapshot.Time }

type runFunc func(context.Context, *app, *readResult, *reportFlags) error

func (l listing[T]) command(a *app, r *readResult) *cobra.Command {
	return l.commandWithVariant(a, r, "", "", nil)
}

// commandWithVariant returns the command with one more boolean flag, which runs variant instead of the listing.
func (l listing[T]) commandWithVariant(a *app, r *readResult, flag, usage string, variant runFunc) *cobra.Command {
	cmd := &cobra.Command{Use: l.name, Short: l.short, Example: l.example, Args: cobra.NoArgs}
	var flags *reportFlags
	if l.vertical { // One row needs no order and no name.
		flags = &reportFlags{format: addFormat(cmd), filter: addFilter(cmd), since: period(connect.DefaultWindow())}
	} else {
		flags = addListingFlags(cmd)
	}
	if l.takesSince {
		flags.addSince(cmd)
	}
	if l.takesWatch {
		flags.addWatch(cmd)
	}
	var useVariant bool
	if variant != nil {
		cmd.Flags().BoolVar(&useVariant, flag, false, usage)
	}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if useVariant {
			return variant(cmd.Context(), a, r, flags)
		}
		return l.run(cmd.Context(), a, r, flags)
	}
	return cmd
}

func (l listing[T]) run(ctx context.Context, a *app, r *readResult, flags *reportFlags) error {
	v, err := newView(l.columns, l.nameColumn, flags)
	if err != nil {
		return err
	}
	q := flags.query(l.reads, l.needs)
	q.EndedJobs = l.endedJobs
	r.Assessment, err = a.connector.Read(ctx, q)
	if err != nil {
		return err
	}
	r.watched = flags.watch > 0
	if why := r.text(l.whyNone); why != "" {
		return errors.New(l.name + ": " + why)
	}

	rows := l.rows(r.Assessment)
	if v.format == formatName && *flags.filter != "" && l.checkSelection != nil {
		l.checkSelection(r.Assessment, *flags.filter, v.arrange(rows))
	}
	if l.vertical && v.format == formatTable && v.keep(rows[0]) {
		err = table.WriteRecord(os.Stdout, l.columns, rows[0])
	} else {
		var parts []present.Part
		if l.period != nil {
			parts = append(parts, l.period(r.Assessment).Part())
		}
		err = v.write(r.Snapshot, rows, parts...)
	}
	if note := r.text(l.note); note != "" {
		notef("%s", note)
	}
	return err
}

// text calls one of a listing's optional functions. It returns "" if f is nil.
func (r *readResult) text(f func(*scoring.Assessment) string) string {
	if f == nil {
		return ""
	}
	return f(r.Assessment)
}
