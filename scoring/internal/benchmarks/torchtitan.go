package benchmarks

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"strings"

	"gpuctl/formats/trainlog"
	"gpuctl/scoring/internal/judge"
	"gpuctl/scoring/internal/mfu"
)

func trainingCriterion() criterion {
	return criterion{
		id:   "networking.training-run",
		rule: trainingSpeed,
		recipe: `# Run in a checkout of pytorch/torchtitan. Give its options for the reference's model and parallelism.
: "${TITAN_OPTIONS:?give the options that choose a configuration}"
export TITAN_OPTIONS GPUS="${GPUS:-8}"
{ date -u +%FT%TZ
  srun --nodes=4 --exclusive --ntasks-per-node=1 --gpus-per-node="$GPUS" sh -c '
    [ "$SLURM_PROCID" != 0 ] || echo "hosts: $SLURM_JOB_NODELIST"
    exec torchrun --nnodes 4 --nproc_per_node "$GPUS" --rdzv_backend c10d --rdzv_id "$SLURM_JOB_ID" \
      --rdzv_endpoint "$(scontrol show hostnames "$SLURM_JOB_NODELIST" | head -n 1):29500" \
      -m torchtitan.train $TITAN_OPTIONS --training.steps 200 --metrics.log_freq 10'
} >evidence/torchtitan.txt 2>&1`,
		remedy: "Run the same model on one node. If that is fast, look at the collectives; if not, at the GPUs' clocks and the data loader.",
	}
}

var (
	titanGPU     = regexp.MustCompile(`CUDA capacity: (.+) with [\d.]+GiB`)
	titanMesh    = regexp.MustCompile(`device mesh with \[.*\], \[([\d, ]+)\]`)
	titanDegrees = regexp.MustCompile(`device mesh with parallelism: pp=(\d+), dp_replicate=(\d+), dp_shard=(\d+), cp=(\d+), tp=(\d+)`)
)

func readTorchtitan(_, text string) []run {
	p := new(trainlog.Formats).NewParser()
	_, _ = p.Write([]byte(text)) // it never fails
	p.Flush()
	n := run{log: p.Log(), model: capture(titanGPU, text), gpus: 1}

	degrees := strings.Split(capture(titanMesh, text), ", ")
	if m := titanDegrees.FindStringSubmatch(text); m != nil {
		degrees = m[1:]
	}
	for _, degree := range degrees {
		n.gpus = int(min(int64(n.gpus)*int64(parseCount(degree)), math.MaxInt32))
	}
	n.subject = fmt.Sprintln(n.gpus, n.model)
	steps := n.log.Steps
	if len(steps) == 0 || !strings.Contains(text, "Training completed") {
		n.problem = "the run did not finish"
		return []run{n}
	}
	last := steps[len(steps)-1]
	n.at = last.Time
	switch {
	case last.HasLoss && (math.IsNaN(last.Loss) || math.IsInf(last.Loss, 0)):
		n.problem = "its loss is not a number"
	case n.gpus == 0:
		n.irrelevant = "it does not show its device mesh, so it may have run on one node"
	case len(steps) < 5:
		n.irrelevant = "it logs under 5 steps, too few for a steady speed"
	case n.log.Precision == "fp8" || n.log.Precision == "fp4":
		n.passUnproven = "it trained in " + n.log.Precision + ", and this is a share of the bf16 peak"
	}
	return []run{n}
}

func trainingSpeed(t *evaluation) judge.Outcome {
	const usualGPUs = 8
	runs := amended(t.runs[training], func(n *run) {
		e, err := mfu.EstimateMFU(cmp.Or(n.model, t.onlyModel()), n.gpus, n.log, mfu.Description{})
		n.value, n.summary = e.Percent, fmt.Sprintf("MFU %.1f%% on %d GPUs", e.Percent, n.gpus)
		switch {
		case err != nil:
			n.irrelevant = "its MFU cannot be computed: it has no TFLOP/s, or its GPU's peak is not known"
		case n.gpus <= cmp.Or(t.maxGPUs, usualGPUs):
			n.irrelevant = n.summary + ", which fit in one node"
		case e.Percent > 100:
			n.problem = n.summary + ", which no GPU reaches"
		}
	})
	return t.combine(runs, func(n *run) judge.Outcome { return n.against(t.References.TrainingMFUPercent, "training_mfu_percent") })
}

// onlyModel returns the model of every GPU in service, or "" if they differ or a node's have not been read.
func (e *evaluation) onlyModel() (model string) {
	for _, n := range e.nodes {
		if len(n.GPUs) == 0 || model != "" && n.GPUs[0].Model != model {
			return ""
		}
		model = n.GPUs[0].Model
	}
	return model
}
