package sources

import (
	"cmp"
	"context"
	"time"

	"gpuctl/internal/cluster"
	"gpuctl/sources/internal/slurmrest"
)

// SlurmREST says which slurmrestd to read, and how.
type SlurmREST = slurmrest.Options

func (o *opener) addSlurmREST(context.Context) error {
	client, err := slurmrest.NewClient(o.SlurmREST, o.SlurmCluster)
	if err != nil {
		return err
	}
	o.set.Name, o.set.Drainer, o.set.closers = cmp.Or(o.SlurmCluster, client.Host()), client, append(o.set.closers, client)
	o.add(Feed{
		Source: slurmrest.NewController(client, ttl(o.SchedulerInterval)), Name: "slurm", Role: cluster.Scheduling,
		Reads: "nodes, jobs, partitions, from slurmrestd", Interval: o.SchedulerInterval, Timeout: 2 * time.Minute,
	})
	o.add(Feed{
		Source: slurmrest.NewAccounting(client, ttl(o.AccountingInterval)), Name: "accounting", Role: cluster.Records,
		Reads: "past jobs, from slurmrestd", Interval: o.AccountingInterval, Timeout: 5 * time.Minute,
	})
	o.addJobLogs(client)
	return nil
}
