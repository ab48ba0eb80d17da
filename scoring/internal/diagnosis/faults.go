package diagnosis

import (
	"slices"
	"strings"
	"time"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
	"gpuctl/scoring/internal/fleet"
	"gpuctl/scoring/internal/xids"
)

// A FaultKind says what went wrong on a node. If an attempt had several faults, the greatest kind is the cause.
type FaultKind uint8

// The kinds of fault.
const (
	MinorXid FaultKind = iota // an Xid that the job may have caused; it is only noted
	LinkDrop
	Outage
	SevereXid
)

// A Fault is a problem on a node that could end a job.
type Fault struct {
	Kind FaultKind
	At   time.Time
	// GPUs is the number of GPUs in the node if the fault affects only one of them. Otherwise it is 0.
	GPUs int

	Cause  string // a sentence that is the same for all faults of this sort
	Detail string // a clause that names the device or the reason
}

// A fault within these margins of an attempt's end is taken to be its cause, as in Kokolis et al.
const (
	faultBefore, faultAfter = 10 * time.Minute, 5 * time.Minute
	watchdog                = 30 * time.Minute // the longest that PyTorch waits in a collective, by default
)

// ended reports whether the fault happened when it could have ended an attempt.
// A fault of a GPU or a link makes the job hang until its watchdog ends it.
func (f *Fault) ended(j *cluster.Job, end time.Time) bool {
	before := faultBefore
	if f.Kind == SevereXid || f.Kind == LinkDrop {
		before += watchdog
	}
	return f.At.After(j.Start) && end.Sub(f.At) <= before && f.At.Sub(end) <= faultAfter
}

// Faults returns, by node, the unplanned outages, the Xids and the drops of fabric links.
func Faults(f *fleet.Fleet) map[string][]Fault {
	faults := map[string][]Fault{}
	outage := func(node, reason string, at time.Time) {
		detail := strings.TrimSuffix("it went out of service: "+reason, ": ")
		faults[node] = append(faults[node], Fault{Kind: Outage, At: at, Cause: cluster.NodeFailure().Cause, Detail: detail})
	}
	outages, _ := f.Failures()
	for _, o := range outages {
		if !strings.HasPrefix(o.Reason, "Kill task failed") { // a job causes this outage, not the node
			outage(o.Node, o.Reason, o.Start)
		}
	}
	for _, n := range f.Nodes {
		if n.Down && !n.Reboot && !n.ReasonAt.IsZero() { // accounting may not have this outage yet, because it is read less often
			outage(n.Name, n.Reason, n.ReasonAt)
		}
		if found := slices.Concat(xidFaults(n), linkDrops(n)); len(found) > 0 {
			faults[n.Name] = append(faults[n.Name], found...)
		}
	}
	return faults
}

func xidFaults(n *fleet.Node) (faults []Fault) {
	for _, i := range xids.AllOf(n) {
		if i.Cause.Undated || i.Action < xids.RestartJob {
			continue
		}
		fault := Fault{Kind: MinorXid, At: i.Cause.At, GPUs: n.GPUsTotal, Detail: i.Summary()}
		if i.Action >= xids.ResetGPU {
			device := "A GPU "
			if i.Cause.Switch {
				device = "An NVSwitch "
			}
			fault.Kind, fault.Cause = SevereXid, device+i.What+" ("+i.Cause.Name()+")."
		}
		faults = append(faults, fault)
	}
	return faults
}

// linkDrops leaves out a port that is slower than the node's fastest, because it does not carry the traffic of jobs.
func linkDrops(n *fleet.Node) (faults []Fault) {
	for _, p := range n.Links {
		for _, rise := range p.Increases {
			dated := rise.To.Sub(rise.From) <= faultBefore
			if rise.Metric != uint8(cluster.LinkDowned) || !dated || isSlowPort(n, p) {
				continue
			}
			faults = append(faults, Fault{
				Kind: LinkDrop, At: rise.From.Add(rise.To.Sub(rise.From) / 2), GPUs: n.GPUsTotal,
				Cause: "A fabric port went down.", Detail: "port " + p.Name() + " went down " + textfmt.Count(int(rise.By), "time"),
			})
		}
	}
	return faults
}

func isSlowPort(n *fleet.Node, p *fleet.Port) bool {
	return p.BestRateGbps > 0 && slices.ContainsFunc(n.Links, func(other *fleet.Port) bool { return other.BestRateGbps > p.BestRateGbps })
}
