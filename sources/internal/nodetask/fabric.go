package nodetask

import "gpuctl/sources/internal/shell"

// addFabric adds the commands that identify the node's ports and their far ends.
func addFabric(*shell.Script) {}
