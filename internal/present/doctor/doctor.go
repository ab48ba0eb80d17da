// Package doctor reports what gpuctl can and cannot do on a cluster, what each gap costs, and how to fix it.
package doctor

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
	"gpuctl/internal/present/table"
	"gpuctl/scoring"
	"gpuctl/sources"
)

// A State is the result of a check.
type State string

// The states.
const (
	OK      State = "ok"
	Missing State = "missing" // gpuctl works without it.
	Failed  State = "failed"  // It is set up but does not work.
)

// A Check is the result for one source, signal or permission.
type Check struct {
	Name   string
	State  State
	Detail string
	// Cost and Fix are empty if the state is OK. For a source, Detail includes the fix.
	Cost, Fix string
}

// A Target is the cluster to check, after it has been read once.
type Target struct {
	*scoring.Assessment
	Drainer     sources.Drainer // nil without a scheduler
	Journal     interface{ Writable() error }
	JournalPath string // empty if the journal is kept in memory
	ReadOnly    bool

	Inspector    Inspector // nil if gpuctl does not log in to the nodes
	HasSiteTests bool
}

// An Inspector says what a login can do on a node.
type Inspector interface {
	Inspect(ctx context.Context, node string) (cluster.Inspection, error)
}

// Examine runs every check. It changes nothing in the cluster.
func Examine(ctx context.Context, t Target) []Check {
	var checks []Check
	for _, s := range t.Snapshot.Sources {
		checks = append(checks, sourceCheck(s))
	}
	checks = append(checks, schedulerChecks(t.Assessment)...)
	checks = append(checks, signalChecks(t.Assessment)...)
	return append(checks, t.permissionChecks(ctx)...)
}

func sourceCheck(s cluster.SourceStatus) Check {
	c := Check{Name: s.Name, State: Failed, Detail: s.Error, Cost: map[cluster.Role]string{
		cluster.SchedulerRole:  "gpuctl cannot show nodes, jobs or the queue, and cannot drain",
		cluster.AccountingRole: "gpuctl cannot show goodput, past queue waits or past outages",
		cluster.HistoryRole:    "energy use is unknown, and idle time is counted only while gpuctl runs",
		cluster.TelemetryRole:  "gpuctl gets no readings from it, and may miss faults",
	}[s.Role]}
	switch s.State {
	case cluster.SourceOK:
		return Check{Name: s.Name, State: OK, Detail: fmt.Sprintf("read %s in %v", s.Reads, s.Took.Round(time.Millisecond))}
	case cluster.SourceIdle:
		return Check{Name: s.Name, State: OK, Detail: "not needed so far"}
	case cluster.SourceAbsent:
		c.State = Missing
	case cluster.SourcePartial:
		c.Cost = "only the part named above is missing; the rest is read"
		// Old clusters often have one bad record, such as that of a runaway job, so this is not a failure.
		if s.Role == cluster.AccountingRole {
			c.State = Missing
		}
	}
	return c
}

// missingUnless returns an OK check if ok is true, and a Missing one otherwise.
func missingUnless(ok bool, name, okDetail, missingDetail, cost, fix string) Check {
	if ok {
		return Check{Name: name, State: OK, Detail: okDetail}
	}
	return Check{name, Missing, missingDetail, cost, fix}
}

