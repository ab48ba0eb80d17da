package fleet

import (
	"slices"

	"gpuctl/internal/cluster"
)

// MemoryHealthRead reports whether each of a node's GPUs has said if its memory has failed.
func (n *Node) MemoryHealthRead() bool {
	return !slices.ContainsFunc(n.Devices, func(g *GPU) bool {
		r := &g.Readings
		return !r.Of(cluster.Lost).Set() && !r.Of(cluster.ECCUncorrected).Known() && !r.Of(cluster.RemapFailed).Known() && !r.Of(cluster.NeedsReset).Known()
	})
}
