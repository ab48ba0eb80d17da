package cluster

import (
	"time"
)

// A Role says what a source contributes.
type Role uint8

// The roles.
const (
	SchedulerRole  Role = iota // nodes and jobs
	AccountingRole             // ended jobs and outages
	TelemetryRole              // GPUs and fabric
	DetailRole                 // details of the open job, or of the user's own jobs
	ProbeRole                  // answers to the scorecard's probes
	HistoryRole                // what the GPUs did before now
	PlotRole                   // the data of the open chart
	StorageRole                // storage that belongs to no one node
	ManagedRole                // the clusters that the site runs for its tenants
	FailureRole                // how the logs of failed jobs end
	HangRole                   // which rank of the open job hung
	StoreRole                  // what gpuctl remembers from earlier runs
)

// OnDemand reports whether such a source often has nothing to read. Most read only what the user is looking at.
func (r Role) OnDemand() bool {
	return r == DetailRole || r == ProbeRole || r == PlotRole || r == FailureRole || r == HangRole || r == StoreRole
}

// A SourceState is a source's health in one word.
type SourceState string

// The states of a source.
const (
	SourceLoading SourceState = "loading" // the first poll has not ended
	SourceOK      SourceState = "ok"
	SourcePartial SourceState = "partial" // some of what it covers could not be read
	SourceStale   SourceState = "stale"   // it worked earlier; its data is kept
	SourceFailed  SourceState = "failed"  // it has never worked
	SourceIdle    SourceState = "idle"    // nothing has been asked of it
	SourceAbsent  SourceState = "absent"  // its system is not installed, or there is nothing for it to read
)

// SourceStatus is how a source is doing.
type SourceStatus struct {
	Name     string
	Role     Role
	Reads    string // what it provides, in a few words
	Interval time.Duration

	State  SourceState
	Error  string    // the cause and the fix
	LastOK time.Time // when it last brought data
	Took   time.Duration
}

// Working reports whether the source's latest poll brought data.
func (s *SourceStatus) Working() bool {
	return s != nil && (s.State == SourceOK || s.State == SourcePartial)
}
