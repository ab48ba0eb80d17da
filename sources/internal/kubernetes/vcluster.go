package kubernetes

import (
	"cmp"
	"encoding/json"
	"fmt"

	"gpuctl/cluster"
)

const (
	vclusterKey = "vcluster.loft.sh/"
	// vclusterLabel names the vCluster. It is set on the vCluster's pods on the host, and on the real nodes that the tenant sees.
	vclusterLabel = vclusterKey + "managed-by"
)

// owners returns an object's owners. For a tenant's pod, they are its owners inside the vCluster, because on the host every
// such pod belongs to the vCluster's Service.
func (m *Meta) owners() (owners []Owner) {
	if m.Labels[vclusterLabel] == "" {
		return m.OwnerReferences
	}
	_ = json.Unmarshal([]byte(m.Annotations[vclusterKey+"owner-references"]), &owners) // a pod that has no owner has no such annotation
	return owners
}

// tenantJobOf returns a job's name as the tenant knows it, with the tenant's own namespace. The pod's name on the host may be hashed.
func tenantJobOf(m *Meta) jobName {
	inside := *m
	inside.Name = cmp.Or(m.Annotations[vclusterKey+"object-name"], m.Annotations[vclusterKey+"name"], m.Name)
	job := ownerOf(&inside, "Pod")
	// A pod group keeps the name of its Workload in the host's Kueue.
	if namespace := cmp.Or(m.Annotations[vclusterKey+"object-namespace"], m.Labels[vclusterKey+"namespace"]); namespace != "" && job.kind != "Workload" {
		job.name = namespace + "/" + job.name
	}
	return job
}

// fake reports whether the node is a placeholder that a vCluster created for its pods to refer to.
func (n *Node) fake() bool { return n.Metadata.Labels[vclusterKey+"fake-node"] == "true" }

// ownedByHost reports whether the node belongs to a vCluster's host, whose other pods are hidden.
func (n *Node) ownedByHost() bool { return n.fake() || n.Metadata.Labels[vclusterLabel] != "" }

// hostHidden returns a notice for a cluster that is read from inside a vCluster.
func (v *view) hostHidden() (text string) {
	for _, n := range v.nodes {
		if n.fake() {
			return "This is a vCluster. Only its host cluster shows how many GPUs its nodes have, and who else uses them."
		} else if n.ownedByHost() {
			text = "This is a vCluster. Only its host cluster shows who else uses its nodes."
		}
	}
	return text
}

// vetHost refuses to cordon a node that the host schedules.
func (v *view) vetHost(changes []cluster.Change) error {
	for _, c := range changes {
		if n := v.nodes[c.Node]; n != nil && n.ownedByHost() {
			return fmt.Errorf("%s belongs to this vCluster's host, which would ignore a change made here; %s it on the host cluster", c.Node, c.Action)
		}
	}
	return nil
}

// tenantOf returns the account that a pod is charged to: its vCluster, or else its namespace. For a workload that has no pods
// yet, pass the workload's metadata.
func tenantOf(m *Meta) string {
	switch name := m.Labels[vclusterLabel]; {
	case name == "":
		return m.Namespace
	case m.Namespace == name, m.Namespace == "vcluster-"+name:
		return name
	default: // tenants often give their vClusters the same name
		return m.Namespace + "/" + name
	}
}
