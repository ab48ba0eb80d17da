package clustermax

import (
	"strings"

	"gpuctl/cluster"
	"gpuctl/scoring/internal/judge"
)

// Generations of GPU, by family.
const (
	unrecognised = iota
	older
	modern // the H100's generation
	newest
)

func generation(model string) int {
	switch family(model) {
	case "":
		return unrecognised
	case "b200", "b300", "gb200", "gb300", "mi355x":
		return newest
	case "h100", "h200", "h800", "h20", "gh200", "mi300x", "mi325x":
		return modern
	case "l4", "l40", "l40s", "rtx": // as new as an H100, but the criterion classifies only the consumer cards
		if !strings.Contains(model, "GeForce") {
			return unrecognised
		}
	}
	return older
}

func (a *assessor) modernGPUs() judge.Outcome { return a.anyGPU(modern, "the H100's generation") }
func (a *assessor) newestGPUs() judge.Outcome { return a.anyGPU(newest, "the B200's generation") }

// anyGPU passes if any GPU is at least of the given generation. It fails only after every node has been read.
func (a *assessor) anyGPU(least int, name string) judge.Outcome {
	nodes := a.Serving
	o := unknown("no GPU node is known to be in service")
	var doubt string
	for _, n := range nodes {
		l := n.BestRead(cluster.GPUSubsystem, a.Now)
		if l == nil || len(n.GPUs) == 0 {
			doubt = "the GPUs of " + n.Name + " have not been read"
			continue
		}
		switch model := n.GPUs[0].Model; {
		case generation(model) >= least && a.recent(l.Origin) && judge.NodeListFresh(a.Fleet):
			return judge.Outcome{Result: judge.Pass, Origin: l.Origin, Evidence: model + " is in service, for example on " + n.Name}
		case generation(model) >= least:
			doubt = "the readings of " + n.Name + " are out of date"
		case generation(model) == unrecognised:
			doubt = "gpuctl does not know the GPU model of " + n.Name + ": " + model
		default:
			o = judge.Failed(l.Origin, "no GPU of %s or later is in service; %s has %s", name, n.Name, model)
		}
	}
	if doubt != "" {
		return unknown(doubt)
	}
	return o
}