func schedulerChecks(a *scoring.Assessment) []Check {
	site, layout := a.Snapshot.Site, a.Snapshot.Layout
	if site.Scheduler == "" {
		return nil
	}
	hidden, remedy := "PrivateData hides other users' jobs", "ask for AdminLevel=Operator"
	if site.Hidden != "" {
		hidden, remedy = site.Hidden, ""
	}
	checks := []Check{
		missingUnless(!site.OwnJobsOnly && site.Hidden == "", "all jobs", "you can see every job", hidden,
			"goodput, queue wait and the impact of faults count only the jobs that you can see", remedy),
	}
	if site.Runs("slurm") {
		checks = append(checks, missingUnless(layout != nil && len(layout.Switches)+len(layout.Blocks) > 0, "topology",
			"the scheduler knows its switches or blocks", "the scheduler reports no topology",
			"gpuctl cannot name a failing switch, only its rail",
			"set TopologyPlugin=topology/tree, and describe the switches in topology.conf; it is read over SSH, not through slurmrestd"))
	}
	if site.Skew != 0 {
		checks = append(checks, Check{
			"clock", Missing, site.SkewNote(),
			"gpuctl and the scheduler's own commands show different times", "synchronise both clocks with NTP",
		})
	}
	if a.Snapshot.Accounting != nil {
		checks = append(checks, missingUnless(!site.GPUsUnaccounted, "gpu accounting", "accounting records GPUs", "accounting does not record GPUs",
			"goodput is unknown", "add gres/gpu to AccountingStorageTRES"))
		if site.SharesUnaccounted {
			checks = append(checks, Check{
				"gpu shares", Missing, "accounting does not record shards or MPS shares",
				"goodput and usage leave out the jobs that used them", "add gres/shard or gres/mps to AccountingStorageTRES",
			})
		}
	}
	return checks
}

func (t Target) permissionChecks(ctx context.Context) []Check {
	journal := Check{Name: "journal", State: OK, Detail: cmp.Or(t.JournalPath, "kept in memory")}
	if err := t.Journal.Writable(); err != nil {
		journal = Check{
			"journal", Failed, err.Error(),
			"gpuctl cannot make changes or snooze findings, because it must journal them first", "set drain.journal to a writable file",
		}
	}
	checks := []Check{journal}
	if scheduler := t.Snapshot.Source(cluster.SchedulerRole); t.Drainer == nil || !scheduler.Working() {
		return checks
	}
	mayDrain := false
	for _, action := range []cluster.Action{cluster.Drain, cluster.Reboot} {
		c := Check{Name: "right to " + string(action), State: Missing, Cost: "gpuctl cannot " + string(action) + " a node for you"}
		if t.ReadOnly {
			c.Detail = "read-only mode is on"
			c.Fix = "remove --read-only, or read_only from the config"
		} else if err := t.Drainer.May(ctx, action); err != nil {
			c.Detail = err.Error()
		} else {
			c = Check{Name: c.Name, State: OK, Detail: "the user `" + t.Snapshot.Site.User + "` has this right"}
			mayDrain = mayDrain || action == cluster.Drain
		}
		checks = append(checks, c)
	}
	return append(checks, t.repairChecks(ctx, mayDrain)...)
}

// Columns returns the columns of a check.
func Columns() []table.Column[Check] {
	text := func(key, meaning string, get func(Check) string) table.Column[Check] {
		return table.Column[Check]{Key: key, Doc: table.Text.Doc(meaning), Get: func(c Check) table.Value { return table.OptionalText(get(c)) }}
	}
	return []table.Column[Check]{
		text("check", "the source, signal or right", func(c Check) string { return c.Name }),
		text("state", "`ok`, `missing` (gpuctl works without it) or `failed` (it is set up, and does not work)",
			func(c Check) string { return string(c.State) }),
		text("detail", "what was found", func(c Check) string { return c.Detail }),
		text("cost", "what is lost without it", func(c Check) string { return c.Cost }),
		text("fix", "how to get it", func(c Check) string { return c.Fix }),
	}
}

// String formats a check for people to read.
func (c Check) String() string {
	text := fmt.Sprintf("%-8s %-16s %s", c.State, c.Name, textfmt.Printable(c.Detail))
	if c.Cost != "" {
		text += fmt.Sprintf("\n%24s: %s", "impact", c.Cost)
	}
	if c.Fix != "" {
		text += fmt.Sprintf("\n%24s: %s", "fix", c.Fix)
	}
	return text
}
