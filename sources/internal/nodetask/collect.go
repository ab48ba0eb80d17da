package nodetask

import (
	"gpuctl/cluster"
	"gpuctl/sources/internal/shell"
)

const (
	readKernelLog = "dmesg"
	// The safe mode leaves out the queries that can hang on a broken GPU.
	bugReport = "nvidia-bug-report.sh --safe-mode"
)

// addCollection adds the commands that gather the evidence of a fault. They change nothing, and any of them may fail.
func addCollection(s *shell.Script) {
	s.Add(cluster.KernelLogOutput, "timeout 20 "+readKernelLog+" 2>/dev/null || timeout 20 $sudo \"$(command -v "+readKernelLog+")\" || "+
		"timeout 20 journalctl -k -b -q -n 50000 -o short-monotonic | grep .")
	s.Add(cluster.GPUQueryOutput, "timeout -k 2 30 nvidia-smi -q")
	addFabric(s)
	// A report that was cut short is still useful. One of over 64 MiB stays on the node.
	s.Add(cluster.BugReportOutput, `program=$(command -v nvidia-bug-report.sh) || exit 127
timeout -k 5 300 $sudo "$program" --safe-mode >&2
[ "$(wc -c <nvidia-bug-report.log.gz)" -le 67108864 ] || { echo "the report is too large to copy, and is in $PWD" >&2; exit 1; }
base64 nvidia-bug-report.log.gz`)
}
