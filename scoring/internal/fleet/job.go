package fleet

import (
	"gpuctl/cluster"
)

// A Job is a job with the hardware that it holds.
type Job struct {
	*cluster.Job
	*Holding // never nil
}

// NewJob returns a job that holds nothing.
func NewJob(j *cluster.Job) *Job { return &Job{j, new(Holding)} }

// Copy returns a job whose figures can be set without changing j's, which other jobs and other goroutines may share.
func (j *Job) Copy() *Job { return &Job{j.Job, new(*j.Holding)} }

// These are the values of [Holding.MFUBasis].
const (
	BasisLog      = "log"      // the job's log gives the FLOPs
	BasisModel    = "model"    // some of the FLOPs come from a description of the model
	BasisCounters = "counters" // the GPUs' hardware counters give the MFU
)

// A Holding is a job's hardware and the job's figures on it. Pending jobs share an empty Holding.
type Holding struct {
	On      []*Node
	Devices []*GPU // the job's GPUs that are known; there may be fewer than the job has

	Outdated bool // the scheduler's data about the job is stale

	Health      Health // the verdict of the most severe finding that affects the job; Unknown if there is none
	MFUPercent  Figure
	MFUBasis    string // BasisLog, BasisModel or BasisCounters; empty if the MFU is unknown
	MFUGPUs     int    // the number of GPUs that MFUPercent covers
	CountersMFU Figure // the MFU from hardware counters, whatever MFUBasis is
	UtilPercent Figure
	TempCelsius Figure // the highest of its GPUs
	Recent      Recent

	Progress *Progress        // nil unless its log has a step of this attempt
	Failure  *cluster.Failure // why it failed; nil if it has not

	lowestUtil float64
}

// Unused counts the job's GPUs that are idle and use almost no memory. It returns 0 unless another of the job's GPUs is busy.
func (j *Job) Unused() (n int) {
	const idlePercent, busyPercent, emptyShare = 5, 50, 0.05
	working := false
	for _, g := range j.Devices {
		util, memory := g.Current(cluster.UtilPercent), g.Current(cluster.MemoryUsedBytes)
		working = working || util.Value >= busyPercent
		if util.Known() && util.Value < idlePercent && memory.Known() && memory.Value < emptyShare*g.Readings.Of(cluster.MemoryTotalBytes).Value {
			n++
		}
	}
	if !working {
		return 0
	}
	return n
}

// HoldsWholeNodes reports whether the job holds every GPU of its nodes. The nodes' traffic is then the job's traffic.
func (j *Job) HoldsWholeNodes() bool {
	gpus := 0
	for _, n := range j.On {
		gpus += len(n.Devices)
	}
	return gpus > 0 && gpus == len(j.Devices)
}

// RecallMFU gives an ended job the MFU that the history store has for it. The figure is stale if gpuctl measured less than half of the attempt.
func (j *Job) RecallMFU(stored *cluster.JobSummary) {
	if stored != nil && stored.MFUBasis != "" {
		j.MFUPercent = Figure{Value: stored.MFUPercent, Known: true, Stale: stored.MFUOver < j.End.Sub(j.Start)/2}
		j.MFUBasis, j.MFUGPUs = stored.MFUBasis, j.GPUs
	}
}
