package probes

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
	"gpuctl/scoring/internal/fleet"
	"gpuctl/scoring/internal/judge"
)

var (
	driver = script("driver", cluster.OnNodes, `
echo "kernel=$(uname -r)"
sed -n 's/^NVRM version: /driver=/p' /proc/driver/nvidia/version
sed -n 's/^RmProfilingAdminOnly: /profiling-admin-only=/p' /proc/driver/nvidia/params
for m in nvidia_peermem nv_peer_mem efa_nv_peermem; do [ -d "/sys/module/$m" ] && echo "peermem=$m"; done
echo "model=$(cat /sys/bus/pci/drivers/nvidia/*/device | sort -u | tr '\n' ' ')"`)

	// A session that is adopted into a job sees only that job's GPUs.
	gpuList = gpuScript("gpu-list", `
out=$(nvidia-smi -L 2>&1) || echo "error=$(echo "$out" | grep -v '^GPU ' | head -n 1)"
echo "gpus=$(echo "$out" | grep -c '^GPU [0-9]')"
echo "$out" | grep -q '^ *MIG ' && echo mig=yes
grep -qE 'slurm|/job_' /proc/self/cgroup && echo confined=yes`)

	nvrmVersion  = regexp.MustCompile(`\s(\d{3,}\.\d+(?:\.\d+)?)(?:\s|$)`)
	brokenDriver = regexp.MustCompile(`couldn't communicate with the NVIDIA driver|version mismatch|Unable to determine the device handle`)
)

func driverRules() []rule {
	return []rule{{
		id: "lifecycle.gpudirect-enabled", probes: []cluster.Probe{driver, adapters},
		remedy: "Install NVIDIA's open kernel module on Linux 5.12 or later, or load nvidia_peermem at boot.",
		judge: func(s *site) judge.Outcome {
			return s.gpuDirect("the driver offers dma-buf or peer memory", func(r reply) judge.Outcome {
				if r.has("peermem") {
					return r.pass("%s is loaded", r.first("peermem"))
				}
				return dmaBuf(r)
			})
		},
	}, {
		id: "lifecycle.gpudirect-dmabuf", probes: []cluster.Probe{driver, adapters},
		remedy: "Replace the proprietary kernel module with NVIDIA's open one, on Linux 5.12 or later.",
		judge:  func(s *site) judge.Outcome { return s.gpuDirect("the open kernel module offers dma-buf", dmaBuf) },
	}, {
		id: "lifecycle.drivers-ready", aboutJobs: true, probes: []cluster.Probe{gpuList, adapters},
		remedy: "Repair the driver, or drain the nodes that list too few GPUs or RDMA ports.",
		judge: func(s *site) judge.Outcome {
			return judge.EveryNode(s.Fleet, "every GPU and rail is listed by its driver", func(n *fleet.Node) judge.Outcome {
				return all(s.ask(n, gpuList).then(func(r reply) judge.Outcome { return gpusListed(n, r) }), s.ask(n, adapters).then(s.railsListed))
			})
		},
	}}
}

// withDriver applies a check to a node that has NVIDIA's driver.
func (s *site) withDriver(n *fleet.Node, check func(reply) judge.Outcome) judge.Outcome {
	return s.ask(n, driver).then(func(r reply) judge.Outcome {
		if driverVersion(r) == "" {
			return r.unknown("/proc/driver/nvidia/version shows no NVIDIA driver")
		}
		return check(r)
	})
}

func driverVersion(r reply) string {
	if m := nvrmVersion.FindStringSubmatch(r.first("driver")); m != nil {
		return m[1]
	}
	return ""
}

func (s *site) gpuDirect(passed string, check func(reply) judge.Outcome) judge.Outcome {
	return s.onNodes(passed, adapters, func(n *fleet.Node, r reply) judge.Outcome {
		if !r.has("device") {
			return r.fail("it has no RDMA adapter")
		}
		return s.withDriver(n, check)
	})
}

// dmaBuf checks for RDMA over dma-buf, which came with Linux 5.12. Some distributions have backported it.
func dmaBuf(r reply) judge.Outcome {
	switch open := strings.Contains(r.first("driver"), "Open Kernel Module"); {
	case !open && r.has("peermem"):
		return r.fail("the proprietary kernel module has no dma-buf, and relies on %s", r.first("peermem"))
	case !open:
		return r.fail("the proprietary kernel module has no dma-buf, and nvidia_peermem is not loaded")
	case slices.Compare(numbers(r.first("kernel")), []int{5, 12}) < 0:
		return r.unknown("Linux %s is older than 5.12, and may lack dma-buf for RDMA", r.first("kernel"))
	default:
		return r.pass("the open kernel module offers dma-buf")
	}
}

func gpusListed(n *fleet.Node, r reply) judge.Outcome {
	listed, err := strconv.Atoi(r.first("gpus"))
	switch {
	case n.Hypervisor:
		return r.unknown("its GPUs belong to its guests")
	case brokenDriver.MatchString(r.first("error")) && !r.has("confined"):
		return r.fail("nvidia-smi says %q", excerpt(r.first("error")))
	case r.has("error") || err != nil:
		return r.unknown("nvidia-smi says %q", excerpt(r.first("error")))
	case !n.Scheduled || r.has("mig") || n.HasMIG():
		return r.unknown("it is not known how many GPUs it should have")
	case listed >= n.GPUsTotal:
		return r.pass("every GPU is listed")
	case r.has("confined") || listed == 0:
		return r.unknown("this session may see only %d of its %d GPUs", listed, n.GPUsTotal)
	default:
		return r.fail("nvidia-smi lists %d of its %d GPUs", listed, n.GPUsTotal)
	}
}

func (s *site) railsListed(r reply) judge.Outcome {
	switch want, listed := s.declared.References.RailsPerNode, len(r.rails); {
	case want == 0:
		return r.unknown("it has %s; declare references.rails_per_node to check that number", textfmt.Count(listed, "active RDMA port"))
	case listed < want:
		return attested(r.fail("it has %s at its fastest rate, for %s", textfmt.Count(listed, "active RDMA port"), textfmt.Count(want, "rail")))
	default:
		return attested(r.pass("every rail is listed"))
	}
}
