package nodetests

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gpuctl/cluster"
)

// The format is that of gpu_burn-drv.cpp in https://github.com/wilicc/gpu-burn.
var (
	burnVerdict  = regexp.MustCompile(`(?m)^\s*GPU (\d+): (OK|FAULTY)\s*$`)
	burnProgress = regexp.MustCompile(`proc'd: ([^\r\n]*?)errors:`)
	burnWork     = regexp.MustCompile(`(-?\d+) \((\d{1,9}) Gflop/s\)`)
	burnNoStart  = regexp.MustCompile(`Couldn't init a GPU test.*`)
)

func judgeBurn(s *subject, out *cluster.CommandOutput) *outcome {
	var faulty []string
	verdicts := burnVerdict.FindAllStringSubmatch(out.Stdout, -1)
	for _, m := range verdicts {
		if m[2] == "FAULTY" {
			faulty = append(faulty, m[1])
		}
	}
	text := out.Stdout + "\n" + out.Stderr
	fault, noStart := hardwareError.FindString(text), burnNoStart.FindString(text)
	rates := burnRates(out.Stdout)
	idle := slices.IndexFunc(rates, func(r []float64) bool { return len(r) == 0 })
	switch missed := s.missedGPUs("it", min(len(verdicts), len(rates))); {
	case fault != "":
		return fail("%s", oneLine(fault))
	case noStart != "": // gpu_burn also calls that GPU faulty
		return unknown("%s", oneLine(noStart))
	case strings.Contains(text, "(DIED!)") && !cutShort(out):
		return fail("the worker of a GPU died%s", because(out.Stderr))
	case faulty != nil:
		return fail("wrong results on GPU %s", strings.Join(faulty, ", "))
	case strings.Contains(text, "(WARNING!)"):
		return fail("a GPU gave wrong results")
	case verdicts == nil || rates == nil || out.Code != 0:
		return unknown("it did not finish%s", because(out.Stderr))
	case missed != nil:
		return missed
	case idle >= 0: // gpu_burn calls that GPU OK
		return unknown("GPU %d finished no work", idle)
	}
	most := len(slices.MaxFunc(rates, func(a, b []float64) int { return cmp.Compare(len(a), len(b)) }))
	// gpu_burn also calls a GPU OK whose worker hangs. One batch more or less means nothing in a short run.
	if stuck := slices.IndexFunc(rates, func(r []float64) bool { return 2*(len(r)+1) < most }); stuck >= 0 {
		return fail("GPU %d finished too few batches: %d, and another finished %d", stuck, len(rates[stuck]), most)
	}
	return s.burnSpeed(rates)
}

// burnRates returns, for each GPU, the Gflop/s of each batch of work that it finished.
func burnRates(text string) (rates [][]float64) {
	var done []string
	for _, line := range burnProgress.FindAllStringSubmatch(text, -1) {
		for gpu, m := range burnWork.FindAllStringSubmatch(line[1], -1) {
			if gpu == len(rates) {
				rates, done = append(rates, nil), append(done, "0")
			}
			if m[1] != done[gpu] {
				rate, _ := strconv.ParseFloat(m[2], 64) // the pattern allows only digits
				rates[gpu], done[gpu] = append(rates[gpu], rate), m[1]
			}
		}
	}
	return rates
}

// burnSpeed returns a pass with the speed of the slowest GPU.
func (s *subject) burnSpeed(rates [][]float64) *outcome {
	var speeds []float64
	for _, own := range rates {
		if len(own) < 2 {
			return pass("no wrong results; the run was too short to measure the speed")
		}
		speeds = append(speeds, median(own[1:])/1000) // the first batch includes the time to start
	}
	slowest := slices.Index(speeds, slices.Min(speeds))
	o := pass("no wrong results; the slowest is GPU %d", slowest)
	o.Value, o.Unit = speeds[slowest], "TFLOP/s"
	if model := cmp.Or(s.model, s.gpuType); model != "" {
		o.Setup = fmt.Sprintf("%d x %s, %s", len(speeds), model, cmp.Or(s.level, cluster.QuickTests))
	}
	if others := slices.Delete(speeds, slowest, slowest+1); len(others) >= minPeers {
		o.ownGPUs = reference{median(others), "the node's other GPUs"}
	}
	return o
}
