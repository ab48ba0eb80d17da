// Package xids groups a node's Xids into incidents.
// One fault causes a burst of Xids on the faulty GPU, on the node's other GPUs and on the NVSwitches.
package xids

import (
	"cmp"
	"slices"
	"time"

	"gpuctl/cluster"
	"gpuctl/scoring/internal/fleet"
)

// burstGap is the longest gap between the Xids of one incident. A flood of Xids is read as one line per minute.
const burstGap = 90 * time.Second

// An Incident is one burst of Xids.
type Incident struct {
	Node *fleet.Node
	Xids []cluster.Xid // oldest first

	Cause   *cluster.Xid // the earliest of the most severe Xids
	Meaning              // the meaning of Cause, with the Recovery that the driver last asked for on its GPU
	Latest  time.Time    // when the code of Cause last occurred
	GPUs    []*fleet.GPU // the GPUs that had that code, if they are known
	Over    bool         // the node has since been rebooted, or the driver has recovered
}

// Of returns the incidents by which a node's present health is judged, oldest first.
// The Xids from the history store count only if the node's boot time is known, since a reboot may have cleared them.
func Of(n *fleet.Node) []*Incident { return incidentsOf(n, false) }

// AllOf returns all of a node's incidents, oldest first.
func AllOf(n *fleet.Node) []*Incident { return incidentsOf(n, true) }

func incidentsOf(n *fleet.Node, withRestored bool) []*Incident {
	if len(n.Xids) == 0 {
		return nil
	}
	// An exporter's gauge shows only the last Xid of a burst, and shows it late. It is skipped if the kernel log has the same code.
	var incidents []*Incident
	for _, x := range n.Xids {
		inKernelLog := func(l cluster.Xid) bool {
			return !l.Origin.Monitored && l.Code == x.Code && (!l.Restored || l.At.Sub(x.At).Abs() < cluster.ShortestGap)
		}
		if x.Origin.Monitored && x.At.After(n.System.BootedAt) && slices.ContainsFunc(n.Xids, inKernelLog) {
			continue
		}
		if x.Restored && n.System.BootedAt.IsZero() && !withRestored {
			continue
		}
		last := len(incidents) - 1
		if last < 0 || x.Undated || incidents[last].Xids[0].Undated || x.At.Sub(incidents[last].Xids[len(incidents[last].Xids)-1].At) > burstGap {
			last++
			incidents = append(incidents, &Incident{Node: n})
		}
		incidents[last].Xids = append(incidents[last].Xids, x)
	}
	for _, i := range incidents {
		i.judge()
	}
	return incidents
}

// severity ranks the Xids of a burst by their action. A few Xids rank between two actions.
func severity(x *cluster.Xid, m Meaning) int {
	const step = 4
	switch {
	case x.Switch && m.Action == Drain: // a GPU's own error is often the cause of this one
		return step*int(ResetGPU) - 1
	case m.Action == Drain && x.Code == 74: // the link's far end may be the cause
		return step * int(ResetGPU)
	case m.Recovery == cluster.RecoveryIMEXDomain:
		return step*int(RestartJob) + 2
	case m.Investigate && x.Message != cluster.AMDReset: // the GPU may be faulty; an AMD reset only follows another error
		return step*int(RestartJob) + 1
	default:
		return step * int(m.Action)
	}
}

// judge finds the incident's cause. If one GPU recovers, another GPU's error in the same burst still counts.
func (i *Incident) judge() {
	own := func(x *cluster.Xid) bool { return !i.needsOnlyDomainRecovery(x) }
	i.pickCause(own)
	unresolved := func(x *cluster.Xid) bool {
		m := meaningOf(x)
		return !x.Switch && own(x) && (m.Action >= ResetGPU || m.Recovery != cluster.RecoveryNone) && !i.withdrawn(x)
	}
	if slices.ContainsFunc(i.Xids, func(x cluster.Xid) bool { return x.Kind() == i.Cause.Kind() && i.withdrawn(&x) }) {
		i.Over = !slices.ContainsFunc(i.Xids, func(x cluster.Xid) bool { return unresolved(&x) })
		if !i.Over {
			i.pickCause(unresolved)
		}
	}
	i.Over = i.Over || i.Latest.Before(i.Node.System.BootedAt)
}

