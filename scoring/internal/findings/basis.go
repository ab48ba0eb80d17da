package findings

import (
	"slices"
	"time"

	"gpuctl/cluster"
	"gpuctl/scoring/internal/fleet"
)

// faultSignals are the readings that a source may stop giving while the GPU still answers, by stored name.
var faultSignals = func() map[string]cluster.GPUMetric {
	signals, byName := cluster.FaultMetrics(cluster.FaultIfSet, cluster.FaultIfZero, cluster.FaultByValue), map[string]cluster.GPUMetric{}
	for _, info := range cluster.GPUMetrics() {
		if slices.Contains(signals, info.Metric) {
			byName[info.StoredName] = info.Metric
		}
	}
	return byName
}()

// partNames are the names of the parts in a [cluster.Signal].
var partNames = []string{gpuPart: "gpu", fabricPart: "fabric", storagePart: "storage", jobPart: "job"}

// basisOf returns what must be read again before the finding can be called cleared. A finding disappears when its fault ends,
// but also when its signals can no longer be read. The basis tells the two cases apart.
func basisOf(f *Finding, now time.Time) (basis []cluster.Signal) {
	for _, p := range f.Parts {
		basis = append(basis, basisOf(p, now)...)
	}
	switch {
	case f.part == jobPart:
		for _, n := range f.Jobs[0].On {
			basis = append(basis, cluster.Signal{Node: n.Name, Part: partNames[jobPart]})
		}
	case f.Node != nil && f.part != otherPart:
		own := cluster.Signal{Node: f.Node.Name, Part: partNames[f.part], Devices: partsRead(f.Node, f.part, now)}
		for _, g := range f.gpus {
			own.GPUs = append(own.GPUs, signalOf(g))
		}
		basis = append(basis, own)
	case f.Parts == nil && f.Rule == FabricDown, f.Rule == Drift:
		of := map[string]part{FabricDown: fabricPart, Drift: gpuPart}[f.Rule]
		for _, n := range f.faultyNodes() {
			basis = append(basis, cluster.Signal{Node: n.Name, Part: partNames[of], Devices: partsRead(n, of, now)})
		}
	}
	return basis
}

func signalOf(g *fleet.GPU) cluster.GPUSignal {
	s := cluster.GPUSignal{Index: g.Index}
	for name, m := range faultSignals {
		// A recovery action that came from the driver, and not from an exporter's gauge, is never overwritten with "none", so do not wait for it.
		if r := g.Readings.Of(m); r.Known() && (m != cluster.NeedsReset || r.Origin.Monitored) {
			s.Metrics = append(s.Metrics, name)
		}
	}
	slices.Sort(s.Metrics)
	return s
}

// ReadAgain reports whether all of the signals have current readings. It ignores nodes that have left the cluster.
func ReadAgain(basis []cluster.Signal, f *fleet.Fleet) bool {
	return !slices.ContainsFunc(basis, func(was cluster.Signal) bool {
		n := f.Node(was.Node)
		return n != nil && !readAgain(was, n, f.Now)
	})
}

func readAgain(s cluster.Signal, n *fleet.Node, now time.Time) bool {
	sub, of := cluster.GPUSubsystem, part(max(0, slices.Index(partNames, s.Part)))
	switch of {
	case fabricPart:
		sub = cluster.FabricSubsystem
	case storagePart:
		sub = cluster.HostSubsystem
	default:
	}
	l := n.BestRead(sub, now)
	if l == nil || !l.Origin.Fresh(now) || n.ReadFailure(sub, now) != "" || n.Off || n.PoweringUp || partsRead(n, of, now) < s.Devices {
		return false
	}
	for _, was := range s.GPUs {
		for _, g := range n.Devices {
			gone := func(name string) bool {
				m, known := faultSignals[name]
				return known && !g.Readings.Of(m).Fresh(now)
			}
			if (g.Index == was.Index || was.Index < 0) && (!answers(g, now) || slices.ContainsFunc(was.Metrics, gone)) {
				return false
			}
		}
	}
	return true
}

// partsRead counts the node's GPUs, ports or mounts that have a current state.
func partsRead(n *fleet.Node, of part, now time.Time) int {
	switch of {
	case gpuPart:
		return countFunc(n.Devices, func(g *fleet.GPU) bool { return answers(g, now) || g.Readings.Of(cluster.Lost).Fresh(now) })
	case fabricPart:
		return countFunc(n.Links, func(p *fleet.Port) bool { return p.Readings.Of(cluster.PortState).Fresh(now) })
	case storagePart:
		return countFunc(n.System.Mounts, func(m cluster.Mount) bool {
			return slices.ContainsFunc(m.Readings[:], func(r cluster.Reading) bool { return r.Fresh(now) })
		})
	default:
		return 0
	}
}

func countFunc[T any](all []T, keep func(T) bool) (n int) {
	for _, v := range all {
		if keep(v) {
			n++
		}
	}
	return n
}
