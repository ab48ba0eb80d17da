package demo

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"gpuctl/cluster"
)

// In this scenario the learner is a researcher. One batch of their data does not fit in a GPU's memory, so their job dies
// whenever it reaches that batch. The job has a reservation, so that it starts as soon as it is resubmitted.
const (
	deadJobScenario = "job-died"
	badBatchAfter   = time.Minute // from the start of a save, or of an attempt that loads it
	deadJobRunTime  = 3*saveEvery + badBatchAfter
	fixingChange    = "smaller-batch"
)

// resubmitChanges are the changes that a researcher can make to the job.
var resubmitChanges = []string{"longer-nccl-timeout", "more-cpu-memory", "more-disk", fixingChange, "unchanged"}

// reservedNodes returns the nodes that only the researcher's job may use. The other scenarios have none.
func (s *Sim) reservedNodes() []*node {
	if s.scenario.name != deadJobScenario {
		return nil
	}
	return s.nodes[len(s.nodes)-min(2, len(s.nodes)/4):]
}

func (s *Sim) setUpDeadJob(c *scenario) {
	j := s.submit(workload{user: operator, account: "alignment", name: "sft-8b-long", parameters: 8, tensor: 0.42}, len(s.reservedNodes())*gpusPerNode)
	j.makeScripted(12 * time.Hour)
	j.startupTime = j.saveTime
	j.length, j.finalState = deadJobRunTime, cluster.Failed
	j.hasReservation = true
	s.startExercise(&exercise{scenario: c, job: j, nodes: s.reservedNodes()})
	s.exercise.shown.Changes = resubmitChanges
}

// Resubmit puts the exercise's dead job back in the queue, with one of the exercise's Changes. It does not block.
func (s *Sim) Resubmit(change string) error {
	e := s.Exercise()
	if e == nil || e.Changes == nil {
		return errors.New("this exercise has no job to resubmit; the scenario " + deadJobScenario + " has one")
	}
	if err := checkChoice("change", change, e.Changes); err != nil {
		return err
	}
	s.mailbox.post(func() { s.perform(func(s *Sim) { s.resubmit(change) }) })
	return nil
}

func (s *Sim) resubmit(change string) {
	j := s.exercise.job
	if !j.hasReservation { // another exercise began after the request
		return
	}
	if j.State == cluster.Running || j.State == cluster.Pending {
		s.setMessage("Job %s is already %s. Wait for the result.", j.ID, j.State)
		return
	}
	j.length, j.finalState = badBatchAfter, cluster.Failed
	if change == fixingChange {
		j.length, j.finalState = 6*time.Hour, cluster.Completed
	}
	j.Restarts++
	j.enqueue(s.now, 0)
	s.pending = append(s.pending, j)
	s.setMessage("Job %s restarts from its checkpoint. The result takes about a minute.", j.ID)
	s.scheduleEvent(s.now.Add(badBatchAfter+10*time.Second), func() {
		switch {
		case j.State == cluster.Failed:
			s.setMessage("Job %s died again with the same error, so that was not the fix.", j.ID)
		case j.State == cluster.Running && change == fixingChange:
			s.setMessage("Job %s has passed the step at which it died.", j.ID)
		}
	})
}

// survived reports whether the resubmitted job has trained past the batch that killed it.
func survived(e *exercise) bool {
	return e.job.State == cluster.Running && e.now.Sub(e.job.Start) > badBatchAfter
}

// outOfMemoryOnOneRank returns the end of the researcher's log. One rank runs out of memory.
// The others then report that they have lost it, which pushes the first error out of the log's last lines.
func outOfMemoryOnOneRank(j *job) string {
	var text strings.Builder
	failed := j.GPUs - 5
	fmt.Fprintf(&text, "[rank%d]: Traceback (most recent call last):\n", failed)
	fmt.Fprintf(&text, "[rank%d]:   File \"train.py\", line 188, in loss_func\n", failed)
	fmt.Fprintf(&text, "[rank%d]: torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 15.66 GiB. "+
		"GPU %d has a total capacity of 79.19 GiB of which 9.42 GiB is free.\n", failed, failed%gpusPerNode)
	fmt.Fprintf(&text, "srun: error: %s: task %d: Exited with exit code 1\n", j.Nodes[failed/gpusPerNode], failed)
	for rank := range j.GPUs {
		if rank != failed {
			fmt.Fprintf(&text, "[rank%d]: torch.distributed.DistBackendError: NCCL error: remote process exited or there was a network error\n", rank)
			fmt.Fprintf(&text, "[rank%d]: ncclRemoteError: A call failed possibly due to a network error or a remote process exiting prematurely.\n", rank)
		}
	}
	return text.String()
}
