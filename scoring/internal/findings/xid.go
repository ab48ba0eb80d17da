package findings

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
	"gpuctl/scoring/internal/fleet"
	"gpuctl/scoring/internal/xids"
)

// xidRules maps Xids to rules, so that a finding has the same id whether the log or a reading shows it first.
var xidRules = map[cluster.XidKind]string{
	{Code: 79}: GPULost, {Code: 48}: ECC, {Code: 95}: ECC, {Code: 140}: ECC, {Code: 64}: RemapFailed,
	{Message: cluster.AMDLost}: GPULost, {Message: cluster.AMDBadPageLimit}: RemapFailed,
}

// pendingFlags maps each Xid that announces a repair to the reading that says whether the repair is still pending.
var pendingFlags = map[int]cluster.GPUMetric{63: cluster.RemapPending, 160: cluster.RepairPending}

// hasPendingFlag reports whether the incident's GPU has such a reading. The reading then takes precedence over the Xid.
func hasPendingFlag(i *xids.Incident) bool {
	flag, ok := pendingFlags[i.Cause.Code]
	return ok && len(i.GPUs) > 0 && i.GPUs[0].Readings.Of(flag).Known()
}

func (a *assessor) judgeXids(n *fleet.Node, incidents []*xids.Incident) {
	incidents = slices.DeleteFunc(slices.Clone(incidents), (*xids.Incident).OfDomain)
	// The most severe incidents that still apply come first. Among equals the earliest comes first, because it may have caused the rest.
	rank := func(i *xids.Incident) xids.Action {
		if i.Action >= xids.ResetGPU && (a.resolved(i) || a.Now.Sub(i.Latest) > a.XidWindow) {
			return xids.Watch
		}
		return i.Action
	}
	slices.SortStableFunc(incidents, func(x, y *xids.Incident) int { return cmp.Compare(rank(y), rank(x)) })
	for _, i := range incidents {
		age := a.Now.Sub(i.Latest)
		switch explained := a.explainedBy(i); {
		case i.Action == xids.Ignore:
		case explained != nil && rank(i) >= xids.ResetGPU && outranks(i, explained):
			a.supersede(explained, i)
		case explained != nil && (i.Action >= xids.ResetGPU || !i.Application && age <= a.XidRecent):
			a.corroborate(explained, i)
		case i.Cause.Undated:
		case i.Action >= xids.ResetGPU && age <= a.XidWindow:
			a.reportXid(i, a.resolved(i))
		case age > a.XidRecent || a.existing(brokenGPU) != nil:
		case i.Action == xids.RestartJob:
			a.reportJobXid(i)
		case i.Action == xids.Watch && !hasPendingFlag(i):
			a.reportXid(i, true)
		}
	}
	a.judgeXidRepeats(n, incidents)
}

// explainedBy returns the finding that is already about the incident's GPU, or nil.
func (a *assessor) explainedBy(i *xids.Incident) *Finding {
	return a.existing(func(f *Finding) bool {
		flagged := slices.ContainsFunc(i.GPUs, func(g *fleet.GPU) bool { return slices.Contains(f.gpus, g) })
		rule := cmp.Or(xidRules[i.Cause.Kind()], Xid)
		return f.part == gpuPart && (flagged || f.Rule == rule || len(i.GPUs) == 0 && brokenGPU(f))
	})
}

// outranks reports whether a severe incident calls for a stronger action than its GPU's existing finding does.
func outranks(i *xids.Incident, f *Finding) bool {
	current, logged := ruleOrder(f.Rule), ruleOrder(xidRules[i.Cause.Kind()])
	switch {
	case i.Cause.Undated || len(i.GPUs) == 0:
		return false
	case logged >= 0:
		return logged < current || f.Rule == GPUReset
	default: // a pending repair also makes the driver ask for a reset
		return f.effect == affectsNewJobs && i.Cause.Code != xids.RecoveryChanged
	}
}

func ruleOrder(rule string) int {
	return slices.IndexFunc(gpuRules, func(r gpuRule) bool { return r.name == rule })
}

// supersede gives an incident its own finding, so that it does not inherit the advice or the snooze of a less severe one.
func (a *assessor) supersede(lessSevere *Finding, i *xids.Incident) {
	f := a.reportXid(i, false)
	if !slices.ContainsFunc(lessSevere.gpus, func(g *fleet.GPU) bool { return !slices.Contains(i.GPUs, g) }) {
		f.Evidence = append(f.Evidence, lessSevere.Evidence...)
		a.found = slices.DeleteFunc(a.found, func(other *Finding) bool { return other == lessSevere })
	}
}

