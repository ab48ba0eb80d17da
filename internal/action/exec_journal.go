package action

import (
	"strings"

	"gpuctl/cluster"
	"gpuctl/cluster/hostlist"
	"gpuctl/cluster/textfmt"
)

// The journal has one record for each exec, whatever the number of nodes.
// With a record for each node, a few runs on a large cluster would push snoozes and repairs out of the part of the journal that is read.

// execIntent returns the one item that stands for all the nodes of an exec. Its name is their hostlist, unless that is too long for a name.
func execIntent(nodes []string) entryNode {
	list := hostlist.Fold(nodes)
	if isName(list) {
		return entryNode{Name: list}
	}
	return entryNode{Name: textfmt.Count(len(nodes), "node"), Detail: list}
}

// execOutcome returns the outcome of that item, which lists the nodes by how the command ended. It is done only if it is on every node.
func execOutcome(intent entryNode, results []cluster.Result) entryNode {
	effect := cluster.Done
	var endings []string
	nodes := map[string][]string{}
	for _, r := range results {
		ending := string(r.Run.Outcome)
		if r.Run.Exited() {
			ending = r.Detail // the exit status; other details can differ from node to node
		}
		if nodes[ending] == nil {
			endings = append(endings, ending)
		}
		nodes[ending] = append(nodes[ending], r.Node)
		if r.Effect != cluster.Done && effect != cluster.Unconfirmed {
			effect = r.Effect
		}
	}
	for i, ending := range endings {
		endings[i] = hostlist.Fold(nodes[ending]) + ": " + ending
	}
	return entryNode{Name: intent.Name, Result: string(effect), Detail: strings.Join(endings, "; ")}
}
