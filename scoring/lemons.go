package scoring

import (
	"gpuctl/cluster"
	"gpuctl/scoring/internal/reliability"
)

// A Lemon is a node with a record of faults.
type Lemon = reliability.Lemon

// Lemons returns the nodes that have had a fault of their own, worst first. It uses every outage and finding on record, whatever the window is.
func (a *Assessment) Lemons() []*Lemon { return a.lemons() }

// OutageCoverage returns the periods in which every outage is known, oldest first.
func (a *Assessment) OutageCoverage() []cluster.Span { return reliability.Coverage(a.Snapshot) }

func rankLemons(a *Assessment) []*Lemon { return reliability.Lemons(a.fleet, a.FindingRecords()) }
