package cluster

import (
	"slices"
	"strings"
	"time"
)

// A Mode says what kind of cluster a snapshot describes.
type Mode string

// The modes.
const (
	Live Mode = "live"
	Demo Mode = "demo"
)

// A Snapshot is all that is known of a cluster at one time. It is immutable.
type Snapshot struct {
	Time time.Time
	Mode Mode
	Site Site

	Inventory *Origin // the origin of the nodes' Machine part; nil until a source lists the nodes
	Nodes     []*Node // in natural order of name
	Sources   []SourceStatus

	// Each of these is nil until it has been read.
	Queue        *Queue
	Layout       *Layout
	Accounting   *Accounting
	Policy       *Policy
	Record       *JobDetail
	Hang         *Hang
	Activity     *Activity
	PlotData     *PlotData
	ProbeResults *ProbeResults
	Journal      *Journal
	Past         *Past
	Logs         map[string]*JobLog // by the id in a job's key
	Endings      *LogEndings
	Services

	nodeIndex map[string]int
}

// Node returns the named node, or nil.
func (s *Snapshot) Node(name string) *Node {
	if i, ok := s.nodeIndex[name]; ok {
		return s.Nodes[i]
	}
	return nil
}

// NodeIndex returns the named node's position in Nodes.
func (s *Snapshot) NodeIndex(name string) (int, bool) {
	i, ok := s.nodeIndex[name]
	return i, ok
}

// Jobs returns the jobs in the queue; none if it has not been read.
func (s *Snapshot) Jobs() []*Job {
	if s.Queue == nil {
		return nil
	}
	return s.Queue.Jobs
}

// Job returns the job in the queue that users know by an id, or nil.
func (s *Snapshot) Job(id string) *Job {
	if id == "" { // sources ask for this every few seconds while no job is open
		return nil
	}
	for _, j := range s.Jobs() {
		if j.HasID(id) {
			return j
		}
	}
	return nil
}

// StartedJob returns the latest attempt that has started of the job that users know by an id, or nil. detail may be nil.
func (s *Snapshot) StartedJob(id string, detail *JobDetail) *Job {
	if j := s.Job(id); j != nil && !j.Start.IsZero() {
		return j
	}
	if detail != nil {
		for _, j := range slices.Backward(detail.Attempts) {
			if !j.Start.IsZero() {
				return j
			}
		}
	}
	return nil
}

// Source returns the status of the first source that has the role, or nil.
func (s *Snapshot) Source(role Role) *SourceStatus {
	for i := range s.Sources {
		if s.Sources[i].Role == role {
			return &s.Sources[i]
		}
	}
	return nil
}

// PendingJob returns the pending job that users know by an id, or nil. The id may name an array, or one of its pending tasks.
func (s *Snapshot) PendingJob(id string) *Job {
	if id == "" {
		return nil
	}
	array := id + "_["
	for _, j := range s.Jobs() {
		if j.State == Pending && (j.HasID(id) || j.HasTask(id) || strings.HasPrefix(j.ID, array)) {
			return j
		}
	}
	return nil
}
