package nodetests

import (
	"cmp"
	"fmt"
	"regexp"

	"gpuctl/cluster"
	"gpuctl/scoring/internal/benchmarks"
)

var (
	ncclError = regexp.MustCompile(`Test (CUDA|NCCL) failure.*`)
	ncclModel = regexp.MustCompile(`device +\d+ \[[\w:]+\] (.+)`)
)

func judgeNCCL(s *subject, out *cluster.CommandOutput) *outcome {
	m := benchmarks.MeasureAllReduce(out.Stdout)
	missed := s.missedGPUs("it", m.GPUs)
	switch fault := hardwareError.FindString(out.Stdout); {
	case m.Failure != "":
		return fail("%s", m.Failure)
	case fault != "":
		return fail("%s", oneLine(fault))
	case m.Problem != "":
		return unknown("%s%s", m.Problem, because(cmp.Or(ncclError.FindString(out.Stdout), out.Stderr)))
	case out.Code != 0:
		return unknown("its output shows no error, but it exited with %d", out.Code)
	case missed != nil:
		return missed
	case m.GPUs == 1:
		return pass("the results are correct; one GPU has no link to measure")
	case m.Value == 0:
		return unknown("it measured no bandwidth")
	}
	o := pass("all-reduce of %s on %d GPUs", m.Size, m.GPUs)
	o.Value, o.Unit = m.Value, "GB/s"
	model := s.model
	if listed := ncclModel.FindStringSubmatch(out.Stdout); model == "" && listed != nil { // the user can only reach the node through jobs
		model = oneLine(listed[1])
	}
	if model != "" {
		o.Setup = fmt.Sprintf("%d x %s, %s", m.GPUs, model, m.Size)
		o.published = publishedFor(cluster.NCCLTest, gpuHardware(m.GPUs, model))
	}
	return o
}
