package nodetask

import (
	"fmt"
	"time"

	"gpuctl/cluster"
	"gpuctl/sources/internal/shell"
)

// findTools adds the folders in which the tests are usually built or installed.
const findTools = `for folder in /opt /usr/local "$HOME"; do
	PATH=$PATH:$folder/nccl-tests/build:$folder/gpu-burn:$folder/perftest/bin:$folder/perftest
done
`

const findBurn = "command -v gpu_burn || command -v gpu-burn"

// listTests prints the name of each built-in test that is installed, on a line of its own.
const listTests = findTools + `{
! command -v dcgmi >&2 || echo ` + cluster.DiagTest + `
! command -v all_reduce_perf >&2 || echo ` + cluster.NCCLTest + `
! { ` + findBurn + `; } >&2 || echo ` + cluster.BurnTest + `
! command -v ib_write_bw >&2 || echo ` + cluster.RailTest + `
} 2>/dev/null`

// requireIdle defines a function that ends its command unless the GPUs are known to have no process.
// It asks three times, because the processes of the previous test can take a moment to end.
const requireIdle = `require_idle() {
	for try in 1 2 3; do
		if command -v nvidia-smi >/dev/null; then
			processes=$(timeout -k 2 60 nvidia-smi --query-compute-apps=pid,name --format=csv,noheader 2>&1)
		else
			processes=$(ls /sys/class/kfd/kfd/proc 2>/dev/null)
		fi || { echo "nvidia-smi could not list the processes on the GPUs" >&2; exit %[1]d; }
		[ -n "$processes" ] || return 0
		[ $try = 3 ] || sleep 1
	done
	echo "a process is using the GPUs: $(printf '%%s\n' "$processes" | head -n 1)" >&2
	exit %[1]d
}`

// A nccl-tests that was built with MPI would take Slurm's variables to mean that srun launched it as a rank.
const runNCCL = `unset SLURM_JOBID SLURM_JOB_ID SLURM_STEPID SLURM_STEP_ID SLURM_NODELIST
gpus=$(timeout -k 2 60 nvidia-smi -L | grep -c '^GPU ')
NCCL_DEBUG=WARN timeout -k 10 %s %s -g "$gpus"`

// gpu_burn loads its kernel from the working folder. Without -stts, which old builds lack, it sleeps for 30 seconds at the end.
// It prints its progress many times a second, so only the lines that show new work or new errors are kept.
const runBurn = `program=$(readlink -f "$(` + findBurn + `)") && cd "${program%%/*}" || exit 126
grep -q -e -stts "$program" && set -- -stts 5 || set --
said=$(timeout -k 10 %s "$program" "$@" %s); code=$?
printf '%%s\n' "$said" | tr '\r' '\n' |
	awk '{ key = $0; sub(/^[0-9.]+%% /, "", key); sub(/temps:.*/, "", key) } key != last { print } { last = key }' | tail -n 200
exit $code`

// The output goes to a file, because a process that the test leaves behind would keep a pipe open.
const runSiteTest = `unset LC_ALL; cd; export GPUCTL_TEST_LEVEL=%s
said=$(mktemp) || exit 126
timeout -k 10 %s sh -c %s >"$said" 2>&1; code=$?
tail -n 20 "$said"; rm -f "$said"
exit $code`

// A toolTest is a built-in test.
type toolTest struct {
	name    string
	command string // for a person to read
	code    string
}

// toolTests returns the built-in tests of a level. Their time limits add up to less than [cluster.TestPlan.Limit].
func toolTests(level cluster.TestLevel) []toolTest {
	diagLevel, diagLimit := 2, 12*time.Minute
	iterations, ncclLimit := 10, 5*time.Minute
	burnFor := 30 * time.Second
	if level == cluster.FullTests {
		diagLevel, diagLimit = 3, 80*time.Minute
		iterations, ncclLimit = 50, 15*time.Minute
		burnFor = 10 * time.Minute
	}
	diag := fmt.Sprintf("dcgmi diag -r %d -j", diagLevel)
	// nccl-tests leaves out the sizes that the GPU's memory cannot hold.
	nccl := fmt.Sprintf("all_reduce_perf -b 1G -e 16G -f 4 -c 1 -w 2 -n %d", iterations)
	burn := "-tc " + shell.Seconds(burnFor)
	return []toolTest{
		{cluster.DiagTest, diag, "timeout -k 10 " + shell.Seconds(diagLimit) + " " + diag},
		{cluster.NCCLTest, nccl + " -g GPUS", fmt.Sprintf(runNCCL, shell.Seconds(ncclLimit), nccl)},
		{cluster.BurnTest, "gpu_burn " + burn, fmt.Sprintf(runBurn, shell.Seconds(burnFor+2*time.Minute), burn)},
		{cluster.RailTest, writeBandwidth + " -d RAIL localhost", railFunctions + runLoopback},
	}
}

// addTests adds the tests of a task. Each checks first that nothing else is using the GPUs.
func addTests(s *shell.Script, t cluster.Task) {
	s.Line(findTools + fmt.Sprintf(requireIdle, cluster.TestDeclined))
	s.Line("installed=$(" + listTests + ")")
	s.Add(cluster.InstalledOutput, `echo "$installed"`)
	addIfInstalled := func(tool, name, code string) {
		s.Line("case $installed in *" + tool + "*)")
		s.Add(name, "require_idle\n"+code)
		s.Line("esac")
	}
	if t.Tests.Pair != nil {
		addIfInstalled(cluster.RailTest, cluster.PairTest, pairCode(t))
		return
	}
	for _, test := range toolTests(t.Tests.Level) {
		addIfInstalled(test.name, test.name, test.code)
	}
	for _, test := range t.Tests.Site {
		level := shell.Quote(string(t.Tests.Level))
		s.Add(test.Name, "require_idle\n"+fmt.Sprintf(runSiteTest, level, shell.Seconds(test.Limit()), shell.Quote(test.Command)))
	}
}

func testCommands(t cluster.Task) (commands []string) {
	if t.Tests.Pair != nil {
		return pairCommands()
	}
	for _, test := range toolTests(t.Tests.Level) {
		commands = append(commands, test.command)
	}
	for _, test := range t.Tests.Site {
		commands = append(commands, test.Command)
	}
	return commands
}
