package scoring

import (
	"gpuctl/cluster"
	"gpuctl/scoring/internal/goodput"
	"gpuctl/scoring/internal/jobreport"
)

// Summarize returns what is known of an attempt now, and may not be known later. It has no text from the job's log.
// It has an MFU only for an ended attempt whose log has been read.
func (a *Assessment) Summarize(j *cluster.Job) *cluster.JobSummary {
	s := &cluster.JobSummary{Job: j}
	if len(j.Nodes) > 0 {
		if n := a.Node(j.Nodes[0]); n != nil && len(n.GPUs) > 0 { // without a reading, the model is only the scheduler's name for it
			s.GPUModel = a.models.Of(j)
		}
	}
	for _, span := range a.observed.Observed(j.Key) {
		if span.Class == goodput.Idle {
			s.Idle = append(s.Idle, cluster.Span{From: span.From, To: span.To})
		} else {
			s.Stalled = append(s.Stalled, cluster.Span{From: span.From, To: span.To})
		}
	}
	if j.End.IsZero() {
		return s
	}
	if log := a.Snapshot.Logs[j.Key.ID]; log != nil {
		if ended := jobreport.WithLog(a.fleet, j, log, a.models.Of(j)); ended.MFUPercent.Known {
			s.MFUPercent, s.MFUBasis, s.MFUOver = ended.MFUPercent.Value, ended.MFUBasis, j.End.Sub(j.Start)
		}
	}
	if j.MayHaveFailed() {
		s.Failure = a.evidence().Failures.Perishable(j)
	}
	return s
}
