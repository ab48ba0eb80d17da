package sources

import (
	"cmp"
	"os"
	"slices"
	"strings"

	"gpuctl/sources/internal/shell"
)

// login takes the way to a node that its readings take.
func (o *opener) login(node string) []string {
	if err := o.ambiguous(node); err != nil {
		return []string{"sh", "-c", `echo "$0" >&2; exit 1`, node + ": " + err.Error()}
	}
	onward := []string{"ssh", "-t"}
	for _, option := range o.NodesSSHOptions {
		onward = append(onward, "-o", option)
	}
	onward = append(onward, "--", node)
	here, _ := os.Hostname()
	switch {
	case o.conn == nil && (here == node || strings.HasPrefix(here, node+".")):
		return []string{cmp.Or(os.Getenv("SHELL"), "sh")}
	case o.conn == nil:
		return onward
	case o.NodesVia == "direct":
		direct := []string{"ssh", "-t", "-o", "ProxyCommand=" + strings.ReplaceAll(shell.Join(o.conn.Command()...), "%", "%%") + " -W '[%h]:%p' -- " + shell.Quote(o.SSH)}
		if o.SSHConfig != "" {
			direct = append(direct, "-F", o.SSHConfig)
		}
		if user, _, ok := strings.Cut(o.SSH, "@"); ok {
			direct = append(direct, "-l", user)
		}
		return append(direct, "--", node)
	default:
		return slices.Concat(o.conn.Command(), []string{"-t", "--", o.SSH, shell.Join(onward...)})
	}
}
