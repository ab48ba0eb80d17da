package demo

import (
	"encoding/json"
	"fmt"

	"gpuctl/cluster"
)

// A diagCheck is one test of dcgmi diag. Its problem returns the error that it finds on a GPU, or "".
type diagCheck struct {
	category, name string
	full           bool // only level 3 runs it
	problem        func(*testedGPU) string
}

var diagChecks = []diagCheck{
	{category: "Deployment", name: "software", problem: func(g *testedGPU) string {
		switch {
		case g.has(cluster.RemapFailed):
			return "had uncorrectable memory errors and row remapping failed."
		case g.has(cluster.RemapPending):
			return "had memory errors and row remappings are pending."
		case !g.has(cluster.InfoROMValid):
			return "has a corrupt InfoROM."
		default:
			return ""
		}
	}},
	{category: "Hardware", name: "memory", problem: func(g *testedGPU) string {
		if g.has(cluster.ECCUncorrected) {
			return "had a volatile double-bit ECC error."
		}
		return ""
	}},
	{category: "Integration", name: "pcie", problem: func(g *testedGPU) string {
		if width := g.Readings[cluster.PCIeWidth].Value; width < 16 {
			return fmt.Sprintf("is running at PCI link width %.0fX, which is below the minimum allowed link width of 16.", width)
		}
		return ""
	}},
	{category: "Hardware", name: "diagnostic", full: true, problem: throttled},
	{category: "Stress", name: "targeted_stress", full: true, problem: throttled},
	{category: "Stress", name: "targeted_power", full: true, problem: throttled},
}

func throttled(g *testedGPU) string {
	if g.speed < 0.9 {
		return "had its clocks throttled during the test."
	}
	return ""
}

// dcgmDiag returns the report of dcgmi diag -j, in the format of DCGM 4.
func (s *Sim) dcgmDiag(n *node, level cluster.TestLevel) (out cluster.CommandOutput) {
	const codeDiagError = 226
	type object = map[string]any
	var categories []object
	gpus := s.usableGPUs(n)
	for _, check := range diagChecks {
		if check.full && level != cluster.FullTests {
			continue
		}
		var results []object
		summary := object{"status": "Pass"}
		for i := range gpus {
			result := object{"entity_group": "GPU", "entity_id": gpus[i].Index, "status": "Pass"}
			if problem := check.problem(&gpus[i]); problem != "" {
				result["warnings"] = []object{{"warning": fmt.Sprintf("GPU %d %s", gpus[i].Index, problem)}}
				result["status"], summary["status"], out.Code = "Fail", "Fail", codeDiagError
			}
			results = append(results, result)
		}
		test := object{"name": check.name, "results": results, "test_summary": summary}
		categories = append(categories, object{"category": check.category, "tests": []object{test}})
	}
	report, _ := json.MarshalIndent(object{"DCGM Diagnostic": object{"test_categories": categories}}, "", "\t") // it holds only text and numbers
	out.Stdout = string(report) + "\n"
	return out
}
