package benchmarks

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"gpuctl/cluster/textfmt"
	"gpuctl/scoring/internal/judge"
)

func assignmentCriterion() criterion {
	return criterion{
		id: "orchestration.gpu-assignment",
		rule: func(t *evaluation) judge.Outcome {
			return t.combine(t.runs[assignment], func(n *run) judge.Outcome { return n.verdict(n.value > 0, "%s", n.summary) })
		},
		recipe: `{ date -u +%FT%TZ
  srun --nodes=1 --gpus=1 sh -c 'nvidia-smi -L
    env | grep -E "^(CUDA_VISIBLE_DEVICES|SLURMD_NODENAME|SLURM_(GPUS|GPUS_ON_NODE|JOB_ID))=" | LC_ALL=C sort'
} >evidence/gpu-assignment.txt 2>&1`,
		remedy: "Set ConstrainDevices=yes in cgroup.conf and add task/cgroup to TaskPlugin. Each GPU needs its File= in gres.conf, or AutoDetect.",
	}
}

func quickStartCriterion() criterion {
	return criterion{
		id:   "orchestration.quick-start",
		rule: startsQuickly,
		recipe: `# Needs an idle node. Set GPUS to the number that it has.
{ date -u +%FT%TZ
  bash -c 'time -p "$@"' - srun --immediate=10 --nodes=1 --exclusive --gpus-per-node="${GPUS:-8}" \
    sh -c 'env | grep -E "^(SLURM_GPUS_ON_NODE|SLURMD_NODENAME)="'
} >evidence/quick-start.txt 2>&1`,
		remedy: "Time the Prolog scripts and SPANK plugins, and move slow health checks to HealthCheckProgram or the Epilog. " +
			"Check that the GPUs' persistence mode is on.",
	}
}

var (
	variable  = regexp.MustCompile(`(?m)^([A-Z_]+)=(.*)\n`)
	listedGPU = regexp.MustCompile(`(?m)^GPU \d+: |\(UUID: GPU-.*\n`)
	firstGPU  = regexp.MustCompile(`(?m)^GPU 0: `)
	listedMIG = regexp.MustCompile(`(?m)^ +MIG .*\(UUID: `)
	realTime  = regexp.MustCompile(`(?m)^real +(\d+[.,]\d+)\nuser `)
)

// environment parses the output of env.
func environment(text string) map[string]string {
	env := map[string]string{}
	for _, m := range variable.FindAllStringSubmatch(text, -1) {
		env[m[1]] = m[2]
	}
	return env
}

// listedDevices counts the devices that nvidia-smi -L lists. A MIG GPU counts as its slices.
func listedDevices(text string) (gpus int) {
	for line := range strings.Lines(text) {
		if listedGPU.MatchString(line) {
			gpus++
		}
	}
	return max(gpus, len(listedMIG.FindAllString(text, -1)))
}

// jobRun returns a new run for a job on one node. Only a later job on the same node replaces it.
func jobRun(env map[string]string, test string) run {
	node := env["SLURMD_NODENAME"]
	if node == "" {
		return run{passUnproven: "it does not show its node's SLURMD_NODENAME"}
	}
	return run{place: node, hosts: []string{node}, subject: test + " on " + node}
}

func readAssignment(_, text string) []run {
	env, listed := environment(text), listedDevices(text)
	n := jobRun(env, "assignment")
	asked, visible := cmp.Or(env["SLURM_GPUS"], env["SLURM_GPUS_ON_NODE"]), env["CUDA_VISIBLE_DEVICES"]
	switch {
	case env["SLURM_JOB_ID"] == "" || asked == "":
		n.problem = "it does not show a job's SLURM_JOB_ID and SLURM_GPUS"
	case asked != "1" && !strings.HasSuffix(asked, ":1"):
		n.irrelevant = "the job did not ask for one GPU"
	case listed == 0 && !strings.Contains(text, "No devices"):
		n.problem = "it lacks the output of nvidia-smi -L"
	case listed != 1:
		n.summary = "a job that asked for one GPU sees " + textfmt.Count(listed, "GPU")
	case visible == "" || visible == "NoDevFiles" || strings.Contains(visible, ","):
		n.summary = fmt.Sprintf("a job that asked for one GPU has CUDA_VISIBLE_DEVICES=%q", visible)
	case !firstGPU.MatchString(text):
		n.problem = "its list of GPUs lacks its beginning"
	default:
		n.value, n.summary = 1, "a job that asked for one GPU was assigned one, and sees no other"
	}
	return []run{n}
}

// readQuickStart reads POSIX time -p around srun. The job's variables show that it ran, and on how many GPUs.
func readQuickStart(_, text string) []run {
	env := environment(text)
	seconds, ok := number(strings.Replace(capture(realTime, text), ",", ".", 1))
	gpus := parseCount(env["SLURM_GPUS_ON_NODE"])
	n := jobRun(env, textfmt.Count(gpus, "GPU"))
	n.value, n.gpus = seconds, gpus
	n.summary = fmt.Sprintf("an empty job on %s took %s s", textfmt.Count(n.gpus, "GPU"), formatNumber(seconds))
	switch {
	case !ok:
		n.problem = "it is cut short"
	case n.gpus == 0:
		n.problem = "it does not show that a job ran on any GPU"
	case strings.Contains(text, "queued and waiting for resources"):
		n.failUnproven = "it waited in the queue"
	}
	return []run{n}
}

func startsQuickly(e *evaluation) judge.Outcome {
	const limitSeconds = 30
	return e.combine(amended(e.runs[quickStart], func(n *run) {
		if n.place == "" {
			return
		}
		if node := e.fleet.Node(n.place); node == nil || node.GPUCount() == 0 {
			n.passUnproven = "it is not known how many GPUs its node has"
		} else if n.gpus < node.GPUCount() {
			n.passUnproven = fmt.Sprintf("its node has %d", node.GPUCount())
		}
	}), func(n *run) judge.Outcome {
		return n.verdict(n.value < limitSeconds, "%s, and a pass needs under %d s", n.summary, limitSeconds)
	})
}
