package activity

import (
	"cmp"
	"math"
	"slices"
	"time"

	"gpuctl/internal/cluster"
	"gpuctl/scoring/internal/fleet"
	"gpuctl/scoring/internal/goodput"
)

// A Period is the mean of a job's nodes over a part of its life. A figure is NaN unless it is known of them all.
type Period struct {
	cluster.Period
	From, To time.Time
	Within   bool // the monitoring's period lies wholly inside the attempt, so it describes no other job before or after
}

// periodsOf returns what the monitoring remembers of an attempt's nodes.
func periodsOf(f *fleet.Fleet, j *cluster.Job) []Period {
	past := f.Snapshot.Activity
	if past == nil || j.Start.IsZero() || len(j.Nodes) == 0 {
		return nil
	}
	nodes := make([][]cluster.Period, len(j.Nodes))
	for i, name := range j.Nodes {
		if nodes[i] = past.Nodes[name]; nodes[i] == nil {
			return nil
		}
	}
	var periods []Period
	ends, share := cmp.Or(j.End, f.Now), 1/float32(len(nodes))
	for i := max(0, int(j.Start.Sub(past.From)/past.Period)); i < len(nodes[0]) && past.At(i).Before(ends); i++ {
		p := Period{From: past.At(i), To: past.At(i + 1), Within: true}
		if p.From.Before(j.Start) {
			p.From, p.Within = j.Start, false
		}
		if p.To.After(ends) {
			p.To, p.Within = ends, false
		}
		for _, node := range nodes {
			p.PeakUtilPercent = max(p.PeakUtilPercent, node[i].PeakUtilPercent)
			p.UtilPercent += share * node[i].UtilPercent
			p.TensorRatio += share * node[i].TensorRatio
			p.ClockMHz += share * node[i].ClockMHz
			p.Watts += share * node[i].Watts
		}
		periods = append(periods, p)
	}
	return periods
}

// holdsWhole reports whether a job has all the GPUs of its nodes, whose figures are then its own.
func holdsWhole(f *fleet.Fleet, j *cluster.Job) bool {
	installed := 0
	for _, name := range j.Nodes {
		n := f.Node(name)
		if n == nil || n.TotalUnknown || j.SharesGPUs {
			return false
		}
		installed += n.GPUsTotal
	}
	return j.GPUs >= installed
}

// Own returns the periods that describe an attempt alone: none if it shares a node.
func Own(f *fleet.Fleet, j *cluster.Job) []Period {
	if !holdsWhole(f, j) {
		return nil
	}
	return slices.DeleteFunc(periodsOf(f, j), func(p Period) bool { return !p.Within })
}

// Energy returns what an attempt's GPUs drew from one time to another, and how many of its GPU-hours
// that covers. Each GPU of a node is charged the same, which on a shared node is an apportioning.
func Energy(f *fleet.Fleet, j *cluster.Job, from, to time.Time) (kWh, gpuHours float64) {
	for _, p := range periodsOf(f, j) {
		if watts := float64(p.Watts); !math.IsNaN(watts) {
			hours := j.HeldGPUs() * goodput.Span{From: p.From, To: p.To}.HoursWithin(from, to)
			kWh, gpuHours = kWh+hours*watts/1000, gpuHours+hours
		}
	}
	return kWh, gpuHours
}
