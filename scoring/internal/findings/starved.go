package findings

import (
	"fmt"
	"slices"
	"time"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
	"gpuctl/scoring/internal/fleet"
)

// starved finds a job whose GPUs wait for its hosts. It uses a host's readings only if no other job runs on that node.
func (a *assessor) starved(j *fleet.Job) *Finding {
	if !j.UtilPercent.Known || j.UtilPercent.Stale || a.Now.Sub(j.Start) < a.StartupGrace || a.neverHung(j) {
		return nil
	}
	var cpu, iowait cluster.Reading
	var busiest, slowest *fleet.Node
	for _, n := range j.On {
		r := &n.System.Readings
		if len(n.Jobs) > 1 || !r[cluster.CPUPercent].Fresh(a.Now) {
			continue
		}
		if r[cluster.CPUPercent].Value >= cpu.Value {
			cpu, busiest = r[cluster.CPUPercent], n
		}
		if r[cluster.IOWaitPercent].Value >= iowait.Value {
			iowait, slowest = r[cluster.IOWaitPercent], n
		}
	}
	if !cpu.Known() {
		return nil
	}
	// Starved GPUs work in bursts, so the readings are averaged. Readings taken during a checkpoint are skipped.
	paused := !slices.ContainsFunc(j.Devices, func(g *fleet.GPU) bool { return !a.spinning(g) })
	smooth := func(what string, v float64) float64 {
		c := condition{what, j.Key.ID, int(j.Start.Unix())}
		if earlier, ok := a.prev[c]; ok && paused {
			v = earlier.value
		}
		return a.smooth(c, v, cpu.Origin.At, 2*time.Minute)
	}
	util, cpuPercent, iowaitPercent := smooth("util", j.UtilPercent.Value), smooth("cpu", cpu.Value), smooth("iowait", iowait.Value)
	f := &Finding{Rule: JobStarved, effect: slows}
	switch {
	case util >= a.StarvedUtilPercent:
		return nil
	case iowaitPercent >= a.StarvedIOWaitPercent && iowait.Known():
		f.Summary = "waiting for storage"
		f.fix = "The GPUs wait for reads or writes. " +
			"Stage the data on local disks, use fewer and larger files, or check whether other jobs overload the file system."
		f.Evidence = []Evidence{{fmt.Sprintf("the CPUs of %s wait for I/O %.0f%% of the time", slowest.Name, iowaitPercent), iowait.Origin}}
	case cpuPercent >= a.StarvedCPUPercent && util >= IdlePercent:
		f.Summary, f.fix = "waiting for data loading", "The GPUs wait for the CPUs. Preprocess the data before the job, or decode and augment it on the GPU."
		f.Evidence = []Evidence{{fmt.Sprintf("the CPUs of %s are %.0f%% busy", busiest.Name, cpuPercent), cpu.Origin}}
	default:
		return nil
	}
	lasted := a.recurred(condition{JobStarved, j.Key.ID, int(j.Start.Unix())}, cpu.Origin.At, a.ClearAfter/2)
	if lasted < a.StarvedAfter {
		return nil
	}
	f.Summary += fmt.Sprintf(", GPUs %.0f%% busy", util)
	f.Evidence[0].Text = fmt.Sprintf("its GPUs have been about %.0f%% busy for %s, while %s", util, textfmt.Duration(lasted), f.Evidence[0].Text)
	return f
}
