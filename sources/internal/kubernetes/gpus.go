package kubernetes

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// isGPU reports whether a device plugin's resource is a GPU, a slice of one, or a share of either.
func isGPU(name string) bool {
	switch vendor, kind, _ := strings.Cut(strings.TrimSuffix(name, ".shared"), "/"); vendor {
	case "nvidia.com":
		return kind == "gpu" || strings.HasPrefix(kind, "mig-")
	case "amd.com":
		return kind == "gpu" || strings.Contains(kind, "px_nps") // a partition, such as cpx_nps4
	default:
		return false
	}
}

func (c container) hasGPUs() bool {
	return len(c.Resources.Claims) > 0 || slices.ContainsFunc(slices.Collect(maps.Keys(c.Resources.Limits)), func(name string) bool {
		return isGPU(name) && c.Resources.Limits.count(name) > 0
	})
}

// requests returns what the scheduler sets aside for a pod, by resource. An init
// container ends before the others start, unless it is a sidecar.
func (s *podSpec) requests() map[string]int {
	lasting, peak := map[string]int{}, map[string]int{}
	for i, c := range slices.Concat(s.InitContainers, s.Containers) {
		for name := range c.Resources.Limits {
			if n := c.Resources.Limits.count(name); n > 0 && isGPU(name) {
				if peak[name] = max(peak[name], lasting[name]+n); i >= len(s.InitContainers) || c.RestartPolicy == "Always" {
					lasting[name] += n
				}
			}
		}
	}
	return peak
}

// An offer is one of a node's GPU resources.
type offer struct {
	model   string
	devices int // GPUs or slices
	healthy int
	shares  int // that each device is advertised as; 0 if several, and nothing says how many
}

func (n *Node) number(label string) int {
	value, _ := strconv.Atoi(n.Metadata.Labels[label]) // 0 if it is missing
	return bounded(value)
}

// offer goes by the labels of NVIDIA's feature discovery, AMD's node labeller and GKE.
func (n *Node) offer(name string) offer {
	base, renamed := strings.CutSuffix(name, ".shared")
	capacity, count := n.Status.Capacity.count(name), n.number(base+".count")
	replicas := max(n.number(base+".replicas"), n.number("cloud.google.com/gke-max-shared-clients-per-gpu"))
	o := offer{model: n.model(base), shares: 1}
	switch shared := renamed || replicas > 1 || strings.HasSuffix(n.Metadata.Labels[base+".product"], "-SHARED"); {
	case !shared, !renamed && (capacity == count || n.Status.Capacity.count(name+".shared") > 0): // the labels may be ahead of the plugin
	case replicas > 1:
		o.shares = replicas
	case count > 0 && capacity >= count:
		o.shares = capacity / count
	default:
		return offer{model: o.model}
	}
	o.devices, o.healthy = divideUp(capacity, o.shares), divideUp(n.Status.Allocatable.count(name), o.shares)
	if n.Status.Allocatable == nil {
		o.healthy = o.devices
	}
	return o
}

// model names a slice otherwise than its GPU, so that it is never measured against the whole one's peak.
func (n *Node) model(resource string) string {
	labels := n.Metadata.Labels
	vendor, slice, _ := strings.Cut(resource, "/")
	product := cmp.Or(labels["nvidia.com/gpu.product"], labels["cloud.google.com/gke-accelerator"])
	if vendor == "amd.com" {
		product = labels["amd.com/gpu.product-name"]
	}
	if slice == "gpu" {
		slice = cmp.Or(labels["cloud.google.com/gke-gpu-partition-size"], labels["amd.com/compute-memory-partition"])
	}
	if strings.HasPrefix(slice, "spx_") { // a single partition is the whole GPU
		slice = ""
	}
	return strings.Trim(strings.TrimSuffix(product, "-SHARED")+"-"+strings.Replace(slice, "mig-", "MIG-", 1), "-")
}

func divideUp(a, b int) int { return (a + b - 1) / b }

// A holding is the GPUs that a pod has, or asks for.
type holding struct {
	gpus   int     // a slice counts as one, and so does a GPU that it has a share of
	worth  float64 // in whole devices
	shared bool
	model  string
}

// holding counts a share as a whole GPU until the pod has a node, which alone tells the two apart.
func (v *view) holding(p *Pod) holding {
	h := v.claimed(p)
	requests, node := p.Spec.requests(), v.nodes[p.Spec.NodeName]
	for _, name := range slices.Sorted(maps.Keys(requests)) {
		var o offer
		if node != nil {
			o = node.offer(name)
		}
		shares := max(1, o.shares)
		h.gpus, h.worth = h.gpus+divideUp(requests[name], shares), h.worth+float64(requests[name])/float64(shares)
		h.shared, h.model = h.shared || shares > 1 || strings.HasSuffix(name, ".shared"), cmp.Or(h.model, o.model)
	}
	return h
}

// gpusAskedFor counts the GPUs of a pod that is yet to be made.
func (s *podSpec) gpusAskedFor() (gpus int) {
	for _, n := range s.requests() {
		gpus += n
	}
	return gpus
}
