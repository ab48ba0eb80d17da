package main

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"gpuctl/internal/cluster"
	"gpuctl/internal/table"
	"gpuctl/scoring"
)

// A report is a command that reads the cluster once and prints rows.
type report[T any] struct {
	name, short string
	reads       []cluster.Role // beside the scheduler
	needs       []cluster.Role // it fails unless a source with one of these roles was read
	periodic    bool           // it takes --since
	columns     []table.Column[T]
	rows        func(*scoring.Assessment) []T

	// These may be left out.
	note func(*scoring.Assessment) string // for the reader, beside the data
	void func(*scoring.Assessment) string // why the figure cannot be computed, if it cannot
	// record prints one row as lines, not columns.
	record bool
}

type reportFlags struct {
	format *format
	filter *string
	since  period
}

// A reading is the assessment that a report prints. Its columns are declared before there is one.
type reading struct{ *scoring.Assessment }

func (r *reading) now() time.Time { return r.Snapshot.Time }
func (r *reading) site() string   { return r.Snapshot.Site.Name }

func (a *app) reportCommands() []*cobra.Command {
	var (
		r          = new(reading)
		scheduling = []cluster.Role{cluster.Scheduling}
		records    = []cluster.Role{cluster.Records}
		telemetry  = []cluster.Role{cluster.Telemetry}
		either     = slices.Concat(scheduling, telemetry)
		everything = slices.Concat(records, telemetry)
	)
	score := func(a *scoring.Assessment) string { return table.Overall(a) + ". " + scoring.Disclaimer }
	categories := report[*scoring.Category]{
		name: "score", short: "Score the cluster against the public ClusterMAX criteria (unofficial)", reads: everything, needs: either,
		columns: table.Categories(), rows: func(a *scoring.Assessment) []*scoring.Category { return a.Scorecard.Categories }, note: score,
	}
	criteria := report[*scoring.Criterion]{
		reads: everything, needs: either,
		columns: table.Criteria(), rows: func(a *scoring.Assessment) []*scoring.Criterion { return a.Scorecard.Rows }, note: score,
	}
	scoreCommand, scoreFlags := categories.command(a, r)
	byCriterion := scoreCommand.Flags().Bool("criteria", false, "list each criterion with its evidence, not the categories")
	scoreCommand.RunE = func(cmd *cobra.Command, _ []string) error {
		if *byCriterion {
			return criteria.run(cmd.Context(), a, r, scoreFlags)
		}
		return categories.run(cmd.Context(), a, r, scoreFlags)
	}

	commands := []*cobra.Command{scoreCommand}
	for _, report := range []interface {
		command(*app, *reading) (*cobra.Command, *reportFlags)
	}{
		report[*scoring.Assessment]{
			name: "status", short: "Print the headline figures", reads: everything, needs: either, periodic: true, record: true,
			columns: table.Status(), rows: func(a *scoring.Assessment) []*scoring.Assessment { return []*scoring.Assessment{a} },
		},
		report[*scoring.Node]{
			name: "nodes", short: "List the nodes, with their state and health", reads: telemetry, needs: either,
			columns: table.Nodes(), rows: func(a *scoring.Assessment) []*scoring.Node { return a.Nodes },
		},
		report[*scoring.GPU]{
			name: "gpus", short: "List the GPUs, with their readings and jobs", reads: telemetry, needs: telemetry,
			columns: table.GPUs(r.now), rows: table.GPURows, void: table.WhyNoGPUs,
		},
		report[*scoring.Port]{
			name: "ports", short: "List the InfiniBand and RoCE ports", reads: telemetry, needs: telemetry,
			columns: table.Ports(r.now), rows: table.PortRows,
		},
		report[*scoring.Job]{
			name: "jobs", short: "List the running and pending jobs, with their MFU", reads: telemetry, needs: scheduling,
			columns: table.Jobs(r.now), rows: table.JobRows, void: table.WhyNoQueue,
		},
		report[*scoring.Finding]{
			name: "findings", short: "List what is wrong, costliest first", reads: telemetry, needs: telemetry,
			columns: table.Findings(), rows: func(a *scoring.Assessment) []*scoring.Finding { return a.Findings },
			note: table.FindingsCaveat, void: table.WhyNoFindings,
		},
		report[*scoring.Queue]{
			name: "queue", short: "Print the queue wait by partition, QOS and job size", reads: records, needs: scheduling, periodic: true,
			columns: table.Queues(r.site), rows: table.QueueRows, note: table.WaitCaveat, void: table.WhyNoQueue,
		},
		report[*scoring.Tally]{
			name: "goodput", short: "Print the goodput by account, user and job", reads: records, needs: records, periodic: true,
			columns: table.Tallies(r.site), rows: table.TallyRows, note: table.GoodputBasis, void: table.WhyNoGoodput,
		},
	} {
		cmd, _ := report.command(a, r)
		commands = append(commands, cmd)
	}
	return commands
}

