package findings

import (
	"fmt"
	"time"

	"gpuctl/cluster"
	"gpuctl/cluster/hostlist"
	"gpuctl/cluster/textfmt"
	"gpuctl/scoring/internal/fleet"
)

// IdlePercent is the utilisation under which a GPU is doing nothing.
const IdlePercent = 5

// judgeIdle finds GPUs that a job holds and does not use.
func (a *assessor) judgeIdle(j *fleet.Job) {
	if fleet.LowestUtilPercent(j) >= IdlePercent {
		return
	}
	var idle []*fleet.GPU
	var nodes []string
	var shortest time.Duration
	var hours float64
	for _, g := range j.Devices {
		if lasted, ok := a.idleFor(j, g); ok && lasted >= a.IdleAfter {
			if idle == nil || lasted < shortest {
				shortest = lasted
			}
			idle = append(idle, g)
			nodes = append(nodes, g.Node.Name)
			hours += lasted.Hours()
		}
	}
	if idle == nil {
		return
	}
	for _, g := range idle {
		if g.Problem() == "" {
			g.SetProblem("allocated but idle")
		}
	}
	what := textfmt.Count(len(idle), "GPU")
	if len(idle) < j.GPUs {
		what = fmt.Sprintf("%d of %s", len(idle), textfmt.Count(j.GPUs, "GPU"))
	}
	advice := "Use `gpuctl tell " + j.ID + "` to ask " + j.User + " whether the job still needs these GPUs."
	if j.Key.Scheduler == "slurm" {
		advice += " If it does not, `gpuctl cancel` frees them."
	}
	origin := idle[0].Readings.Of(cluster.UtilPercent).Origin
	a.report(&Finding{
		Rule: GPUsIdle, part: jobPart, effect: slows, Verdict: fleet.Watch, Jobs: []*fleet.Job{j}, GPUsAtStake: len(idle),
		Summary: what + " idle for " + textfmt.Duration(shortest),
		Since:   origin.At.Add(-shortest),
		Cost:    fmt.Sprintf("wastes %s: %.0f GPU-hours so far in %s (%s)", textfmt.Count(len(idle), "GPU"), hours, j.Name, j.User),
		fix:     advice + " The nodes are not at fault.",
		Evidence: []Evidence{{
			fmt.Sprintf("utilisation was under %d%% in every reading, on %s", IdlePercent, hostlist.Fold(nodes)),
			origin,
		}},
	})
}

// idleFor returns how long a GPU has been seen idle in this job.
func (a *assessor) idleFor(j *fleet.Job, g *fleet.GPU) (time.Duration, bool) {
	util, peak := g.Current(cluster.UtilPercent), g.Readings.Of(cluster.PeakUtilPercent)
	if !util.Fresh(a.Now) || util.Value >= IdlePercent { // a gap in the readings does not count as idle time
		return 0, false
	}
	began := util.Origin.At
	if peak.Fresh(a.Now) {
		if peak.Value >= IdlePercent { // the GPU worked between two readings
			return 0, false
		}
		began = peak.Origin.At.Add(-cluster.PeakWindow)
	}
	began = a.since(condition{GPUsIdle, g.Node.Name, g.Index}, began)
	if began.Before(j.Start) {
		began = j.Start
	}
	return util.Origin.At.Sub(began), true
}
