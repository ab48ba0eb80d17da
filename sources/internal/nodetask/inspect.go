package nodetask

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"gpuctl/cluster"
	"gpuctl/sources/internal/shell"
)

const exampleUUID = "GPU-00000000-0000-0000-0000-000000000000"

// rights lists the commands that tasks run as root.
var rights = []struct {
	name, program, args string
	withoutRoot         string // a command that succeeds if the login does not need root for this
}{
	{cluster.ResetRight, "nvidia-smi", "--gpu-reset -i " + exampleUUID, "false"},
	{cluster.PersistenceRight, "nvidia-smi", "-pm 0 -i " + exampleUUID, "false"},
	{cluster.KernelLogRight, readKernelLog, "", readKernelLog + " || journalctl -k -b -q -n 1 | grep ."},
	{cluster.BugReportRight, "nvidia-bug-report.sh", "--safe-mode", "false"},
	{cluster.FabricRight, "ibnetdiscover", "", mayQueryFabric},
}

// Inspect implements the TaskRunner contract.
func (r *Runner) Inspect(ctx context.Context, node string) (cluster.Inspection, error) {
	s := shell.NewScript()
	s.Line(prelude)
	s.Add("boot", "cat /proc/sys/kernel/random/boot_id")
	for _, right := range rights { // sudo -l checks the right and runs nothing
		s.Add(right.name, fmt.Sprintf(`program=$(command -v %s) || exit 127
{ [ -z "$sudo" ] || { %s; } || $sudo -l "$program" %s; } >/dev/null || exit 1`, right.program, right.withoutRoot, right.args))
	}
	s.Add("tests", listTests)
	results, err := run(ctx, s, r.opts.Routes(node))
	if err := cmp.Or(err, results.Get("tests").Err); err != nil {
		return cluster.Inspection{}, err
	}
	found := cluster.Inspection{BootID: strings.TrimSpace(results.Get("boot").Stdout), Tests: strings.Fields(results.Get("tests").Stdout)}
	for _, right := range rights {
		result := results.Get(right.name)
		found.Rights = append(found.Rights, cluster.Right{Name: right.name, Installed: !result.NotFound(), Allowed: result.Err == nil})
	}
	return found, nil
}
