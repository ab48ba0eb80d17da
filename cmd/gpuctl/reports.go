package main

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"gpuctl/cluster"
	"gpuctl/internal/connect"
	"gpuctl/internal/present"
	"gpuctl/internal/present/report"
	"gpuctl/scoring"
)

func (a *app) reportCommands() []*cobra.Command {
	r := new(readResult)
	status := listing[*scoring.Assessment]{
		name: "status", short: "Show the cluster's health, MFU, goodput and queue wait",
		reads: connect.ForStatus, needs: connect.SchedulerOrTelemetry, takesSince: true, takesWatch: true, vertical: true,
		columns: present.Status(), rows: func(a *scoring.Assessment) []*scoring.Assessment { return []*scoring.Assessment{a} },
	}
	absences := listing[*scoring.Absence]{
		reads: connect.Accounting, needs: connect.Scheduler,
		columns: present.Absences(), nameColumn: "name", rows: (*scoring.Assessment).OutOfService,
	}
	return []*cobra.Command{
		status.commandWithVariant(a, r, "check",
			"act as a monitoring plugin: print one line, and exit with 0 ok, 1 warning, 2 critical or 3 unknown", runCheck),
		nodeListing().commandWithVariant(a, r, "out-of-service",
			"list only the nodes that are out of service, with who took them out, why, and the GPU-hours lost", absences.run),
		a.scoreCommand(),
		listing[*scoring.GPU]{
			name: "gpus", short: "List the GPUs, with their readings and jobs",
			reads: connect.Telemetry, needs: connect.Telemetry, takesWatch: true,
			columns: present.GPUs(r.now), nameColumn: "node", rows: present.GPURows, whyNone: present.WhyNoGPUs,
		}.command(a, r),
		listing[*scoring.Port]{
			name: "ports", short: "List the InfiniBand and RoCE ports",
			reads: connect.Telemetry, needs: connect.Telemetry, takesWatch: true,
			columns: present.Ports(r.now), nameColumn: "node", rows: present.PortRows,
		}.command(a, r),
		a.jobsCommand(r),
		a.jobCommand(),
		listing[*scoring.Finding]{
			name: "findings", short: "List the problems found, worst first",
			reads: connect.ForFindings.With(cluster.DetailRole), needs: connect.Telemetry, takesWatch: true,
			columns: present.Findings(r.now), nameColumn: "id", rows: func(a *scoring.Assessment) []*scoring.Finding { return a.Findings },
			note: func(a *scoring.Assessment) string { return present.FindingsCaveat(a, r.watched) }, whyNone: present.WhyNoFindings,
		}.command(a, r),
		listing[scoring.Event]{
			name: "events", short: "List the faults, drains and failed jobs, newest first",
			reads: connect.ForFindings, needs: connect.SchedulerOrTelemetry, takesSince: true,
			columns: present.Events(r.now), nameColumn: eventName, rows: (*scoring.Assessment).Events,
		}.commandWithVariant(a, r, "follow",
			"list the events oldest first, and then print each new one; JSON has one object on each line", followEvents),
		listing[*scoring.Lemon]{
			name: "lemons", short: "Rank the nodes by their past faults, worst first",
			reads: connect.ForFindings, needs: connect.SchedulerOrTelemetry,
			columns: present.Lemons(), nameColumn: "node", rows: (*scoring.Assessment).Lemons, note: present.LemonsBasis, period: present.LemonsPeriod,
		}.command(a, r),
		listing[*scoring.Absence]{
			name: "repairs", short: "List the nodes that are out of service, and their repairs",
			reads: connect.Accounting, needs: connect.Scheduler,
			columns: present.Repairs(r.now), nameColumn: "node", rows: (*scoring.Assessment).Repairs,
		}.command(a, r),
		a.queueCommand(r),
		a.goodputCommand(r),
		a.usageCommand(r),
	}
}

func nodeListing() listing[*scoring.Node] {
	return listing[*scoring.Node]{
		name: "nodes", short: "List the nodes, with their state and health",
		example: "  gpuctl nodes --sort -temp\n  gpuctl nodes --filter 'temp>85' -o name | gpuctl drain - --reason 'too hot'",
		reads:   connect.Telemetry, needs: connect.SchedulerOrTelemetry, takesWatch: true,
		columns: present.Nodes(), nameColumn: "name", rows: func(a *scoring.Assessment) []*scoring.Node { return a.Nodes },
		checkSelection: warnOfUnknownNodes,
	}
}

func runCheck(ctx context.Context, a *app, _ *readResult, flags *reportFlags) error {
	if *flags.format != formatTable || *flags.filter != "" {
		return connect.Usagef("--check prints its own format, so it cannot be used with -o or --filter")
	}
	q := flags.query(connect.ForFindings, nil)
	q.AccountingTimeout = 40 * time.Second // A large site's accounting may be slow, and the check exits with 3 if it times out.
	assessment, err := a.connector.Read(ctx, q)
	if err != nil {
		return err
	}
	for _, source := range assessment.Snapshot.Sources {
		if source.Role == cluster.StoreRole && source.Error != "" { // The result does not depend on it, so its one line leaves it out.
			notef("warning: %s: %s", source.Name, source.Error)
		}
	}
	output, code := report.Check(assessment)
	fmt.Println(output)
	if code != report.CheckOK {
		return exitError(code)
	}
	return nil
}
