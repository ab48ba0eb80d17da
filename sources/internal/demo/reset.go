package demo

import (
	"slices"
	"strings"

	"gpuctl/cluster"
)

// These are exit codes of nvidia-smi.
const (
	smiNotFound    = 6
	smiUnreachable = 15
	smiRefused     = 255
)

// readNow returns a reader of a node's hardware as it is now.
func (s *Sim) readNow(n *node) *nodeReader { return new(s.newNodeReader(n, origin("task", s.now, 0))) }

// resetGPUs does what nvidia-smi --gpu-reset would. It resets nothing unless it can reset all the GPUs.
func (s *Sim) resetGPUs(n *node, uuids []string) cluster.CommandOutput {
	listed := s.readNow(n).gpus()
	var indices []int
	for _, uuid := range uuids {
		at := slices.IndexFunc(listed, func(g cluster.GPU) bool { return g.UUID == uuid })
		if at < 0 {
			return cluster.CommandOutput{Code: smiNotFound, Stdout: "No devices were found\n"}
		}
		switch g := &listed[at]; {
		case g.Readings[cluster.Lost].Value != 0:
			return cluster.CommandOutput{Code: smiUnreachable, Stdout: "Unable to determine the device handle for GPU " + g.BusID + ": GPU is lost.\n"}
		case n.gpuJobs[g.Index] != nil:
			return cluster.CommandOutput{
				Code: smiRefused, Stdout: "The following GPUs could not be reset:\n  GPU " + g.BusID + ": In use by another client\n",
			}
		default:
			indices = append(indices, g.Index)
		}
	}
	n.clearFaults(func(f *fault) bool { return f.clearedByReset && slices.Contains(indices, f.gpu) })
	var said strings.Builder
	for _, i := range indices {
		said.WriteString("GPU " + busIDs[i] + " was successfully reset.\n")
	}
	return cluster.CommandOutput{Stdout: said.String() + "All done.\n"}
}
