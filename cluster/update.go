package cluster

import "time"

// An Update is what one poll saw. A part that is nil was not read, and does not change the snapshot.
type Update struct {
	At           time.Time
	Site         *Site
	Inventory    *Inventory
	NodeStates   map[string]NodeState // by node; read back after gpuctl changed those nodes
	Queue        *Queue
	Layout       *Layout
	Accounting   *Accounting // its attempts are added to the snapshot's; it must list all that are still running
	Reports      []Report
	Policy       *Policy
	Record       *JobDetail
	Hang         *Hang
	Logs         map[string]*JobLog // added to the snapshot's
	Endings      []*LogEnding       // added to the snapshot's
	Activity     *Activity
	PlotData     *PlotData
	ProbeResults *ProbeResults
	Journal      *Journal
	Past         *Past
	Status       *SourceStatus // set by the engine
	Services
}

// Empty reports whether the update holds no data. A status, the journal and reports of failed reads do not count.
func (u *Update) Empty() bool {
	if u.Site != nil || u.Inventory != nil || u.NodeStates != nil || u.Queue != nil || u.Layout != nil || u.Accounting != nil {
		return false
	}
	if u.Policy != nil || u.Record != nil || u.Hang != nil || u.PlotData != nil {
		return false
	}
	if len(u.Logs)+len(u.Endings) > 0 || u.Activity != nil || u.ProbeResults != nil || u.Past != nil {
		return false
	}
	for i := range u.Reports {
		if u.Reports[i].Problem == "" {
			return false
		}
	}
	return !u.hasServiceData()
}

// An Inventory lists every node of the cluster.
type Inventory struct {
	Origin   *Origin
	Machines []Machine
}

// A Report is all that one source can see of one subsystem of one node. A
// device or a value that it leaves out is no longer known from that source.
type Report struct {
	Node      string
	Subsystem Subsystem
	Origin    *Origin
	GPUs      []GPU
	Ports     []Port
	System    *System
	Xids      []Xid  // added to the node's, whatever the subsystem
	Partial   bool   // see [ReadStatus]
	Job       string // see [ReadStatus]

	// Patch marks a report that only refreshes some readings of GPUs that the source has reported before.
	// What it leaves out stays as it was, with its own age.
	Patch bool

	// Gap says why a part that could show a fault was not read. The rest is merged, and the list of devices is still complete.
	// A metric that the hardware or the source does not have is not a gap.
	Gap string
	// Problem says why nothing could be read. The earlier values are kept, and become stale in time.
	Problem    string
	Hung       bool // the node answered, but its driver did not
	DriverDown bool // the driver is not loaded, or does not match its library
	Foreign    bool // the source has another machine under this node's name
}
