package dialog

import (
	"gpuctl/cluster"
	"gpuctl/cluster/hostlist"
	"gpuctl/tui/internal/draw"
)

// StartStep means that the user agrees to a job step that reads the job's GPUs.
type StartStep struct{ JobID string }

func (StartStep) isDecision() {}

type stepContent struct{ job *cluster.Job }

// NewStep returns a dialog that asks before gpuctl starts a step in the user's job.
// It asks because the step shows in the job's accounting. No other way of reading the cluster changes anything.
func NewStep(j *cluster.Job) *Dialog {
	return &Dialog{content: stepContent{j}, title: "Read job " + j.ID + " from inside?", verb: "start the step"}
}

func (c stepContent) confirm(*Dialog) Decision { return StartStep{c.job.ID} }

func (c stepContent) write(t *draw.Text, _ *Dialog) {
	t.Field("Command", t.Text.Of("srun --overlap --jobid="+c.job.Key.ID+" …, on "+hostlist.Fold(c.job.Nodes)))
	t.Field("Effect", t.Text.Of("One step reads the GPUs every 30 seconds. "+
		"It shares the job's CPUs. It ends when you quit, when the job ends, or when you press i again."))
	t.Field("Accounting", t.Text.Of("The job gets a step named gpuctl. The job's later steps are numbered one higher."))
}
