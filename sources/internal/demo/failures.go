package demo

import (
	"io"
	"time"

	"gpuctl/cluster"
	"gpuctl/formats/failure"
)

// crashes are the exceptions with which simulated jobs fail. Each can happen after hours of training.
var crashes = []string{
	"torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB",
	"FileNotFoundError: [Errno 2] No such file or directory: 'data/shard-00412.bin'",
	"torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 896.00 MiB",
	"RuntimeError: stack expects each tensor to be equal size, but got [4096] at entry 0 and [3871] at entry 1",
	"OSError: [Errno 122] Disk quota exceeded",
}

// crashText returns the last lines that a job prints if its own program fails. It returns "" for any other job.
func (j *job) crashText() string {
	crash := crashes[int(j.length.Seconds())%len(crashes)]
	switch {
	case j.State == cluster.OutOfMemory:
		return "slurmstepd: error: Detected 1 oom_kill event in StepId=" + j.ID + ".0. Some of the step tasks have been OOM Killed.\n" +
			"srun: error: " + j.Nodes[0] + ": task 0: Out Of Memory\n"
	case j.State != cluster.Failed || j.finalState != cluster.Failed || !j.stuckAt.IsZero():
		return ""
	case j.hasReservation:
		return outOfMemoryOnOneRank(j)
	case j.badAddress:
		crash = "RuntimeError: CUDA error: an illegal memory access was encountered"
	}
	return "[rank0]: Traceback (most recent call last):\n" +
		"[rank0]:   File \"train.py\", line 212, in <module>\n" +
		"[rank0]: " + crash + "\n" +
		"srun: error: " + j.Nodes[0] + ": task 0: Exited with exit code 1\n"
}

// ending writes the end of a job's log as text, and then searches it like a real one.
func (j *job) ending(now time.Time) *cluster.LogEnding {
	var search failure.Finder
	search.Begin(j.logPath())
	search.Skip()
	_, _ = io.WriteString(&search, "\n"+j.crashText()) // a search never fails
	return &cluster.LogEnding{Job: j.Key, ReadAt: now, Failure: search.Result()}
}

func (j *job) logPath() string { return j.WorkDir + "/slurm-" + j.ID + ".out" }

// Endings reports how the logs of the failed jobs end, if the snapshot does not have that yet.
func (s *Sim) Endings(req cluster.PollRequest) (u cluster.Update) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.advance(req.Now)
	for _, j := range s.ended {
		if j.MayHaveFailed() && j.End.After(req.Now.Add(-req.Window)) && req.Snapshot.Endings.Of(j.Key) == nil {
			u.Endings = append(u.Endings, j.ending(req.Now))
		}
	}
	return u
}