func (p report[T]) command(a *app, r *reading) (*cobra.Command, *reportFlags) {
	cmd := &cobra.Command{Use: p.name, Short: p.short, Args: cobra.NoArgs}
	flags := &reportFlags{format: addFormat(cmd), filter: addFilter(cmd), since: period(forCockpit.window)}
	if p.periodic {
		cmd.Flags().Var(&flags.since, "since", "how far back to look, such as 90m or 7d")
	}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return p.run(cmd.Context(), a, r, flags) }
	return cmd, flags
}

func (p report[T]) run(ctx context.Context, a *app, r *reading, flags *reportFlags) error {
	keep, err := table.Filter(p.columns, *flags.filter)
	if err != nil {
		return usagef("--filter: %w", err)
	}
	c, err := a.connect(ctx, forReport(time.Duration(flags.since)))
	if err != nil {
		return err
	}
	defer c.close()
	r.Assessment = c.engine.Once(ctx, p.reads...)
	if err := cmp.Or(ctx.Err(), checkSources(r.Snapshot, p.needs)); err != nil {
		return err
	}
	if p.void != nil && p.void(r.Assessment) != "" {
		return errors.New(p.name + ": " + p.void(r.Assessment))
	}

	rows := slices.DeleteFunc(slices.Clone(p.rows(r.Assessment)), func(row T) bool { return !keep(row) })
	if p.record && *flags.format == "table" && len(rows) == 1 {
		err = table.WriteRecord(os.Stdout, p.columns, rows[0])
	} else {
		err = write(*flags.format, r.Snapshot, p.columns, rows)
	}
	if p.note != nil && p.note(r.Assessment) != "" {
		tell("%s", p.note(r.Assessment))
	}
	return err
}

// checkSources gives each source's trouble once: as the error if no source that
// is needed could be read, and otherwise as a warning.
func checkSources(s *cluster.Snapshot, needs []cluster.Role) error {
	needed := func(source cluster.SourceStatus) bool { return slices.Contains(needs, source.Role) }
	met := slices.ContainsFunc(s.Sources, func(source cluster.SourceStatus) bool { return needed(source) && source.Working() })
	var errs []error
	var said []string
	scheduler := s.Source(cluster.Scheduling)
	for _, source := range s.Sources {
		followsOn := scheduler != nil && scheduler.State == cluster.SourceFailed && (source.Role == cluster.Records || source.State == cluster.SourceAbsent)
		if source.Error == "" || followsOn || slices.Contains(said, source.Error) {
			continue
		}
		if said = append(said, source.Error); met {
			tell("warning: %s: %s", source.Name, source.Error)
		} else {
			errs = append(errs, errors.New(source.Name+": "+source.Error))
		}
	}
	if !met && !slices.ContainsFunc(s.Sources, needed) {
		errs = append(errs, errors.New(map[cluster.Role]string{
			cluster.Scheduling: "there is no scheduler on this machine; name a login node with --ssh",
			cluster.Records:    "there is no scheduler to read accounting from; name a login node with --ssh",
			cluster.Telemetry:  "no source reads GPUs; use --prometheus, or change nodes.via from none",
		}[needs[0]]))
	}
	return errors.Join(errs...)
}
