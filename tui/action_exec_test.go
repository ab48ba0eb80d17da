package tui

import (
	"strings"
	"testing"

	"gpuctl/test/expect"
)

func TestACommandRunsOnTheMarkedNodesAndItsOutputIsGrouped(t *testing.T) {
	story(t, setup{}, func(c *cockpit) {
		c.model.state.marked.toggle("gpu0001", "gpu0002", faulty)
		c.resize(80, 24).press("x").sees("Run a command on 3 nodes?").pause().press("enter").sees("Type the command")
		c.write("nvidia-smi --query-gpu=driver_version --format=csv,noheader").press("enter")
		c.sees("succeeded on 3 of 3 nodes", "2 groups", "gpu[0001-0002] (2 nodes): exit status 0", faulty+" (1 node)")

		c.press("x").write("nvidia-smi -L").pause().press("enter").sees("3 groups")
		expect.Equal(t, strings.Contains(c.screen(), faulty+" (1 node)"), false)
		c.press("G").sees(faulty + " (1 node)")

		c.press("x").write("touch /tmp/x").pause().press("enter").sees("The command failed on 3 nodes", "does not simulate this command")
		c.press("esc")
		expect.Equal(t, c.model.page().id.kind, kindOverview)
	})
}

func TestACommandIsRefusedWhenReadOnly(t *testing.T) {
	story(t, setup{readOnly: true}, func(c *cockpit) { c.selectNode(faulty).press("x").sees("read-only mode is on") })
}
