package kubernetes

// leftOut reports whether a pod that has GPUs is no part of any job. Its GPUs still count as allocated on its node.
func leftOut(p *Pod) bool {
	return p.Metadata.Labels["app"] == "nvidia-device-plugin-validator" // the GPU operator's own test of a node
}
