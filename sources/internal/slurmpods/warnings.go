package slurmpods

import (
	"fmt"
	"slices"

	"gpuctl/cluster"
	"gpuctl/cluster/hostlist"
)

// Warnings describes the side effects of changes to Slurm's nodes. If a node's pod is unknown, it assumes any operator that
// runs another node. If no operator is known, it assumes any operator.
func (j *Joined) Warnings(changes []cluster.Change) []string {
	var seen []Operator
	for _, w := range j.Workers {
		if !slices.Contains(seen, w.Operator) {
			seen = append(seen, w.Operator)
		}
	}
	var notes Notes
	for _, c := range changes {
		for _, o := range []Operator{SUNK, Slinky, Soperator} {
			switch w, found := j.Workers[c.Node]; {
			case o.warning(c) == "":
			case found && w.Operator == o, !found && slices.Contains(seen, o):
				notes.Add(c.Node, o.warning(c))
			case seen == nil:
				notes.Add(c.Node, fmt.Sprintf("gpuctl cannot see what runs its pod, and %s", o.warning(c)))
			}
		}
	}
	return notes.Lines()
}

// Cordon describes the effect of a cordon or an uncordon on the Slurm node that runs on a machine. It refuses a cordon that
// would not really drain the node.
func (o Operator) Cordon(c cluster.Change) (warning string, err error) {
	lifts := c.Action == cluster.Undrain || c.Action == cluster.Undo && !c.Target.Drain
	switch {
	case o == Soperator && !lifts:
		return "", fmt.Errorf("%s runs a Slurm node that soperator manages, which would keep taking jobs after a cordon; %s", c.Node, ThroughSlurm)
	case o == Soperator:
		return "a drain that was made in Slurm stays, and soperator may cordon the machine again", nil
	case lifts:
		return fmt.Sprintf("%s will return its Slurm node to service too, unless that was drained in Slurm", o), nil
	default:
		return fmt.Sprintf("%s will drain its Slurm node too, with a reason of its own; the jobs there keep running, and are not shown here", o), nil
	}
}

// ThroughSlurm is the advice for a user who tries to treat a Slurm node as a pod.
const ThroughSlurm = "add --ssh LOGIN or slurmrestd.url, and drain it through Slurm"

// Notes groups nodes by the message about them.
type Notes struct {
	texts []string
	nodes map[string][]string
}

// Add records a message about a node.
func (n *Notes) Add(node, text string) {
	if n.nodes == nil {
		n.nodes = map[string][]string{}
	}
	if n.nodes[text] == nil {
		n.texts = append(n.texts, text)
	}
	n.nodes[text] = append(n.nodes[text], node)
}

// Lines returns each message once, prefixed by its nodes.
func (n *Notes) Lines() (lines []string) {
	for _, text := range n.texts {
		lines = append(lines, hostlist.Fold(n.nodes[text])+": "+text)
	}
	return lines
}
