package benchmarks

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"gpuctl/scoring/internal/judge"
)

func frameworkCriterion() criterion {
	return criterion{
		id:   "networking.framework-speed",
		rule: frameworkSpeed,
		recipe: `# Needs a checkout of deepspeedai/DeepSpeedExamples here, and the results of nccl-tests on as many GPUs.
for test in all_reduce:28 all_gather:23 all_to_all:28; do
  { date -u +%FT%TZ
    srun --nodes=4 --exclusive --ntasks-per-node="${GPUS:-8}" --gpus-per-node="${GPUS:-8}" sh -c '
      [ "$SLURM_PROCID" != 0 ] || echo "hosts: $SLURM_JOB_NODELIST"
      export MASTER_ADDR=$(scontrol show hostnames "$SLURM_JOB_NODELIST" | head -n 1)
      exec python3 "DeepSpeedExamples/benchmarks/communication/${1%:*}.py" --local_rank="$SLURM_LOCALID" \
        --dist=torch --scan --maxsize="${1#*:}" --bw-unit=GBps' - "$test"
  } >"evidence/torch-${test%:*}.txt" 2>&1
done`,
		remedy: "Compare the NCCL version, network plugin and NCCL_ variables that PyTorch gets with those of nccl-tests. " +
			"PyTorch's wheels bring their own NCCL.",
	}
}

// The format is that of benchmarks/communication/utils.py in https://github.com/deepspeedai/DeepSpeedExamples.
var (
	torchStart = regexp.MustCompile(`---- Performance of (\w+) on (\d+) devices`)
	torchUnit  = regexp.MustCompile(`BusBW \((Gbps|GBps)\)`)
	torchRow   = regexp.MustCompile(`(?m)^[\d.]+(?: [KMGT]?B)? +(\d+)x(\d+) +[\d.]+(?: [mu]s)? +[\d.]+ +(\d+\.\d{3})$`)
)

func readDeepSpeed(_, text string) (runs []run) {
	for _, part := range sections(torchStart, text) {
		m, unit := torchStart.FindStringSubmatch(part), capture(torchUnit, part)
		n := run{test: collectiveIn(m[1]), gpus: parseCount(m[2])}
		n.subject = fmt.Sprint(n.test, n.gpus)
		for _, cells := range torchRow.FindAllStringSubmatch(part, -1) {
			elements, _ := number(cells[1])
			rate, _ := number(cells[3])
			p := point{elements * float64(parseCount(cells[2])), rate}
			if n.test == allGather {
				p.bytes *= float64(n.gpus) // DeepSpeed prints each rank's share, and nccl-tests the total
			}
			if unit == "Gbps" {
				p.gbPerSecond /= 8
			}
			n.curve = append(n.curve, p)
		}
		switch {
		case strings.Contains(part, "Traceback (most recent call last)"):
			n.problem = "the run crashed"
		case unit == "" || len(n.curve) == 0 || !strings.HasSuffix(part, "\n"):
			n.problem = "it is cut short"
		case n.test == "":
			n.irrelevant = m[1] + " is not one of the three collectives"
		case n.curve[len(n.curve)-1].bytes < 0.99*gib:
			n.irrelevant = "its messages are too small to fill the links; raise --maxsize"
		}
		runs = append(runs, n)
	}
	return runs
}

func frameworkSpeed(e *evaluation) judge.Outcome {
	return e.combine(e.runs[framework], func(n *run) judge.Outcome {
		var raw *run
		for _, r := range e.runs[collective] {
			if r.usable() && r.test == n.test && r.gpus == n.gpus && r.nodes > 1 && (raw == nil || r.value > raw.value) {
				raw = r
			}
		}
		last := n.curve[len(n.curve)-1]
		if raw == nil {
			return n.unknown("%s %s GB/s, with no result of nccl-tests on %d GPUs of several nodes to compare it with",
				n.test, formatNumber(last.gbPerSecond), n.gpus)
		}
		// The output has no closing line, so require that it reaches the same message size.
		bytes := raw.curve[len(raw.curve)-1].bytes
		i := slices.IndexFunc(n.curve, func(p point) bool { return p.bytes >= 0.99*bytes })
		if i < 0 || n.curve[i].bytes > 4*bytes || raw.value == 0 {
			return n.unknown("it has no %s of about %s, the largest in %s", n.test, formatSize(bytes), raw.origin.Via)
		}
		rate := n.curve[i].gbPerSecond
		o := n.verdict(rate >= passRatio*raw.value, "%s %s GB/s against %s in nccl-tests", n.test, formatNumber(rate), formatNumber(raw.value))
		if o.Result == judge.Pass && raw.origin.At.Before(n.origin.At) {
			o.Origin = raw.origin
			return e.requireRecent(raw, o)
		}
		return o
	}, allReduce, allGather, allToAll)
}