// lastRecovery returns the action that the driver last asked for, within the burst, for x's GPU.
func (i *Incident) lastRecovery(x *cluster.Xid) cluster.Recovery {
	for at := range slices.Backward(i.Xids) {
		if r, ok := recoveryOf(&i.Xids[at]); ok && i.sameGPU(x, &i.Xids[at]) {
			return r
		}
	}
	return cluster.RecoveryNone
}

// needsOnlyDomainRecovery reports whether x is an NVLink error for which the driver asks only that the IMEX domain be recovered.
func (i *Incident) needsOnlyDomainRecovery(x *cluster.Xid) bool {
	return ofNVLink5(x) && i.lastRecovery(x) == cluster.RecoveryIMEXDomain
}

// OfDomain reports whether the incident concerns the IMEX domain and not the node.
// The agent and the exporters give an Xid without its text, so for them the GPU's readings decide.
func (i *Incident) OfDomain() bool {
	if i.Recovery != cluster.RecoveryNone {
		return i.Recovery == cluster.RecoveryIMEXDomain && i.Action < ResetGPU
	}
	return (ofNVLink5(i.Cause) || i.Cause.Code == RecoveryChanged) && len(i.GPUs) > 0 &&
		!slices.ContainsFunc(i.GPUs, func(g *fleet.GPU) bool { return g.Recovery() != cluster.RecoveryIMEXDomain })
}

// pickCause picks the cause from the Xids for which counts is true.
func (i *Incident) pickCause(counts func(*cluster.Xid) bool) {
	i.Cause, i.GPUs = nil, nil
	for at := range i.Xids {
		x := &i.Xids[at]
		if m := meaningOf(x); counts(x) && (i.Cause == nil || severity(x, m) > severity(i.Cause, i.Meaning)) {
			i.Cause, i.Meaning = x, m
		}
	}
	for at := range i.Xids {
		x := &i.Xids[at]
		if x.Kind() != i.Cause.Kind() || !counts(x) || meaningOf(x).Recovery == cluster.RecoveryIMEXDomain && i.Action >= ResetGPU {
			continue
		}
		i.Latest = x.At
		if g := i.gpuOf(x); g != nil && !slices.Contains(i.GPUs, g) {
			i.GPUs = append(i.GPUs, g)
		}
	}
	if r := i.lastRecovery(i.Cause); r.OnNode() {
		i.Recovery = r
	}
}

// withdrawn reports whether the driver has since said that x's GPU needs no recovery.
func (i *Incident) withdrawn(x *cluster.Xid) bool {
	return slices.ContainsFunc(i.Node.Xids, func(later cluster.Xid) bool {
		return later.At.After(x.At) && recovered(&later) && i.sameGPU(x, &later)
	})
}

func (i *Incident) sameGPU(x, y *cluster.Xid) bool {
	return x.BusID != "" && x.BusID == y.BusID || i.gpuOf(x) != nil && on(y, i.gpuOf(x))
}

func (i *Incident) gpuOf(x *cluster.Xid) *fleet.GPU {
	if at := slices.IndexFunc(i.Node.Devices, func(g *fleet.GPU) bool { return on(x, g) }); at >= 0 {
		return i.Node.Devices[at]
	}
	return nil
}

func on(x *cluster.Xid, g *fleet.GPU) bool {
	return !x.Switch && (x.BusID != "" && x.BusID == g.BusID || x.UUID != "" && x.UUID == g.UUID)
}

// Device names the device that had the error.
func (i *Incident) Device() string {
	switch {
	case i.Cause.Switch:
		return "an NVSwitch"
	case len(i.GPUs) > 0:
		return fleet.NameGPUs(i.GPUs)
	default:
		return "GPU " + cmp.Or(i.Cause.BusID, i.Cause.UUID)
	}
}

// Summary returns a text such as "GPU 5 fell off the bus (Xid 79)".
func (i *Incident) Summary() string { return i.Device() + " " + i.What + " (" + i.Cause.Name() + ")" }

// Others names the burst's other codes, in the order in which they occurred. It adds the GPU of a code if that is not a GPU of the cause.
func (i *Incident) Others() (names []string) {
	seen := map[string]bool{i.Cause.Name(): true}
	for at := range i.Xids {
		x := &i.Xids[at]
		name := x.Name()
		if seen[name] {
			continue
		}
		seen[name] = true
		if g := i.gpuOf(x); g != nil && !slices.Contains(i.GPUs, g) {
			name += " on " + g.Label()
		}
		names = append(names, name)
	}
	return names
}