// resolved reports whether an incident is old, and the driver now says that its GPUs need no recovery.
// The log cannot show this, because a reset writes no line to it.
func (a *assessor) resolved(i *xids.Incident) bool {
	gpus := i.GPUs
	if i.Cause.Switch {
		gpus = i.Node.Devices
	}
	return a.Now.Sub(i.Latest) > a.XidRecent && len(gpus) > 0 && !slices.ContainsFunc(gpus, func(g *fleet.GPU) bool {
		return !g.Readings.Of(cluster.NeedsReset).Fresh(a.Now) || g.Readings.Of(cluster.NeedsReset).Set()
	})
}

// xidEvidence describes an incident. The evidence is as fresh as the last read of the log, because the line is still in the log.
func (a *assessor) xidEvidence(i *xids.Incident) Evidence {
	text := fmt.Sprintf("%s on %s, %s ago", i.Cause.Name(), i.Device(), textfmt.Duration(a.Now.Sub(i.Cause.At)))
	if i.Cause.Undated {
		text = fmt.Sprintf("%s on %s, at an unknown time", i.Cause.Name(), i.Device())
	}
	if others := i.Others(); others != nil {
		text += ", with " + strings.Join(others, ", ")
	}
	if i.Cause.Text != "" {
		text += ": " + i.Cause.Text
	}
	origin := i.Cause.Origin
	for _, l := range i.Node.Reads {
		if l.Origin != nil && l.Origin.Source == origin.Source && l.Origin.At.After(origin.At) {
			origin = l.Origin
		}
	}
	return Evidence{text, origin}
}

// corroborate adds an incident to a finding's evidence. The first severe incident also sets the finding's summary.
func (a *assessor) corroborate(f *Finding, i *xids.Incident) {
	const most = 8
	severe := i.Action >= xids.ResetGPU && !i.Cause.Undated && a.Now.Sub(i.Latest) <= a.XidWindow
	switch {
	case severe && f.Verdict == fleet.Drain:
		f.applyRecovery(i.Recovery)
		f.needsReboot = f.needsReboot || i.Action == xids.Drain
	case i.Investigate && f.fix == nothingToDo:
		f.Summary, f.fix, f.minor = i.Summary(), investigate(i), false
	}
	if severe && f.Reason == "" && !f.NeedsRepair() && len(f.gpus) <= max(1, len(i.GPUs)) {
		f.Summary, f.Reason, f.Since = i.Summary(), i.Cause.Name()+" on "+i.Device(), i.Cause.At
		f.effect = max(f.effect, effectOf(i, f.Jobs))
		f.Evidence = slices.Insert(f.Evidence, 0, a.xidEvidence(i))
	} else if len(f.Evidence) < most {
		f.Evidence = append(f.Evidence, a.xidEvidence(i))
	}
}

const nothingToDo = "No action is needed now. If the error repeats, test the node when it is empty."

// investigate returns the advice for an error whose remedy gpuctl does not know.
func investigate(i *xids.Incident) string {
	if i.Cause.Message != "" {
		return "Look for the cause in the node's kernel log, just before this error. Test the GPU when the node is empty."
	}
	return "gpuctl cannot tell whether the GPU is safe to use. Look up " + i.Cause.Name() + " in NVIDIA's Xid catalog, and run `dcgmi diag -r 3` on the node."
}

// reportXid reports an incident, and returns the finding that holds it.
func (a *assessor) reportXid(i *xids.Incident, minor bool) *Finding {
	f := &Finding{
		Rule: Xid, Verdict: fleet.Drain, effect: stalls, Summary: i.Summary(), Reason: i.Cause.Name() + " on " + i.Device(),
		Since: i.Cause.At, Evidence: []Evidence{a.xidEvidence(i)},
		fix: resetOrRebootNeeded + " If the error comes back, check the hardware.",
	}
	switch at := ruleOrder(xidRules[i.Cause.Kind()]); {
	case minor && i.Action >= xids.ResetGPU:
		f.Verdict, f.effect = fleet.Watch, harmless
		f.fix = "If nobody has reset the GPU since this error, reset it when the node is empty. The driver no longer asks for a recovery action."
	case minor && i.Investigate:
		f.Verdict, f.effect, f.fix = fleet.Watch, harmless, investigate(i)
	case minor:
		f.Verdict, f.effect, f.fix = fleet.Watch, harmless, nothingToDo
	case at >= 0:
		f.Rule, f.fix = gpuRules[at].name, gpuRules[at].fix
	case i.Cause.Code == xids.RecoveryChanged:
		r := remedies[remedyOrder(i.Recovery)]
		f.fix, f.effect, f.needsReboot = r.fix, r.effect, r.needsReboot()
	case i.Action == xids.Drain:
		f.fix, f.needsReboot = rebootNeeded+" If the error comes back, check the hardware.", true
	}
	if !minor {
		f.applyRecovery(i.Recovery)
	}
	if same := a.existing(func(other *Finding) bool { return other.Rule == f.Rule }); same != nil {
		a.corroborate(same, i)
		return same
	}
	f.minor = minor && !i.Investigate
	if len(i.GPUs) > 0 && !minor {
		a.reportGPUs(i.GPUs, i.Cause.Name(), f)
	} else {
		f.Node, f.Jobs, f.part = i.Node, holders(i.Node, i.GPUs), gpuPart
		a.report(f)
	}
	f.effect = min(f.effect, effectOf(i, f.Jobs))
	return f
}

