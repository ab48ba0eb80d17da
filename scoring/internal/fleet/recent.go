package fleet

import "time"

// Recent says what the GPUs of a job or a node have done in the last few minutes.
type Recent struct {
	MFUPercent Figure        // the mean from counters, without saves; unknown until there is a minute of readings, and while the latest is stale
	Over       time.Duration // the time that the mean covers
	Activity   Activity
}

// An Activity is a known reason why GPUs do not compute now. The zero Activity means that they compute, or that no reason is known.
type Activity string

// These are the values of [Activity].
const (
	Saving  Activity = "saving"  // the job is writing a checkpoint
	Stalled Activity = "stalled" // the job should compute, and has stopped
	Idle    Activity = "idle"    // the job does not use its GPUs
	NoJob   Activity = "no-job"  // no job holds the node's GPUs
)
