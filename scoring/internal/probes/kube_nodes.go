package probes

import (
	"regexp"
	"time"

	"gpuctl/cluster"
	"gpuctl/scoring/internal/judge"
)

// Sites choose these names freely, so an unknown name proves nothing.
var (
	gpuPlugin  = regexp.MustCompile(`(nvidia|amd|gpu).*(device-plugin|kubelet-plugin)`)
	rdmaPlugin = regexp.MustCompile(`(rdma|sriov|\befa\b).*(device-plugin|\bdp\b)`)
	detector   = regexp.MustCompile(`node-problem-detector|node-monitoring-agent|gpu-health-monitor`)

	gpuResource   = regexp.MustCompile(`^(nvidia\.com/(gpu|mig-)|amd\.com/(gpu|[sdqc]px_))`)
	rdmaResource  = regexp.MustCompile(`rdma|roce|infiniband|mlnx|sriov|/(efa|hostdev|ib)$`)
	plainResource = regexp.MustCompile(`^[^/]*$`) // the kubelet's own resources, such as cpu

	faultCondition = regexp.MustCompile(`(?i)KernelDeadlock|Readonly.?Filesystem|gpu|xid|AcceleratedHardware`)
	plainCondition = regexp.MustCompile(`^(Ready|(Memory|Disk|PID)Pressure|NetworkUnavailable|Slurm.*)$`)

	deviceClasses = kubeList("kube-device-classes", "/apis/resource.k8s.io/v1/deviceclasses", "metadata.name")
)

func kubeNodeRules() []rule {
	return []rule{{
		id: "orchestration.k8s-operators", kubernetes: true, probes: []cluster.Probe{kubeDaemonSets, kubeNodes, deviceClasses},
		remedy: "Install the GPU Operator, and the Network Operator with its RDMA or SR-IOV device plugin.",
		judge: func(s *site) judge.Outcome {
			return all(s.onKubeNodes("pods can request GPUs and RDMA devices", s.allocates),
				s.daemonReady("GPU device plugin", gpuPlugin), s.daemonReady("RDMA device plugin", rdmaPlugin))
		},
	}, {
		id: "reliability.k8s-node-checks", kubernetes: true, probes: []cluster.Probe{kubeDaemonSets, kubeNodes},
		remedy: "Run node-problem-detector, with checks of the GPUs, on every GPU node.",
		judge: func(s *site) judge.Outcome {
			daemon := s.daemonReady("problem detector", detector)
			return s.onKubeNodes("a problem detector sets conditions", func(node *object, r reply) judge.Outcome { return hasDetector(node, r, daemon) })
		},
	}}
}

// daemonReady requires only one ready pod, because the pods on broken, drained nodes are never ready. The nodes in service are
// checked separately.
func (s *site) daemonReady(what string, named *regexp.Regexp) judge.Outcome {
	return s.onKubernetes(kubeDaemonSets, func(k kubeReply) judge.Outcome {
		o := k.unknown("no daemon set is named like a %s", what)
		for i := range k.Items {
			switch set := &k.Items[i]; {
			case !named.MatchString(set.Metadata.Name):
			case set.Status.NumberReady > 0:
				return k.pass("%s is ready", set.Metadata.Name)
			case set.Status.DesiredNumberScheduled > 0:
				o = k.fail("no pod of %s is ready", set.Metadata.Name)
			}
		}
		return o
	})
}

func (s *site) allocates(node *object, r reply) judge.Outcome {
	var gpus, rdma, others bool
	for name, amount := range node.Status.Allocatable {
		switch {
		case amount == "0", plainResource.MatchString(name):
		case gpuResource.MatchString(name):
			gpus = true
		case rdmaResource.MatchString(name):
			rdma = true
		default:
			others = true
		}
	}
	missing := "RDMA device"
	if !gpus {
		missing = "GPU"
	}
	switch {
	case gpus && rdma:
		return r.pass("")
	case others:
		return r.unknown("it offers no %s under a name that gpuctl knows", missing)
	}
	return s.onKubernetes(deviceClasses, func(k kubeReply) judge.Outcome {
		if len(k.Items) > 0 {
			return r.unknown("it has no allocatable %s, though pods may claim one through DRA", missing)
		}
		return r.fail("it has no allocatable %s", missing)
	})
}

// hasDetector accepts a recent heartbeat as proof of a problem detector. For a detector that writes only on a change, it
// relies on the daemon set's outcome.
func hasDetector(node *object, r reply, daemon judge.Outcome) judge.Outcome {
	const recent = 15 * time.Minute // node-problem-detector writes every five minutes
	var fault, other string
	for _, c := range node.Status.Conditions {
		switch {
		case plainCondition.MatchString(c.Type):
		case !faultCondition.MatchString(c.Type):
			other = c.Type
		case r.origin.At.Sub(c.LastHeartbeatTime) < recent:
			return r.pass("")
		default:
			fault = c.Type
		}
	}
	switch {
	case fault != "" && daemon.Result == judge.Unknown:
		return r.unknown("its condition %s has not been written lately, and %s", fault, daemon.Evidence)
	case fault != "":
		return daemon
	case other != "":
		return r.unknown("gpuctl cannot tell what its condition %s stands for", other)
	default:
		return r.fail("it has no condition for a hardware fault")
	}
}
