package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"gpuctl/internal/accept"
	"gpuctl/internal/cluster"
	"gpuctl/internal/doctor"
	"gpuctl/internal/report"
	"gpuctl/scoring"
)

func (a *app) nodeCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "node NAME", Short: "Write a report on one node, fit for a vendor's ticket", Args: cobra.ExactArgs(1)}
	flags := &reportFlags{format: addFormat(cmd), since: period(cluster.XidWindow)}
	flags.addSince(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		flags.focus = func(known *scoring.Assessment) []string { return withPeers(known, args[0]) }
		known, err := a.read(cmd.Context(), flags, everything...)
		if err != nil {
			return err
		}
		switch n, err := known.Node(args[0]), checkSources(known.Snapshot, either); {
		case err != nil:
			return err
		case n == nil:
			return fmt.Errorf("%s has no node %s; `gpuctl nodes` lists them", known.Snapshot.Site.Name, args[0])
		case *flags.format == "table":
			return report.Node(os.Stdout, known, n)
		default:
			return write(*flags.format, known.Snapshot, report.NodeColumns(known), []*scoring.Node{n})
		}
	}
	return cmd
}

// withPeers adds a few nodes of the same build, beside which a node's ports are judged.
func withPeers(known *scoring.Assessment, name string) []string {
	const peers = 11
	names, n := []string{name}, known.Node(name)
	for _, other := range known.Nodes {
		if n != nil && other != n && other.GPUType == n.GPUType && other.GPUsTotal == n.GPUsTotal && other.InService() && len(names) <= peers {
			names = append(names, other.Name)
		}
	}
	return names
}

func (a *app) handoverCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "handover", Short: "Write a shift's summary in Markdown", Args: cobra.NoArgs}
	flags := &reportFlags{since: period(12 * time.Hour)}
	flags.addSince(cmd)
	flags.addWatch(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		known, err := a.read(cmd.Context(), flags, withPast...)
		if err != nil {
			return err
		}
		if err := checkSources(known.Snapshot, either); err != nil {
			return err
		}
		return report.Handover(os.Stdout, known)
	}
	return cmd
}

func (a *app) doctorCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "doctor", Short: "Try each source and right, and say what is missing, what that costs and how to fix it", Args: cobra.NoArgs,
		Long: "Try each source and right. It changes nothing, and exits with 1 only if something that is set up does not work.",
	}
	format := addFormat(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		snapshot, checks := a.examine(cmd.Context())
		if *format != "table" {
			err = write(*format, snapshot, doctor.Columns(), checks)
		} else {
			for _, c := range checks {
				fmt.Println(c)
			}
		}
		if slices.ContainsFunc(checks, func(c doctor.Check) bool { return c.State == doctor.Failed }) {
			return cmp.Or(err, error(exitError(exitFailure)))
		}
		return err
	}
	return cmd
}

func (a *app) examine(ctx context.Context) (*cluster.Snapshot, []doctor.Check) {
	c, err := a.connect(ctx, forReport(time.Hour))
	if err != nil {
		return &cluster.Snapshot{Time: time.Now(), Mode: cluster.Live}, []doctor.Check{{Name: "start", State: doctor.Failed, Detail: err.Error(), Cost: "nothing can be read"}}
	}
	defer c.close()
	known := c.engine.Once(ctx, slices.Concat(withPast, []cluster.Role{cluster.Storing, cluster.Managing})...)
	return known.Snapshot, doctor.Examine(ctx, doctor.Patient{Assessment: known, Drainer: c.sources.Drainer, Journal: c.journal, ReadOnly: c.config.ReadOnly})
}

func (a *app) acceptCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "accept --expect FILE", Short: "Check delivered nodes against what was ordered", Args: cobra.NoArgs,
		Long: "Check delivered nodes against what was ordered. It exits with 3 unless every check of every node passes.",
		Example: `  gpuctl --ssh bastion --hosts 'gpu[01-32]' accept --expect order.yaml

  # order.yaml
  gpus: {model: H100, count: 8, nvlinks: 18}
  fabric: {rails: 8, rate_gbps: 400}
  versions: {driver: 580}`,
	}
	flags := &reportFlags{format: addFormat(cmd), since: period(forCockpit.window)}
	flags.addWatch(cmd)
	path := cmd.Flags().String("expect", "", "the YAML `FILE` that says what each node should be")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *path == "" {
			return usagef("name the file of what was ordered with --expect")
		}
		return a.runAccept(cmd.Context(), *path, flags)
	}
	return cmd
}

func (a *app) runAccept(ctx context.Context, path string, flags *reportFlags) error {
	order, names, err := accept.Load(path)
	if err != nil {
		return err
	}
	flags.focus = func(*scoring.Assessment) []string { return names }
	known, err := a.read(ctx, flags, telemetry...)
	if err != nil {
		return err
	}
	if err := checkSources(known.Snapshot, either); err != nil {
		return err
	}
	results := order.Check(known, names)
	if results == nil {
		return fmt.Errorf("%s has no node with GPUs; name the nodes with --hosts", known.Snapshot.Site.Name)
	}
	if err := write(*flags.format, known.Snapshot, accept.Columns(), results); err != nil {
		return err
	}
	verdict, met := accept.Verdict(results)
	if tell("%s", verdict); !met {
		return exitError(exitUnmet)
	}
	return nil
}
