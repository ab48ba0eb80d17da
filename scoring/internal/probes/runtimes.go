package probes

import (
	"regexp"
	"strings"

	"gpuctl/cluster"
	"gpuctl/scoring/internal/judge"
)

var (
	containerVersions = script("container-versions", cluster.OnNodes, versionsOf("runc containerd dockerd docker nvidia-ctk nvidia-container-cli"))
	gpuVersions       = script("gpu-versions", cluster.OnNodes, versionsOf("dcgmi dcgm-exporter nvcc")+`
pgrep -x dcgm-exporter >/dev/null && echo running=dcgm-exporter`)

	runc         = program{"runc", "runc", regexp.MustCompile(`runc version (\S+)`)}
	dockerEngine = program{"dockerd", "docker", regexp.MustCompile(`Docker version ([^\s,]+)`)}
	toolkit      = program{"nvidia-ctk", "container-toolkit", regexp.MustCompile(`CLI version (\S+)`)}
	toolkitCLI   = program{"nvidia-container-cli", "container-toolkit", regexp.MustCompile(`version: (\S+)`)}
	dcgm         = program{"dcgmi", "dcgm", regexp.MustCompile(`version: (\S+)`)}
	nvcc         = program{"nvcc", "cuda", regexp.MustCompile(`, V(\d\S+)`)}
	// The exporter puts the version of DCGM before its own: 4.5.3-4.8.2.
	exporter = program{"dcgm-exporter", "dcgm-exporter", regexp.MustCompile(`Exporter version (?:[\d.]+-)?(\d+\.\d+\.\d+\S*)`)}
)

func runtimeRules() []rule {
	return []rule{{
		id: "security.container-runtime-floor", probes: []cluster.Probe{containerVersions},
		remedy: "Upgrade runc and Docker Engine to their minimum versions, or record your distribution's backport.",
		judge: func(s *site) judge.Outcome {
			return s.onReplies("runc and Docker, where installed, have the fixes", containerVersions, func(r reply) judge.Outcome {
				parts := s.installed(r, runc, dockerEngine)
				if !r.has("runc") && (r.has("containerd") || r.has("dockerd")) {
					parts = append(parts, r.unknown("it has a container engine whose runc is not on the PATH"))
				}
				if !r.has("dockerd") && r.has("docker") && !strings.Contains(r.first("docker"), "podman") {
					parts = append(parts, r.unknown("it has Docker's client, but dockerd is not on the PATH"))
				}
				return all(append(parts, r.exempt("neither runc nor Docker is installed"))...)
			})
		},
	}, {
		id: "security.container-toolkit-floor", probes: []cluster.Probe{containerVersions},
		remedy: "Upgrade the NVIDIA Container Toolkit, with libnvidia-container, on every node.",
		judge: func(s *site) judge.Outcome {
			return s.onReplies("the NVIDIA Container Toolkit has the fixes", containerVersions, func(r reply) judge.Outcome {
				return all(append(s.installed(r, toolkit, toolkitCLI), r.exempt("the NVIDIA Container Toolkit is not installed"))...)
			})
		},
	}, {
		id: "security.gpu-software-floor", probes: []cluster.Probe{gpuVersions},
		remedy: "Upgrade DCGM, dcgm-exporter and the default CUDA Toolkit to their minimum versions, or remove those that are not used.",
		judge: func(s *site) judge.Outcome {
			return s.onReplies("DCGM, its exporter and CUDA, where installed, have the fixes", gpuVersions, func(r reply) judge.Outcome {
				parts := s.installed(r, dcgm, exporter, nvcc)
				if r.has("running") && !r.has("dcgm-exporter") {
					parts = append(parts, r.unknown("dcgm-exporter runs from a container or is not on the PATH, so its version cannot be read"))
				}
				return all(append(parts, r.exempt("none of DCGM, dcgm-exporter and the CUDA Toolkit is installed"))...)
			})
		},
	}}
}
