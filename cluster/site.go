package cluster

import "time"

// A Site holds the facts about a cluster that rarely change.
type Site struct {
	Name      string
	Scheduler string // such as "slurm"; empty if there is none
	Version   string
	// NativeName is the scheduler's own name for the cluster, if the user may have given it another. Address adds the scheduler's host,
	// and so tells two clusters of one name apart. Either may be empty.
	NativeName, Address string

	Remote   string // the cluster name to give the scheduler's commands, if by default they go to another cluster
	Platform string // another scheduler, on which this one's nodes run; empty if none is known

	// Skew is how far the scheduler's clock is ahead of this machine's. An update holds the scheduler's times unchanged.
	// A snapshot holds them with Skew subtracted.
	Skew time.Duration

	User     string // the user that the scheduler sees gpuctl as
	Operator bool   // that user administers the cluster, and can see all of it

	OwnJobsOnly       bool   // other users' jobs are hidden
	CapacityHidden    bool   // the nodes are only those that this user's jobs hold, so nothing is known to be free
	Hidden            string // what else this user cannot see, and whom to ask, as a sentence; empty if nothing
	Ownerless         bool   // jobs do not say who submitted them, so this user's own cannot be identified
	GPUsUnaccounted   bool   // accounting does not record GPUs
	SharesUnaccounted bool   // GPUs are also allocated in shares, which accounting does not record
}

// Runs reports whether the cluster is known to run a scheduler, either as its Scheduler or as its Platform.
func (s *Site) Runs(scheduler string) bool {
	return scheduler == s.Scheduler || scheduler == s.Platform
}

// Layout is how the scheduler divides its nodes.
type Layout struct {
	Partitions   []Partition
	Reservations []Reservation
	Switches     []NodeGroup // the fabric's leaf switches
	Blocks       []NodeGroup // NVLink domains, if the scheduler is configured with them
}

// A NodeGroup is the nodes that share a piece of hardware.
type NodeGroup struct {
	Name  string
	Nodes []string
}

// A Partition is a set of nodes with a queue of its own.
type Partition struct {
	Name    string
	State   string
	Default bool
	Nodes   []string
	MaxTime time.Duration // 0 if unlimited
}

// A Reservation sets nodes aside for a time.
type Reservation struct {
	Name        string
	Nodes       []string
	Start, End  time.Time
	Maintenance bool
}