// effectOf returns the effect of a severe incident. A job that started after the incident is at risk, but is not stalled by it.
func effectOf(i *xids.Incident, jobs []*fleet.Job) effect {
	if slices.ContainsFunc(jobs, func(j *fleet.Job) bool { return j.Start.After(i.Latest) }) {
		return risksJobs
	}
	return stalls
}

// reportJobXid reports an error that ends a process and leaves the GPU healthy, if the job of that process is still running.
func (a *assessor) reportJobXid(i *xids.Incident) {
	const margin = 30 * time.Second // allows for clock skew, and gives the job time to exit
	jobs := holders(i.Node, i.GPUs)
	if len(jobs) != 1 || i.Latest.Sub(jobs[0].Start) < margin || a.Snapshot.Queue.Origin.At.Sub(i.Cause.At) < margin {
		return
	}
	f := &Finding{
		Rule: JobXid, Verdict: fleet.Watch, Jobs: jobs, effect: risksJobs, part: jobPart, Since: i.Cause.At,
		Summary: i.Node.Name + " " + i.Summary(), Evidence: []Evidence{a.xidEvidence(i)},
		fix: "Restart the job if it is stuck. One of its processes has died, but the GPU is healthy and the node needs no repair.",
	}
	if i.Application {
		f.fix = "Tell " + jobs[0].User + ". This is usually a bug in the job's code, which " + debugger(i) + " can find. The node needs no repair."
	}
	a.report(f)
}

func debugger(i *xids.Incident) string {
	if i.Cause.Message == cluster.AMDPageFault {
		return "rocgdb"
	}
	return "compute-sanitizer"
}

// judgeXidRepeats finds a GPU that has application errors in the jobs of different users, while the node's other GPUs have none.
func (a *assessor) judgeXidRepeats(n *fleet.Node, incidents []*xids.Incident) {
	if len(incidents) < a.XidRepeats {
		return
	}
	a.judgeEach(n, &Finding{
		Rule: XidRepeats, effect: affectsNewJobs,
		fix: "Test the GPU with `gpuctl test " + n.Name + " --level full` when the node is empty. " +
			"A job's own code usually causes such errors, but here they happen on the same GPU in different jobs.",
	}, func(g *fleet.GPU) (s symptom) {
		jobs, users := map[string]bool{}, map[string]bool{}
		for _, i := range incidents {
			if !i.Application || i.Action != xids.RestartJob || i.Cause.Undated || a.Now.Sub(i.Latest) > a.XidWindow || !slices.Contains(i.GPUs, g) {
				continue
			}
			if j := a.soleJob(n, i.Cause.At); j != nil && len(i.GPUs) == 1 {
				jobs[j.ID], users[j.User], s.origin = true, true, a.xidEvidence(i).Origin
			}
		}
		if len(jobs) < a.XidRepeats || len(users) < 2 {
			return symptom{}
		}
		ids := strings.Join(slices.SortedFunc(maps.Keys(jobs), textfmt.CompareNames), ", ")
		return symptom{
			verdict:  fleet.Watch,
			problem:  "errors in several jobs",
			evidence: fmt.Sprintf("only this GPU had an application error in jobs %s, which belong to %s", ids, textfmt.Count(len(users), "user")),
			origin:   s.origin,
		}
	})
}

// soleJob returns the GPU job that ran on a node at the given time, or nil unless there was exactly one.
func (a *assessor) soleJob(n *fleet.Node, at time.Time) (sole *cluster.Job) {
	if a.Snapshot.Accounting == nil {
		return nil
	}
	for _, j := range a.Snapshot.Accounting.Attempts {
		if j.GPUs > 0 && !j.Start.IsZero() && j.Start.Before(at) && (j.End.IsZero() || j.End.After(at)) && slices.Contains(j.Nodes, n.Name) {
			if sole != nil {
				return nil
			}
			sole = j
		}
	}
	return sole
}
