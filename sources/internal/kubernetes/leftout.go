package kubernetes

// leftOut reports whether a pod that has GPUs is no part of any job. Unless it is a slurmd, its GPUs still count as allocated on its node.
func (v *view) leftOut(p *Pod) bool {
	_, isSlurmd := v.slurmd(p)
	return isSlurmd || p.Metadata.Labels["app"] == "nvidia-device-plugin-validator" // the GPU operator's own test of a node
}
