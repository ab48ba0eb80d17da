package sources

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"time"

	"gpuctl/internal/cluster"
	"gpuctl/sources/internal/slurm"
)

func (o *opener) addSlurm(ctx context.Context) error {
	if o.SlurmREST.URL != "" {
		return o.addSlurmREST(ctx)
	}
	client := slurm.NewClient(o.runner, slurm.Options{BinDir: o.SlurmBinDir, Conf: o.SlurmConf, Sudo: o.Sudo, Cluster: o.SlurmCluster})
	if o.SlurmCluster != "" {
		ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
		defer cancel()
		// A mistaken name ends here. Any other trouble may pass, and is the sources' to tell.
		if err := client.Find(ctx); errors.Is(err, slurm.ErrNoSuchCluster) {
			return err
		} else if errors.Is(err, cluster.ErrAbsent) {
			return fmt.Errorf("look for the Slurm cluster %q: %w", o.SlurmCluster, err)
		}
		o.set.Name = o.SlurmCluster
	} else if o.conn == nil {
		ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
		defer cancel()
		if err := client.Find(ctx); errors.Is(err, cluster.ErrAbsent) || errors.Is(err, exec.ErrNotFound) {
			return nil
		}
	}
	o.set.Drainer, o.slurm = client, client
	o.add(Feed{
		Source: slurm.NewController(client, ttl(o.SchedulerInterval)), Name: "slurm", Role: cluster.Scheduling,
		Reads: "nodes, jobs, partitions, topology", Interval: o.SchedulerInterval, Timeout: time.Minute,
	})
	o.add(Feed{
		Source: slurm.NewAccounting(client, ttl(o.AccountingInterval)), Name: "accounting", Role: cluster.Records,
		Reads: "past jobs, node outages", Interval: o.AccountingInterval, Timeout: 2 * time.Minute,
	})
	o.add(policyFeed("the open job's limits, priority and fair share", client.ReadPolicy))
	o.addJobs(client)
	return nil
}

// ambiguous says why a node is not to be reached by its name; nil if it may be.
func (o *opener) ambiguous(node string) error {
	if o.slurm == nil {
		return nil
	}
	return o.slurm.Ambiguous(node)
}

// noRoute stands for the way to a node that is not to be reached.
type noRoute struct{ why error }

func (r noRoute) Run(context.Context, string, io.Writer) error { return r.why }
