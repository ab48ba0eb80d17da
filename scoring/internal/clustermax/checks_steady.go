package clustermax

import (
	"cmp"
	"slices"
	"time"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
	"gpuctl/scoring/internal/fleet"
	"gpuctl/scoring/internal/goodput"
	"gpuctl/scoring/internal/judge"
)

// weekly applies a check to each node's last seven days. A fault fails the node even if the record is shorter. A pass needs
// all seven days.
func (a *assessor) weekly(passed string, check func(n *fleet.Node, w cluster.Week, origin *cluster.Origin) judge.Outcome) judge.Outcome {
	past := cmp.Or(a.Snapshot.Activity, new(cluster.Activity))
	return judge.EveryNode(a.Fleet, passed, func(n *fleet.Node) judge.Outcome {
		w := past.Weeks[n.Name]
		switch o := check(n, w, past.Origin); {
		case o.Result == judge.Fail:
			return o
		case past.Weeks == nil:
			return unknown("needs a week of node_exporter's series; connect them with --prometheus")
		case o.Result == judge.Pass && !w.Whole:
			return unknown("the monitoring does not reach back seven days")
		case o.Result == judge.Pass && (!past.Origin.Fresh(a.Now) || a.monitored(n, cluster.HostSubsystem) == nil):
			return unknown("its readings are out of date")
		default:
			return o
		}
	})
}

// wasOutOfService reports whether a node has been out of service within the week. If so, maintenance may have caused its faults.
func (a *assessor) wasOutOfService(n *fleet.Node) bool {
	records := a.Snapshot.Accounting
	return records != nil && records.Outages != nil && slices.ContainsFunc(records.Outages.List, func(o cluster.Outage) bool {
		return o.Node == n.Name && (o.End.IsZero() || a.Now.Sub(o.End) < 7*24*time.Hour)
	})
}

func (a *assessor) mountStability() judge.Outcome {
	return a.weekly("no shared mount has failed or gone in seven days", func(n *fleet.Node, w cluster.Week, origin *cluster.Origin) judge.Outcome {
		for i := range n.System.Mounts {
			if m := &n.System.Mounts[i]; m.Shared() && m.Readings[cluster.Stalled].Set() {
				return judge.Failed(m.Readings[cluster.Stalled].Origin, "%s does not answer", m.Path)
			}
		}
		switch {
		case w.FailedMount != "" && a.wasOutOfService(n):
			return unknown(w.FailedMount + " failed within the week, perhaps while the node was out of service")
		case w.FailedMount != "":
			return judge.Failed(origin, "%s failed to answer within the last seven days", w.FailedMount)
		case w.UnreadMount != "":
			return unknown("node_exporter could not read " + w.UnreadMount + " all week; it is hung, or that account may not read it")
		case w.PartialMount != "":
			return unknown(w.PartialMount + " was absent for part of the week, which may be intended")
		case w.Mounts == 0:
			return unknown("the monitoring shows no shared mount on it")
		default:
			return pass(origin)
		}
	})
}

func (a *assessor) networkSteady() judge.Outcome {
	return a.weekly("no Ethernet link has dropped in seven days", func(n *fleet.Node, w cluster.Week, origin *cluster.Origin) judge.Outcome {
		switch {
		case w.Drops > 0 && (w.Rebooted || a.wasOutOfService(n) || a.Now.Sub(n.System.BootedAt) < 7*24*time.Hour):
			return unknown(w.DroppedLink + " has dropped within the week, perhaps as the node was rebooted or worked on")
		case w.Drops > 0:
			return judge.Failed(origin, "%s dropped %s in seven days", w.DroppedLink, textfmt.Count(int(w.Drops), "time"))
		case w.Links == 0:
			return unknown("the monitoring does not count its Ethernet links' drops")
		default:
			return pass(origin)
		}
	})
}

