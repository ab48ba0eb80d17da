package probes

import (
	"cmp"
	"fmt"

	"gpuctl/cluster"
	"gpuctl/scoring/internal/fleet"
	"gpuctl/scoring/internal/judge"
)

func driftRules() []rule {
	return []rule{{
		id: "reliability.version-drift", probes: []cluster.Probe{driver, gpuVersions, libraries},
		remedy: "Reimage the nodes that differ, or give them the same driver, CUDA, NCCL and RDMA packages as the others.",
		judge: func(s *site) judge.Outcome {
			return s.consistent("nodes with the same GPUs have the same driver, CUDA, NCCL and RDMA stack", driver, s.softwareStack)
		},
	}}
}

func (s *site) softwareStack(n *fleet.Node, r reply) (trait, judge.Outcome) {
	programs, libs := s.ask(n, gpuVersions), s.ask(n, libraries)
	switch problem := cmp.Or(programs.problem, libs.problem); {
	case problem != "":
		return trait{}, r.unknown("%s", problem)
	case driverVersion(r) == "":
		return trait{}, r.unknown("/proc/driver/nvidia/version shows no NVIDIA driver")
	case r.first("model") == "":
		return trait{}, r.unknown("the model of its GPUs could not be read")
	case programs.has("nvcc") && nvcc.version(programs) == "":
		return trait{}, r.unknown("nvcc --version says %q", excerpt(programs.first("nvcc")))
	}
	nccl, _ := library(libs, "libnccl.so.")
	verbs, _ := library(libs, "libibverbs.so.")
	return trait{r.first("model"), fmt.Sprintf("driver %s, CUDA %s, NCCL %s, libibverbs %s and mlx5 %s", driverVersion(r),
		cmp.Or(nvcc.version(programs), "none"), cmp.Or(nccl, "none"), cmp.Or(verbs, "none"), cmp.Or(libs.first("mlx5"), "of the kernel"))}, r.pass("")
}
