package scoring

import (
	"gpuctl/scoring/internal/findings"
	"gpuctl/scoring/internal/pending"
	"gpuctl/scoring/internal/queuewait"
)

// These types describe the queue.
type (
	// A WaitBin is one bar of a queue's histogram.
	WaitBin = queuewait.Bin
	// A WaitPoint is one point of a queue's trend.
	WaitPoint = queuewait.Point
	// An Explanation says why a job waits.
	Explanation = pending.Explanation
	// An Outlook says whether a wait can end without anyone acting.
	Outlook = pending.Outlook
	// A LimitHit compares a job's request with a limit.
	LimitHit = pending.Hit
	// A QueuePlace is a job's rank in a partition's queue.
	QueuePlace = pending.Place
	// A Vacancy is the GPUs of one type that are free in a partition.
	Vacancy = pending.Vacancy
)

// These are the values of [Outlook].
const (
	OutlookUncertain = pending.Uncertain
	OutlookClears    = pending.Clears
	OutlookStuck     = pending.Stuck
)

// Explain says why a job waits. It includes the limits in the snapshot's policy, if that policy was read for this job.
// It returns nil unless the job is pending.
func (a *Assessment) Explain(j *Job) *Explanation {
	e := pending.Explain(a.Snapshot, j.Job)
	if e != nil {
		findings.ExplainStalledQueue(a.Findings, j, e)
	}
	return e
}

// Vacancies returns where GPUs are free now, largest first. It returns none until the partitions have been read.
func (a *Assessment) Vacancies() []*Vacancy { return pending.Vacancies(a.Snapshot) }
