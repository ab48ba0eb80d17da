package findings

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
	"unicode"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
	"gpuctl/scoring/internal/fleet"
	"gpuctl/scoring/internal/mfu"
)

// spinning reports whether a GPU seems to be waiting in a collective: a kernel is always running, but it draws little power and moves no data.
func (a *assessor) spinning(g *fleet.GPU) bool {
	const fullPercent, noTensor, noTraffic, mostSMs = 95, 0.005, 50e6, 0.5
	r := &g.Readings
	if util := g.Current(cluster.UtilPercent); !util.Fresh(a.Now) || util.Value < fullPercent || !r.Of(cluster.PowerWatts).Known() ||
		r.Of(cluster.TensorRatio).Value > noTensor || r.Of(cluster.NVLinkBytesPerSecond).Value > noTraffic || r.Of(cluster.SMActiveRatio).Value > mostSMs {
		return false
	}
	limit := r.Of(cluster.PowerLimitWatts).Value
	if limit == 0 {
		peak, _ := mfu.PeakOf(g.Model)
		limit = peak.Watts
	}
	return 100*r.Of(cluster.PowerWatts).Value < a.HangPowerPercent*limit
}

// suspects returns the GPUs that the job's other GPUs may be waiting for. working reports whether any GPU does work.
func (a *assessor) suspects(j *fleet.Job) (suspects []*fleet.GPU, working bool) {
	for _, g := range j.Devices {
		switch {
		case a.spinning(g):
		case g.Readings.Of(cluster.UtilPercent).Value < IdlePercent || g.Health == fleet.Drain:
			suspects = append(suspects, g)
		default:
			return nil, true
		}
	}
	return suspects, false
}

func mostWait(j *fleet.Job, waiting int) bool { return waiting >= 2 && 2*waiting >= j.GPUs }

func (a *assessor) hung(j *fleet.Job) *Finding {
	suspects, working := a.suspects(j)
	waiting := len(j.Devices) - len(suspects)
	if working || !mostWait(j, waiting) || a.Now.Sub(j.Start) < a.StartupGrace || a.neverHung(j) {
		return nil
	}
	moving, seen := a.movingData(j)
	if moving {
		return nil
	}
	var watts, memory float64
	var origin *cluster.Origin
	for _, g := range j.Devices {
		if a.spinning(g) {
			watts += g.Readings.Of(cluster.PowerWatts).Value
			memory += g.Readings.Of(cluster.MemoryUsedBytes).Value
			origin = g.Readings.Of(cluster.UtilPercent).Origin
		}
	}
	threshold := a.HangAfter
	if !seen { // a long checkpoint would look the same
		threshold *= 3
	}
	lasted := a.steady(condition{JobHung, j.Key.ID, int(j.Start.Unix())}, memory, 0.01, origin.At)
	lasted = min(lasted, a.steadyPower(j, suspects)) // light work also draws little power, but its power varies
	if lasted < threshold {
		return nil
	}
	f := &Finding{
		Rule: JobHung, effect: stalls, Since: origin.At.Add(-lasted), Summary: "looks hung in a collective for " + textfmt.Duration(lasted),
		Evidence: []Evidence{{
			fmt.Sprintf("%s show full utilisation but draw a constant %.0f W each, with no change in memory use and no traffic",
				textfmt.Count(waiting, "GPU"), watts/float64(waiting)),
			origin,
		}},
		fix: "The job's report (`gpuctl job " + j.ID + "`) names the rank that stopped, if gpuctl can find it. " +
			"If the job is stuck, requeue it. gpuctl found no faulty node.",
	}
	for _, g := range suspects {
		if util := g.Readings.Of(cluster.UtilPercent); util.Fresh(a.Now) && len(f.Evidence) < 3 {
			f.Evidence = append(f.Evidence, Evidence{g.Node.Name + " " + g.Label() + " is idle, and may be the rank that the others wait for", util.Origin})
		}
	}
	return f
}

// steadyPower returns how long the power of each of a job's GPUs has stayed about the same.
// It leaves out the suspects, which must be in the same order as j.Devices.
func (a *assessor) steadyPower(j *fleet.Job, suspects []*fleet.GPU) time.Duration {
	const tolerance = 0.15
	c := condition{"steady power", j.Key.ID, int(j.Start.Unix())}
	plateaus := make([]plateau, len(j.Devices))
	if before := a.prev[c].plateaus; len(before) == len(plateaus) {
		copy(plateaus, before)
	}
	lasted := time.Duration(math.MaxInt64)
	for i, g := range j.Devices {
		if len(suspects) > 0 && suspects[0] == g {
			suspects, plateaus[i] = suspects[1:], plateau{}
			continue
		}
		power := g.Readings.Of(cluster.PowerWatts)
		plateaus[i] = plateaus[i].extended(power.Value, tolerance, power.Origin.At)
		lasted = min(lasted, power.Origin.At.Sub(plateaus[i].since))
	}
	a.next[c] = interval{plateaus: plateaus}
	return lasted
}

// neverHung reports whether a job waits by design, for a person or for requests.
func (a *assessor) neverHung(j *fleet.Job) bool {
	named := func(name string) bool {
		return slices.ContainsFunc(strings.FieldsFunc(name, func(r rune) bool { return !unicode.IsLetter(r) }), func(word string) bool {
			return slices.ContainsFunc(a.NeverHung, func(exempt string) bool { return strings.EqualFold(word, exempt) })
		})
	}
	return j.Interactive || named(j.Name) || slices.ContainsFunc(j.Devices, func(g *fleet.GPU) bool {
		return g.Contents != nil && slices.ContainsFunc(g.Contents.Processes, func(p cluster.Process) bool {
			return named(p.Name[strings.LastIndex(p.Name, "/")+1:])
		})
	})
}

// movingData reports whether the job's nodes use their fabric or storage, as they do in a checkpoint.
// seen reports whether all storage traffic is measured.
func (a *assessor) movingData(j *fleet.Job) (moving, seen bool) {
	const backgroundTraffic = 10e6 // bytes per second; logs and monitoring use less than this
	seen = true
	for _, n := range j.On {
		var traffic float64
		for _, p := range n.Links {
			traffic += p.Readings.Of(cluster.TxBytesPerSecond).Value + p.Readings.Of(cluster.RxBytesPerSecond).Value
		}
		measured := false
		for i := range n.System.Mounts {
			m := &n.System.Mounts[i]
			written := m.Readings[cluster.WrittenBytesPerSecond]
			traffic += written.Value + m.Readings[cluster.ReadBytesPerSecond].Value
			measured = measured || written.Fresh(a.Now)
			seen = seen && (written.Fresh(a.Now) || !m.Shared() || m.ReadOnly)
		}
		moving = moving || traffic > backgroundTraffic
		seen = seen && measured
	}
	return moving, seen
}
