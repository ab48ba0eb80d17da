package scoring

import (
	"gpuctl/cluster"
	"gpuctl/scoring/internal/activity"
	"gpuctl/scoring/internal/fleet"
	"gpuctl/scoring/internal/mfu"
)

// These types describe an MFU that is computed from a log or a model.
type (
	// A JobDescription holds what a user says about a job. A zero field is not set.
	JobDescription = mfu.Description
	// An MFUEstimate is a job's MFU and how it was computed.
	MFUEstimate = mfu.Estimate
)

// These are the values of a [Job]'s MFUBasis and of an [MFUEstimate]'s Basis.
const (
	MFUBasisLog      = fleet.BasisLog      // the job's log gives the FLOPs
	MFUBasisModel    = fleet.BasisModel    // some of the FLOPs come from a description of the model
	MFUBasisCounters = fleet.BasisCounters // the GPUs' hardware counters give the MFU
)

// These types say what the GPUs of a [Job] or a [Node] have done lately.
type (
	// Recent holds their mean MFU over the last few minutes, and their activity.
	Recent = fleet.Recent
	// An Activity is a known reason why GPUs do not compute now. It is empty if they compute, or if no reason is known.
	Activity = fleet.Activity
)

// RecentSpan is about how far back the mean of a [Recent] reaches.
const RecentSpan = activity.MeanSpan

// These are the values of [Activity].
const (
	ActivitySaving  = fleet.Saving  // the job is writing a checkpoint
	ActivityStalled = fleet.Stalled // the job should compute, and has stopped
	ActivityIdle    = fleet.Idle    // the job does not use its GPUs
	ActivityNoJob   = fleet.NoJob   // no job holds the node's GPUs
)

// ErrNoPeak matches an MFU error that says that the GPU's peak is unknown, and how to give it.
var ErrNoPeak = mfu.ErrNoPeak

// ParseModelConfig reads a model's shape, except its sequence length, from a Hugging Face config.json.
// If the model is not of a known family, only Unsupported is set. An error does not name the file.
func ParseModelConfig(json []byte) (cluster.Model, error) { return mfu.ParseModelConfig(json) }

// EstimateMFU computes a job's MFU from its log, which may be nil, and its description.
// gpuModel is the full name that the driver reports, or a short name without the vendor, such as "H100 SXM".
// An error gives the cause and the fix, and can be shown to the user as it is.
func EstimateMFU(gpuModel string, gpus int, log *cluster.TrainingLog, d JobDescription) (MFUEstimate, error) {
	return mfu.EstimateMFU(gpuModel, gpus, log, d)
}

// EstimateJobMFU is [EstimateMFU] for a log that comes with what the job's files say. The description and the log take precedence.
func EstimateJobMFU(gpuModel string, gpus int, log *cluster.JobLog, d JobDescription) (MFUEstimate, error) {
	return mfu.AddFound(gpus, log, d).EstimateMFU(gpuModel, gpus)
}

// PowerLimitWatts returns the usual power limit of a model of GPU; 0 if it is not known.
func PowerLimitWatts(model string) float64 { return mfu.WattsOf(model) }
