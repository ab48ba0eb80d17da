package nodetask

import (
	"gpuctl/cluster"
	"gpuctl/sources/internal/shell"
)

// listTests prints the name of each built-in test that is installed, on a line of its own.
const listTests = `command -v dcgmi >/dev/null && echo dcgmi; :`

func addTests(s *shell.Script, _ cluster.Task) { s.Add("dcgmi", "dcgmi diag -r 1 -j") }

func testCommands(cluster.Task) []string { return []string{"dcgmi diag -r 1 -j"} }
