package sources

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"time"

	"gpuctl/cluster"
	"gpuctl/sources/internal/slurm"
)

func (o *opener) addSlurm(ctx context.Context) error {
	if o.SlurmREST.URL != "" {
		return o.addSlurmREST()
	}
	client := slurm.NewClient(o.runner, slurm.Options{BinDir: o.Slurm.BinDir, Conf: o.Slurm.Conf, Sudo: o.Slurm.Sudo, Cluster: o.Slurm.Cluster})
	if o.Slurm.Cluster != "" {
		ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
		defer cancel()
		// A wrong cluster name is fatal. Any other error may be temporary, and the sources will report it.
		if err := client.Find(ctx); errors.Is(err, slurm.ErrNoSuchCluster) {
			return err
		} else if errors.Is(err, cluster.ErrAbsent) {
			return fmt.Errorf("look for the Slurm cluster %q: %w", o.Slurm.Cluster, err)
		}
		o.set.Name = o.Slurm.Cluster
	} else if o.conn == nil {
		ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
		defer cancel()
		if err := client.Find(ctx); errors.Is(err, cluster.ErrAbsent) || errors.Is(err, exec.ErrNotFound) {
			return nil
		}
	}
	o.set.Drainer, o.set.Operators, o.slurm = client, client.Operators, client
	o.add(Feed{
		Source: slurm.NewController(client, ttl(o.Poll.Scheduler)), Name: "slurm", Role: cluster.SchedulerRole,
		Reads: "nodes, jobs, partitions, topology", Interval: o.Poll.Scheduler, Timeout: time.Minute,
	})
	o.add(Feed{
		Source: slurm.NewAccounting(client, ttl(o.Poll.Accounting)), Name: "accounting", Role: cluster.AccountingRole,
		Reads: "past jobs, node outages", Interval: o.Poll.Accounting, Timeout: 2 * time.Minute,
	})
	o.add(policyFeed("the open job's limits, priority and fair share", client.ReadPolicy))
	o.addJobs(client)
	return nil
}