func (a *assessor) chassisSensors() judge.Outcome {
	return a.everyMonitored("fans and board temperatures are kept", func(n *fleet.Node, _, host *cluster.ReadStatus) judge.Outcome {
		switch fans, temps := n.System.Readings[cluster.FanSensors], n.System.Readings[cluster.TempSensors]; {
		case host == nil || !temps.Known():
			return unknown("no IPMI or Redfish series has its name")
		case !temps.Set():
			return judge.Failed(temps.Origin, "the monitoring has no IPMI or Redfish temperature of it")
		case !fans.Set():
			return unknown("the monitoring has its temperatures but no fan, and it may have none")
		default:
			return pass(temps.Origin)
		}
	})
}

const month = 30 * 24 * time.Hour

// recordedSince reports whether the scheduler's accounting is known to go back to a time.
func (a *assessor) recordedSince(from time.Time) bool {
	outages := a.Snapshot.Accounting.Outages
	return outages != nil && !outages.From.After(from.Add(time.Hour))
}

func (a *assessor) measuredUptime() judge.Outcome {
	records := a.Snapshot.Accounting
	if records == nil || records.Outages == nil {
		return unknown("needs the scheduler's record of node outages")
	}
	to := records.Origin.At
	from, nodes, out := to.Add(-month), 0, 0.0
	for _, n := range a.Nodes {
		if n.GPUsTotal > 0 {
			nodes++
		}
	}
	for _, o := range records.Outages.List {
		if n := a.Node(o.Node); n != nil && n.GPUsTotal > 0 && !o.Planned && (!o.End.IsZero() || !n.InService()) {
			out += goodput.Span{From: o.Start, To: cmp.Or(o.End, to)}.HoursWithin(from, to)
		}
	}
	up, promised := 100*(1-out/(float64(nodes)*month.Hours())), a.Declared.References.UptimePercent
	switch {
	case nodes == 0:
		return unknown("no GPU node is known")
	case up < promised && !a.recordedSince(from):
		return judge.Failed(records.Origin, "the nodes were in service for at most %.2f%% of 30 days, and %v%% is promised", up, promised)
	case !a.recordedSince(from):
		return judge.Undecided("the recorded outages reach back only %s, and 30 days are needed",
			textfmt.Duration(max(0, to.Sub(records.Outages.From))))
	case promised == 0:
		return judge.Undecided("the nodes were in service for %.2f%% of 30 days; declare references.uptime_percent to check that", up)
	case up < promised:
		return judge.Failed(records.Origin, "the nodes were in service for %.2f%% of 30 days, and %v%% is promised", up, promised)
	case !a.recent(records.Origin):
		return unknown("the record of outages is out of date")
	default:
		return judge.Passed(records.Origin, "the nodes were in service for %.2f%% of 30 days, and %v%% is promised", up, promised).MarkAttested()
	}
}

// freeCapacity compares the 90th percentile of queue waits with the site's target.
func (a *assessor) freeCapacity() judge.Outcome {
	switch wait := a.Wait; {
	case wait == nil || wait.Target == 0:
		return unknown("needs a target for the queue wait; set queue.target in the config")
	case wait.To.Sub(wait.From) < month || a.Snapshot.Accounting == nil:
		return unknown("needs 30 days of accounting; run `gpuctl score --since 30d`")
	case a.Snapshot.Site.OwnJobsOnly:
		return unknown("other users' jobs are hidden")
	}
	p90, origin, target := a.Wait.Groups[0].P90, a.Snapshot.Queue.Origin, textfmt.Duration(a.Wait.Target)
	switch {
	case p90.Known && p90.Wait > a.Wait.Target:
		return judge.Failed(origin, "one job in ten waits %s or more, and the target is %s", textfmt.Duration(p90.Wait), target)
	case !a.recordedSince(a.Now.Add(-month)):
		return unknown("the accounting records may not reach back 30 days")
	case !p90.Known || p90.Above || !a.recent(origin):
		return unknown("too few jobs have started to tell")
	default:
		return judge.Passed(origin, "nine jobs in ten start within %s, and the target is %s", textfmt.Duration(p90.Wait), target).MarkAttested()
	}
}
