package findings

import (
	"fmt"
	"math"
	"slices"
	"time"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
	"gpuctl/scoring/internal/fleet"
)

// busyPercent is the utilisation at which a GPU counts as loaded. Below it, a healthy GPU may lower its clock and its link speed.
const busyPercent = 50

// A lag describes a GPU whose clock is lower than those of the other GPUs in its job.
// The others wait for it at 100% utilisation, so utilisation cannot identify it.
type lag struct {
	gpu      *fleet.GPU
	peersMHz float64
	lasted   time.Duration
}

// lagAverage names the condition that holds a GPU's moving average.
const lagAverage = "trailing"

func (a *assessor) findLags() {
	tracked := map[string]bool{} // the nodes on which some GPU has a moving average
	for c := range a.prev {
		if c.what == lagAverage {
			tracked[c.where] = true
		}
	}
	byJob := make([][]lag, len(a.Placed))
	a.inParallel(len(a.Placed), func(part *assessor, i int) { byJob[i] = part.lagsOf(a.Placed[i], tracked) })
	a.lags = map[*fleet.GPU]lag{}
	for _, l := range slices.Concat(byJob...) {
		a.lags[l.gpu] = l
	}
}

// lagsOf returns the lags of a job's GPUs. It uses a moving average, because the clock of a power-capped GPU fluctuates.
func (a *assessor) lagsOf(j *fleet.Job, tracked map[string]bool) (lags []lag) {
	const fewest = 4
	gpus, clocks := make([]*fleet.GPU, 0, len(j.Devices)), make([]float64, 0, len(j.Devices))
	for _, g := range j.Devices {
		clock := g.Current(cluster.ClockMHz)
		if clock.Fresh(a.Now) && g.Readings.Of(cluster.UtilPercent).Value >= busyPercent && g.Model == j.Devices[0].Model {
			gpus = append(gpus, g)
			clocks = append(clocks, clock.Value)
		}
	}
	if len(gpus) < fewest {
		return nil
	}
	sorted := slices.Clone(clocks)
	slices.Sort(sorted)
	median := sorted[len(sorted)/2]
	for i, g := range gpus {
		under := 100 * (1 - clocks[i]/median)
		trails := under >= a.StragglerPercent/2
		if !trails && !tracked[g.Node.Name] {
			continue
		}
		c, at := condition{lagAverage, g.Node.Name, g.Index}, g.Readings.Of(cluster.ClockMHz).Origin.At
		if (trails || a.prev[c].value >= a.StragglerPercent/2) && a.smooth(c, under, at, time.Minute) >= a.StragglerPercent {
			lags = append(lags, lag{g, median, a.lasted(condition{Straggler + j.ID, g.Node.Name, g.Index}, at)})
		}
	}
	return lags
}

// judgeClocks finds slowed and hot GPUs. It ignores the software power cap, which is normal for a fully loaded GPU.
func (a *assessor) judgeClocks(n *fleet.Node) {
	slowdown := &Finding{Rule: Slowdown, effect: slows, intermittent: true, fix: "Check the node's cooling and power supplies."}
	a.judgeEach(n, slowdown, func(g *fleet.GPU) (s symptom) {
		if reasons := g.Reasons() & cluster.ReasonsHardware; reasons != 0 {
			origin := g.Readings.Of(cluster.ClockReasons).Origin
			lasted := a.recurred(condition{Slowdown, n.Name, g.Index}, origin.At, a.ClearAfter/2)
			s = symptom{
				verdict:  drainIf(lasted >= a.SlowdownDrainAfter),
				problem:  reasons.String(),
				evidence: fmt.Sprintf("%s for %s, %s", g.Reasons(), textfmt.Duration(lasted), a.describeClock(g)),
				origin:   origin,
			}
		}
		return s
	})

	f := &Finding{Rule: Hot, intermittent: true, fix: "Check the GPU's fans, its heat sink or cold plate, and the inlet air temperature."}
	a.judgeEach(n, f, func(g *fleet.GPU) symptom {
		headroom := g.Readings.Of(cluster.HeadroomCelsius)
		s := symptom{verdict: fleet.Watch, problem: "hot"}
		switch {
		case g.Reasons()&cluster.ReasonSWThermal != 0 && g.Readings.Of(cluster.UtilPercent).Value >= IdlePercent:
			s.evidence, s.origin = "throttled by its temperature, "+a.describeClock(g), g.Readings.Of(cluster.ClockReasons).Origin
		case headroom.Set() && headroom.Value <= a.HotHeadroomCelsius: // some healthy GPUs report 0 or less
			s.evidence, s.origin = fmt.Sprintf("%.0f°C below its slowdown temperature, %s", headroom.Value, a.describeClock(g)), headroom.Origin
		default:
			return symptom{}
		}
		if _, lags := a.lags[g]; lags {
			s.problem, f.effect = "hot and throttled to "+a.describeLag(g), slows
		}
		return s
	})

	a.judgeEach(n, &Finding{
		Rule: Straggler, effect: slows, intermittent: true,
		fix: "Check the GPU's power limit, locked clocks and cooling. " +
			"A job runs at the speed of its slowest GPU. With pipeline parallelism, a lower clock can be normal.",
	}, func(g *fleet.GPU) (s symptom) {
		if l, lags := a.lags[g]; lags && l.lasted >= a.StragglerAfter {
			s = symptom{
				verdict:  fleet.Watch,
				problem:  "suspected straggler at " + a.describeLag(g),
				evidence: "slower than the job's other GPUs for " + textfmt.Duration(l.lasted) + ", " + a.describeClock(g),
				origin:   g.Readings.Of(cluster.ClockMHz).Origin,
			}
		}
		return s
	})
}

func (a *assessor) describeLag(g *fleet.GPU) string {
	return fmt.Sprintf("%s MHz (others: %s MHz)", value(g, cluster.ClockMHz), whole(a.lags[g].peersMHz))
}

func (a *assessor) describeClock(g *fleet.GPU) string {
	clock := value(g, cluster.ClockMHz) + " of " + value(g, cluster.MaxClockMHz) + " MHz"
	if _, lags := a.lags[g]; lags {
		clock = a.describeLag(g)
	}
	return fmt.Sprintf("at %s, %s°C and %s of %s W", clock, value(g, cluster.TempCelsius), value(g, cluster.PowerWatts), value(g, cluster.PowerLimitWatts))
}

func value(g *fleet.GPU, m cluster.GPUMetric) string {
	if !g.Readings.Of(m).Known() {
		return "–"
	}
	return whole(g.Readings.Of(m).Value)
}

func whole(v float64) string { return textfmt.Thousands(int(math.Round(v))) }
