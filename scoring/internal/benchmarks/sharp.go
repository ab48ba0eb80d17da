package benchmarks

import (
	"regexp"
	"slices"
	"strings"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
	"gpuctl/scoring/internal/judge"
)

func sharpCriterion() criterion {
	return criterion{
		id:   "networking.sharp",
		rule: sharpInUse,
		recipe: `# Needs nccl-tests, built with MPI=1, on the PATH, and NCCL's SHARP plugin (HPC-X has it).
{ date -u +%FT%TZ
  NCCL_COLLNET_ENABLE=1 NCCL_DEBUG=INFO NCCL_DEBUG_SUBSYS=INIT,ENV,TUNING \
    srun --nodes=4 --exclusive --ntasks-per-node="${GPUS:-8}" --gpus-per-node="${GPUS:-8}" --mpi="${MPI:-pmix}" \
    all_reduce_perf -b 1M -e 4G -f 8 -g 1
} >evidence/sharp.txt 2>&1`,
		remedy: "Check that sharp_am runs beside the subnet manager, and that NCCL loads the SHARP plugin. " +
			"The log's first SHARP error usually names the cause.",
	}
}

// NCCL's count of "collnet channels" proves nothing, because it is also printed without CollNet. A connection alone proves
// nothing either, because it is logged before the switches have agreed. So the log must also show that the algorithm was
// chosen.
var (
	ncclChoice     = regexp.MustCompile(`\d Bytes -> Algo `)
	sharpConnected = regexp.MustCompile(`(?i)via COLLNET/SHARP`)
	// Older versions number the algorithms. Between nodes, NVLS reduces through CollNet and NVLS_TREE does not.
	sharpChosen = regexp.MustCompile(`(?:AllReduce:|INFO) \d+ Bytes -> Algo (?:COLLNET_DIRECT|COLLNET_CHAIN|NVLS|[234]) proto`)
	sharpError  = regexp.MustCompile(`(?i)NCCL WARN .*sharp.*(?:error|fail)|unable to connect to AM`)
)

// sharpUse reads NCCL's own log of a run of nccl-tests.
func sharpUse(test run, text string) run {
	n := run{kind: sharp, subject: "sharp", hosts: test.hosts}
	connected := sharpConnected.MatchString(text)
	switch {
	case !connected && !strings.Contains(text, "NCCL_COLLNET_ENABLE set by environment to 1"):
		n.irrelevant = "it does not show that SHARP was requested; older NCCL does not log that without its SHARP plugin"
	case test.failure != "":
		n.failure = test.failure
	case test.nodes == 1:
		n.irrelevant = "it ran on one node, which needs no switch"
	case test.test != "" && test.test != allReduce:
		n.irrelevant = "it is not an all-reduce"
	case sharpError.MatchString(text) && !sharpChosen.MatchString(text):
		n.failure = "SHARP was requested, and failed to start"
	case sharpError.MatchString(text):
		n.problem = "SHARP was chosen, but it also logged an error"
	case test.nodes == 0 || !ncclEnd.MatchString(text):
		n.problem = "the run did not finish"
	case connected && sharpChosen.MatchString(text):
		n.value, n.summary = 1, "all-reduce ran through SHARP on "+textfmt.Count(test.nodes, "node")
	case connected && ncclChoice.MatchString(text):
		n.irrelevant = "SHARP was connected, but NCCL chose other algorithms; rerun with NCCL_ALGO=CollnetDirect,CollnetChain"
	case connected || !strings.Contains(text, "Init COMPLETE"):
		n.irrelevant = "it does not show which algorithm ran; set NCCL_DEBUG_SUBSYS=INIT,ENV,TUNING"
	case strings.Contains(text, "NCCL_ALGO set by environment") && !strings.Contains(strings.ToLower(text), "environment to collnet"):
		n.irrelevant = "NCCL_ALGO may have ruled SHARP out"
	default:
		n.summary = "SHARP was requested, and NCCL made no connection to it"
	}
	return n
}

func readLoneNCCLLog(_, _ string) []run {
	return unreadable("it is NCCL's log without the output of nccl-tests, which would show that the run finished")
}

func sharpInUse(e *evaluation) judge.Outcome {
	if origin := e.withoutInfiniBand(); origin != nil {
		return judge.Exempt(origin, "no node in service has an InfiniBand port")
	}
	return e.combine(e.runs[sharp], func(n *run) judge.Outcome { return n.verdict(n.value > 0, "%s", n.summary) })
}

// withoutInfiniBand returns the evidence that every node in service lacks InfiniBand, or nil. It uses only telemetry, never a
// result file.
func (e *evaluation) withoutInfiniBand() (origin *cluster.Origin) {
	if !judge.NodeListFresh(e.fleet) {
		return nil
	}
	for _, n := range e.nodes {
		l := n.BestRead(cluster.FabricSubsystem, e.fleet.Now)
		if l == nil || e.fleet.Now.Sub(l.Origin.At) > judge.LiveTTL ||
			slices.ContainsFunc(n.Ports, func(p cluster.KnownPort) bool { return p.LinkLayer != "Ethernet" }) {
			return nil
		}
		origin = l.Origin
	}
	return origin
}
