package benchmarks

import (
	"fmt"
	"maps"
	"slices"

	"gpuctl/cluster"
	"gpuctl/scoring/internal/fleet"
)

// testedRails returns runs from the stored results of `gpuctl test --pairs` on the nodes in service.
// For each rail and tool it returns only the worst run, which decides the criterion.
func testedRails(f *fleet.Fleet) (runs []*run) {
	stored, worst := f.Snapshot.Past.TestResults(), map[string]*run{}
	for _, node := range f.ServingNames {
		at := slices.IndexFunc(stored[node], func(r cluster.TestResult) bool { return r.Test == cluster.PairTest && r.Verdict != cluster.TestUnknown })
		if at < 0 || f.Now.Sub(stored[node][at].At) > passTTL {
			continue
		}
		r := &stored[node][at]
		newRun := func() *run {
			origin := &cluster.Origin{Source: "history", Via: "gpuctl test --pairs on " + r.Node + " and " + r.Peer, At: r.At, TTL: passTTL}
			return &run{kind: rail, origin: origin, hosts: []string{r.Node, r.Peer}}
		}
		if r.Verdict == cluster.TestFail && len(r.Rails) == 0 {
			failed := newRun()
			failed.failure = r.Detail
			runs = append(runs, failed)
		}
		keep := func(device, test string, value float64, unit string) {
			key := device + " " + test
			if before := worst[key]; value <= 0 || before != nil && !isWorse(test, value, before.value) {
				return
			}
			n := newRun()
			n.test, n.place, n.value, n.summary = test, device, value, fmt.Sprintf("%s %s %s", key, formatNumber(value), unit)
			worst[key] = n
		}
		for _, speed := range r.Rails {
			keep(speed.Device, writeBandwidth, speed.WriteGbps, "Gb/s")
			keep(speed.Device, readBandwidth, speed.ReadGbps, "Gb/s")
			keep(speed.Device, writeLatency, speed.LatencyMicroseconds, "µs")
		}
	}
	for _, key := range slices.Sorted(maps.Keys(worst)) {
		runs = append(runs, worst[key])
	}
	return runs
}

func isWorse(test string, value, other float64) bool {
	if test == writeLatency {
		return value > other
	}
	return value < other
}
