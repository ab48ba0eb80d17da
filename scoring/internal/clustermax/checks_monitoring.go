package clustermax

import (
	"slices"
	"time"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
	"gpuctl/scoring/internal/fleet"
	"gpuctl/scoring/internal/judge"
)

func (a *assessor) flopsEstimate() judge.Outcome {
	return a.everyNode("every GPU reports tensor activity", func(n *fleet.Node) judge.Outcome {
		return a.requireMetrics(n, "tensor activity", cluster.TensorRatio)
	})
}

// everyMonitored checks a criterion about the site's own monitoring, and ignores what gpuctl reads over SSH. While the monitoring
// responds, a node that it lacks fails.
func (a *assessor) everyMonitored(passed string, check func(n *fleet.Node, gpus, host *cluster.ReadStatus) judge.Outcome) judge.Outcome {
	var latest *cluster.Origin
	for _, n := range a.Nodes {
		for _, l := range n.Reads {
			if l.Origin.Fresh(a.Now) && l.Origin.Monitored && (latest == nil || l.Origin.At.After(latest.At)) {
				latest = l.Origin
			}
		}
	}
	if latest == nil {
		return unknown("needs the site's monitoring; connect it with --prometheus")
	}
	return a.everyNode(passed, func(n *fleet.Node) judge.Outcome {
		gpus := a.monitored(n, cluster.GPUSubsystem)
		if latest.RoundTime > 0 && a.notReadYet(n) {
			return unknown("gpuctl reads this fleet in batches, and has not read this node yet")
		}
		if gpus == nil {
			return judge.Failed(latest, "the monitoring has no GPU series for it")
		}
		return check(n, gpus, a.monitored(n, cluster.HostSubsystem))
	})
}

// notReadYet reports whether gpuctl has no fresh answer from the monitoring about a node's GPUs, not even that it has none.
func (a *assessor) notReadYet(n *fleet.Node) bool {
	return !slices.ContainsFunc(n.Reads, func(l cluster.ReadStatus) bool {
		return l.Subsystem == cluster.GPUSubsystem && l.Tried.Fresh(a.Now) && l.Tried.Monitored
	})
}

func (a *assessor) freshMetrics() judge.Outcome {
	const oldest = 2 * time.Minute
	return a.everyMonitored("GPU and host series are under 2 minutes old", func(_ *fleet.Node, gpus, host *cluster.ReadStatus) judge.Outcome {
		if host == nil {
			return judge.Failed(gpus.Origin, "the monitoring has no host series for it")
		}
		for _, l := range []*cluster.ReadStatus{gpus, host} {
			age := l.Origin.Age(a.Now)
			if l.Origin.RoundTime > 0 && l.Problem == "" { // the wait for the next round is gpuctl's delay, not the site's
				age = l.Origin.Lag
			}
			if age > oldest {
				return judge.Failed(l.Origin, "its series are %s old", textfmt.Duration(age))
			}
		}
		return pass(gpus.Origin)
	})
}

type signal struct {
	metric cluster.GPUMetric
	name   string
}

// hasSignals passes a node whose monitoring has the signals for every GPU.
func hasSignals(n *fleet.Node, gpus *cluster.ReadStatus, signals ...signal) judge.Outcome {
	for _, s := range signals {
		switch {
		case gpus.Metrics.Has(s.metric):
		case n.HasMIG() || n.Health > fleet.OK:
			return unknown("its " + s.name + " cannot be checked while a GPU uses MIG or is faulty")
		default:
			return judge.Failed(gpus.Origin, "the monitoring does not keep %s", s.name)
		}
	}
	return pass(gpus.Origin)
}

func (a *assessor) usageMetrics() judge.Outcome {
	return a.everyMonitored("GPU, CPU and memory use are kept", func(n *fleet.Node, gpus, host *cluster.ReadStatus) judge.Outcome {
		if host == nil {
			return judge.Failed(gpus.Origin, "the monitoring has no host series for it")
		}
		return hasSignals(n, gpus, signal{cluster.UtilPercent, "GPU utilisation"}, signal{cluster.MemoryUsedBytes, "GPU memory use"})
	})
}

func (a *assessor) efficiencyMetrics() judge.Outcome {
	return a.everyMonitored("SM activity and link traffic are kept", func(n *fleet.Node, gpus, _ *cluster.ReadStatus) judge.Outcome {
		o := hasSignals(n, gpus,
			signal{cluster.SMActiveRatio, "SM activity"}, signal{cluster.SMOccupancyRatio, "SM occupancy"},
			signal{cluster.PCIeTxBytesPerSecond, "PCIe traffic"}, signal{cluster.NVLinkBytesPerSecond, "NVLink traffic"})
		switch {
		case o.Result != judge.Pass || a.monitored(n, cluster.FabricSubsystem) != nil:
			return o
		case len(n.Ports) > 0:
			return judge.Failed(gpus.Origin, "the monitoring does not keep fabric traffic")
		case n.BestRead(cluster.FabricSubsystem, a.Now) == nil:
			return unknown("it is not known whether it has fabric ports")
		default:
			return o
		}
	})
}
