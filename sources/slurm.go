package sources

import (
	"context"
	"errors"
	"os/exec"
	"time"

	"gpuctl/internal/cluster"
	"gpuctl/sources/internal/slurm"
)

func (o *opener) addSlurm(ctx context.Context) error {
	if o.SlurmREST.URL != "" {
		return o.addSlurmREST(ctx)
	}
	client := slurm.NewClient(o.runner, slurm.Options{BinDir: o.SlurmBinDir, Conf: o.SlurmConf, Sudo: o.Sudo})
	if o.conn == nil {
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
