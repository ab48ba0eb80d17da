package kubernetes

// tenantOf returns the account that a pod is charged to. A workload that has no pods yet is asked about by its own metadata.
func tenantOf(m *Meta) string { return m.Namespace }
