package e2e

import (
	"fmt"
	"strings"
	"testing"

	"gpuctl/test/expect"
	"gpuctl/test/lab"
)

// The two labs have the same cluster name and the same node names, so only the config tells them apart.
func TestTwoClusters(t *testing.T) {
	t.Parallel()
	atlas, boreas := lab.Start(t), lab.Start(t)
	u := newUser(t).configure(fmt.Sprintf(`
clusters:
  atlas: {ssh: {host: root@login, config: %q}}
  boreas: {ssh: {host: root@login, config: %q}}
  ceres: {ssh: {host: stranger@login, config: %[1]q}}`, atlas.SSHConfig, boreas.SSHConfig))
	states := func(node string) []string {
		a, _ := atlas.NodeState(t, node)
		b, _ := boreas.NodeState(t, node)
		return []string{a, b}
	}

	_, stderr := u.run(2, "drain", "gpu0001", "--reason", "x", "--yes")
	expect.Contains(t, stderr, "choose a cluster with --cluster", "atlas, boreas, ceres")
	u.env = append(u.env, "GPUCTL_SSH=stranger@login") // A variable must not change the address of a named cluster.
	_, stderr = u.run(0, "--cluster", "boreas", "drain", "gpu0001", "--reason", "x", "--yes")
	expect.Contains(t, stderr, "on boreas:")
	expect.Equal(t, states("gpu0001"), []string{"idle", "drained"})
	u.env = u.env[:len(u.env)-1]

	out, stderr := u.run(1, "fleet", "-o", "csv", "--filter", "nodes=4")
	expect.Contains(t, stderr, "ceres: ")
	expect.Equal(t, strings.Count(out, "\n"), 3)
	expect.Contains(t, out, "atlas,ok,slurm,4,32,0,32,0,", "boreas,ok,slurm,4,32,0,24,0,8,")

	term := u.open()
	term.await(`> atlas .* 32 32 0`)
	term.await(`boreas .* 32 24 8`)
	term.press("j\r").await("This is boreas")
	u.run(0, "--cluster", "boreas", "undrain", "gpu0001", "--yes") // To have two of four nodes drained would need --force.
	term.press("2j").await("> gpu0002")
	term.press("dcable").await("scontrol update")
	term.press("\r").await("boreas: gpu0002 is drained")
	expect.Equal(t, states("gpu0002"), []string{"idle", "drained"})
	term.press(":cluster atlas\r").await("This is atlas")
	term.press("u").await("no drain to undo")
	term.press(":cluster ceres\r").await("✖ ceres: ")
	expect.OK(t, term.press("q").cmd.Wait())
	expect.Equal(t, column(u.report("journal"), "cluster"), []any{"boreas", "boreas", "boreas"})
}
