package kubernetes

// tenantOf returns the account that a pod is charged to: its vCluster, or else its namespace.
// A workload that has no pods yet is asked about by its own metadata.
func tenantOf(m *Meta) string {
	switch name := m.Labels[vclusterLabel]; {
	case name == "":
		return m.Namespace
	case m.Namespace == name, m.Namespace == "vcluster-"+name:
		return name
	default: // tenants often give theirs the same name
		return m.Namespace + "/" + name
	}
}
