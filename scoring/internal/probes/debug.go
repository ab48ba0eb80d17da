package probes

import (
	"strconv"

	"gpuctl/cluster"
	"gpuctl/scoring/internal/fleet"
	"gpuctl/scoring/internal/judge"
)

var (
	sysctls = script("sysctls", cluster.OnNodes, `
for k in perf_event_paranoid kptr_restrict; do echo "$k=$(cat "/proc/sys/kernel/$k")"; done`)

	profiler = named("ncu").orModule(cudaModules + `|nsight(-?compute)?`)
	dcgmi    = named("dcgmi").orModule(`(cuda-)?dcgm`)
)

func debugRules() []rule {
	return []rule{{
		id: "monitoring.gpu-profiling", aboutJobs: true, probes: []cluster.Probe{driver, environment, modules},
		remedy: "Install Nsight Compute, and load the nvidia module with NVreg_RestrictProfilingToAdminUsers=0.",
		judge: func(s *site) judge.Outcome {
			return s.onNodes("ncu is installed, and any user may read the counters", environment, func(n *fleet.Node, r reply) judge.Outcome {
				return s.withDriver(n, func(d reply) judge.Outcome {
					return all(atMost(d, "profiling-admin-only", "RmProfilingAdminOnly", 0), s.hasTools(r, profiler))
				})
			})
		},
	}, {
		id: "monitoring.debug-tools", aboutJobs: true, probes: []cluster.Probe{sysctls, environment, modules},
		remedy: "Install DCGM and perf, and set kernel.perf_event_paranoid=1 and kernel.kptr_restrict=0. A hardened site may prefer a waiver.",
		judge: func(s *site) judge.Outcome {
			return s.onNodes("dcgmi and perf are installed, and the kernel lets users profile", sysctls, func(n *fleet.Node, r reply) judge.Outcome {
				return all(
					s.ask(n, environment).then(func(r reply) judge.Outcome { return s.hasTools(r, dcgmi, named("perf")) }),
					atMost(r, "perf_event_paranoid", "kernel.perf_event_paranoid", 1), atMost(r, "kptr_restrict", "kernel.kptr_restrict", 0))
			})
		},
	}}
}

func atMost(r reply, key, setting string, maximum int) judge.Outcome {
	switch n, err := strconv.Atoi(r.first(key)); {
	case err != nil:
		return r.unknown("%s could not be read", setting)
	case n > maximum:
		return r.fail("%s is %d", setting, n)
	default:
		return r.pass("%s is %d", setting, n)
	}
}
