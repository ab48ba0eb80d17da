package connect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"gpuctl/cluster"
	"gpuctl/internal/present"
	"gpuctl/scoring"
)

// A JobQuery says which job to read, and what the user knows about it.
type JobQuery struct {
	ID          string
	Log         string // the job's log file, if the user named one
	Srun        bool   // Read the GPUs through a step inside the job.
	Stacks      bool   // Read the stacks of its Python processes with py-spy.
	GPUModel    string // used where the job's nodes cannot be read
	Description scoring.JobDescription
	Window      time.Duration // how far back to look for failures and for earlier runs
	Wait        Wait
}

// A JobResult is what [Connector.ReadJob] found.
type JobResult struct {
	ID           string               // as in the query, unless a wait has changed it
	Waited       *present.WaitOutcome // nil unless the query waited
	Assessment   *scoring.Assessment
	Report       *scoring.Dossier // nil if the id names a whole array or heterogeneous job
	Tasks        []*scoring.Job   // the parts of such a job
	SrunWouldAdd bool             // The GPUs could not be read, but a query with Srun could read them.
}

// ReadJob opens the cluster, reads one job and its nodes, and closes the cluster.
func (cn *Connector) ReadJob(ctx context.Context, q JobQuery) (JobResult, error) {
	opts := ForReport(q.Window)
	opts.JobLog, opts.Stacks = q.Log, q.Stacks
	opts.ownRoles = Scheduler.With(cluster.StoreRole) // the job may be newer than the server's last poll, or older than its window
	c, err := cn.Open(ctx, opts)
	if err != nil {
		return JobResult{}, err
	}
	defer c.Close()
	if q.Srun && c.Config.ReadOnly {
		return JobResult{}, errors.New("read-only mode is on, so gpuctl cannot start a step in a job")
	}
	c.View.ListEndedJobs() // for the tasks of an array
	if q.Srun {
		c.View.Enter(q.ID)
	}
	var waited *present.WaitOutcome
	if q.Wait != NoWait {
		waited, err = c.waitForJob(ctx, &q)
		if err != nil {
			return JobResult{}, err
		}
	}
	a := c.pollJob(ctx, q)
	err = cn.Console.checkSources(a.Snapshot, Scheduler)
	if err != nil && waited != nil { // How the job ended is known already.
		cn.Console.Notef("warning: %v", err)
		err = nil
	}
	if err := cmp.Or(ctx.Err(), err); err != nil {
		return JobResult{}, err
	}
	result := JobResult{ID: q.ID, Waited: waited, Assessment: a, Tasks: a.Tasks(q.ID)}
	if result.Tasks != nil {
		return result, nil
	}
	job := a.Dossier(q.ID, q.GPUModel, q.Description)
	switch {
	case job == nil:
		return JobResult{}, noSuchJobError(a.Snapshot, q.ID)
	case q.Log != "" && job.Log != nil && job.Log.Problem != "":
		return JobResult{}, errors.New("--log: " + present.LogTitle(job.Log))
	}
	result.Report = job
	result.SrunWouldAdd = job.Queued && present.NeedsJobStep(a, job.Job) && !q.Srun && !c.Config.ReadOnly
	return result, nil
}

// pollJob reads the job's record first, because the record says which nodes and which period to read.
func (c *Connection) pollJob(ctx context.Context, q JobQuery) *scoring.Assessment {
	c.View.Open(q.ID)
	c.View.Once(ctx, cluster.AccountingRole)
	a := c.View.Once(ctx, cluster.DetailRole)
	if tasks := a.Tasks(q.ID); tasks != nil {
		c.View.Focus(runningOn(tasks))
		return c.View.Once(ctx, cluster.TelemetryRole, cluster.FailureRole)
	}
	job := a.Dossier(q.ID, "", scoring.JobDescription{})
	if job == nil || job.Start.IsZero() {
		return a
	}
	if job.GPUs == 0 {
		return c.View.Once(ctx, cluster.HangRole)
	}
	nodes := job.Nodes
	if !job.Queued && job.Failure == nil { // No fault has to be found, so one node is enough to learn the GPU model.
		nodes = nodes[:min(1, len(nodes))]
	}
	c.View.Focus(nodes)
	a = c.View.Once(ctx, cluster.TelemetryRole, cluster.HistoryRole)
	job = a.Dossier(q.ID, "", scoring.JobDescription{})
	if job.Queued && len(job.On) > 1 && len(job.On[0].Links) > 0 && !job.Fabric.BytesPerSecond.Known {
		c.View.Again(ctx, cluster.TelemetryRole) // The fabric's rate needs two readings.
	}
	return c.View.Once(ctx, cluster.HangRole)
}

// runningOn returns the nodes of the jobs that are running on GPUs. It never returns nil, which would stand for every node.
func runningOn(jobs []*scoring.Job) []string {
	nodes := []string{}
	for _, j := range jobs {
		if j.State == cluster.Running && j.GPUs > 0 {
			nodes = append(nodes, j.Nodes...)
		}
	}
	return nodes
}

func noSuchJobError(s *cluster.Snapshot, id string) error {
	switch {
	case s.Record != nil && len(s.Record.Tasks) > 0:
		return fmt.Errorf("%s is not a single job; name one such as %s", id, strings.Join(s.Record.Tasks, ", "))
	case s.Mode == cluster.Replay:
		return fmt.Errorf("the recording has no job %s; `gpuctl jobs` lists those in the queue at its end", id)
	case s.Site.OwnJobsOnly:
		return fmt.Errorf("%s shows you no job %s; it hides other users' jobs (PrivateData)", s.Site.Name, id)
	default:
		return fmt.Errorf("the cluster %s has no job %s; `gpuctl jobs` lists those in the queue", s.Site.Name, id)
	}
}
