package jobreport

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"gpuctl/cluster"
	"gpuctl/scoring/internal/fleet"
)

// Odd is the GPU that differs most from the rest of its job.
type Odd struct {
	GPU *fleet.GPU // nil if the GPUs are alike, or too few to compare
	Why string
}

// outlierRules say how far from the median a GPU must be to be an outlier: a share of the median, or an amount. A negative
// value means below the median.
var outlierRules = []struct {
	metric        cluster.GPUMetric
	what, unit    string
	share, amount float64
}{
	{cluster.ClockMHz, "clock", " MHz", -0.08, 0},
	{cluster.UtilPercent, "utilisation", "%", 0, -30},
	{cluster.UtilPercent, "utilisation", "%", 0, 50},
	{cluster.PowerWatts, "power", " W", -0.25, 0},
	{cluster.TempCelsius, "temperature", " °C", 0, 15},
}

func findOutlier(j *fleet.Job, now time.Time) (odd Odd) {
	for _, g := range j.Devices {
		if g.Health > fleet.OK && (odd.GPU == nil || g.Health > odd.GPU.Health) {
			odd = Odd{g, g.Problem()}
			if g.Readings.Of(cluster.Lost).Set() { // on a job's page, "lost" means lost work
				odd.Why = "the driver cannot reach it"
			}
		}
	}
	if odd.GPU != nil {
		return odd
	}
	const minSamples = 3
	furthest := 1.0
	for _, o := range outlierRules {
		read := slices.DeleteFunc(slices.Clone(j.Devices), func(g *fleet.GPU) bool { return !g.Current(o.metric).Fresh(now) })
		if len(read) < minSamples {
			continue
		}
		slices.SortStableFunc(read, func(a, b *fleet.GPU) int {
			return cmp.Compare(a.Readings.Of(o.metric).Value, b.Readings.Of(o.metric).Value)
		})
		median := read[len(read)/2].Readings.Of(o.metric).Value
		for _, g := range []*fleet.GPU{read[0], read[len(read)-1]} {
			v := g.Readings.Of(o.metric).Value
			if far := (v - median) / (o.amount + o.share*median); far > furthest && !math.IsInf(far, 0) {
				furthest = far
				odd = Odd{g, fmt.Sprintf("its %s is %.0f%s, and the job's median is %.0f%[3]s", o.what, v, o.unit, median)}
			}
		}
	}
	return odd
}

// Fabric describes the network traffic that a job's nodes send.
type Fabric struct {
	BytesPerSecond fleet.Figure // the mean per node
	Percent        float64      // of the capacity of the node's rails
	Shared         bool         // the figures include other jobs' traffic
}

func fabricOf(j *fleet.Job, now time.Time) (f Fabric) {
	if j.State != cluster.Running {
		return f
	}
	var sent, share fleet.Mean
	for _, n := range j.On {
		node, gbps := fleet.Figure{}, 0.0
		for _, p := range n.Rails() {
			if tx := fleet.FigureOf(p.Readings.Of(cluster.TxBytesPerSecond), now); tx.Known {
				node = fleet.Figure{Value: node.Value + tx.Value, Known: true, Stale: node.Stale || tx.Stale}
				gbps += p.BestRateGbps
			}
		}
		sent.Add(node, 1)
		share.Add(fleet.Figure{Value: 100 * node.Value * 8 / 1e9 / gbps, Known: gbps > 0}, 1)
		f.Shared = f.Shared || len(n.Jobs) > 1
	}
	percent, _ := share.Result()
	f.BytesPerSecond, _ = sent.Result()
	f.Percent = percent.Value
	return f
}

// Host says how well a job uses the CPUs and memory that it requested, computed as seff does.
type Host struct {
	CPUs                      int
	MemoryBytes               float64
	CPUPercent, MemoryPercent fleet.Figure
}

func hostOf(j *cluster.Job, record *cluster.JobDetail) Host {
	h := Host{CPUs: j.CPUs, MemoryBytes: j.MemoryBytes}
	if last := len(record.Attempts) - 1; last < 0 || record.Attempts[last].Key != j.Key {
		return h
	}
	// Slurm samples twice a minute by default, so a short job may have no usage at all.
	if ran := cmp.Or(j.End, record.Origin.At).Sub(j.Start) - j.Suspended; ran > 0 && j.CPUs > 0 && (record.CPUSeconds > 0 || record.PeakMemoryBytes > 0) {
		h.CPUPercent = fleet.Figure{Value: 100 * record.CPUSeconds / ran.Seconds() / float64(j.CPUs), Known: true}
	}
	if record.PeakMemoryBytes > 0 && j.MemoryBytes > 0 {
		h.MemoryPercent = fleet.Figure{Value: 100 * record.PeakMemoryBytes / j.MemoryBytes, Known: true}
	}
	return h
}
