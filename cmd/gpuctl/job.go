package main

import (
	"context"
	"os"
	"time"

	"github.com/spf13/cobra"

	"gpuctl/internal/connect"
	"gpuctl/internal/present"
	"gpuctl/internal/present/report"
	"gpuctl/scoring"
)

type jobOptions struct {
	query    connect.JobQuery
	since    period
	describe func() (scoring.JobDescription, error)
	format   *format
}

func (a *app) jobCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "job ID", Short: "Show a job's GPU use, or why it waits, failed or hangs", Args: cobra.ExactArgs(1),
		Example: `  gpuctl --ssh login job 88213 --wait | mail -s "job 88213" me@example.com
  gpuctl job 88213_7 --log train.log --model-config config.json --seq-len 8192`,
	}
	o := jobOptions{since: period(connect.DefaultWindow())}
	f := cmd.Flags()
	f.SortFlags = false
	addWait(cmd, &o.query.Wait)
	f.StringVar(&o.query.Log, "log", "", "read the log from `FILE`, here or on the login node")
	f.BoolVar(&o.query.Srun, "srun", false, "read your running job's GPUs with srun --overlap")
	f.BoolVar(&o.query.Stacks, "stacks", false, "show each rank's stack with py-spy, without pausing it")
	f.Var(&o.since, "since", "how far back to look for the cluster's failures, and for earlier jobs of the same run")
	f.StringVar(&o.query.GPUModel, "gpu-model", "", "the GPU's `NAME`, if the nodes cannot be read")
	o.describe = addDescription(cmd)
	o.format = addFormat(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		o.query.ID = args[0]
		o.query.Window = time.Duration(o.since)
		return a.runJob(cmd.Context(), &o)
	}
	return cmd
}

func (a *app) runJob(ctx context.Context, o *jobOptions) (err error) {
	q := o.query
	q.Description, err = o.describe()
	if err != nil {
		return err
	}
	if (a.demo || a.replay != "") && (q.Log != "" || q.Srun || q.Stacks) {
		return connect.Usagef("--log, --srun and --stacks need a real cluster; to read a log without one, use `gpuctl mfu` or `gpuctl diagnose`")
	}
	if a.replay != "" && q.Wait != connect.NoWait {
		return connect.Usagef("--wait cannot be used with --replay, because a recording does not change")
	}
	job, err := a.connector.ReadJob(ctx, q)
	if err != nil {
		return err
	}
	if job.Tasks != nil {
		err = writeArray(*o.format, job)
	} else {
		err = writeJob(*o.format, job)
	}
	if err != nil || job.Waited == nil {
		return err
	}
	return waitExit(job)
}

func writeJob(f format, job connect.JobResult) error {
	if job.SrunWouldAdd {
		defer notef("its GPUs could not be read; with --srun, gpuctl reads them through one step inside the job")
	}
	if f != formatTable {
		return write(f, job.Assessment.Snapshot, present.JobReports(job.Assessment), []*scoring.Dossier{job.Report}, waitParts(job)...)
	}
	noteIfSimulated(job.Assessment.Snapshot)
	return report.Job(os.Stdout, job.Assessment, job.Report, pageWidth())
}

func writeArray(f format, job connect.JobResult) error {
	a := job.Assessment
	array := present.NewArray(a, job.ID, job.Tasks)
	if f != formatTable {
		return write(f, a.Snapshot, present.Jobs(func() time.Time { return a.Snapshot.Time }), job.Tasks, append(waitParts(job), array.Part())...)
	}
	noteIfSimulated(a.Snapshot)
	return report.Array(os.Stdout, a, array, pageWidth())
}
