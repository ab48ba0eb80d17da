package probes

import (
	"slices"

	"gpuctl/cluster"
	"gpuctl/scoring/internal/fleet"
	"gpuctl/scoring/internal/judge"
)

var (
	everydayTools = []tool{
		named("python3"), named("git"), named("curl"), named("wget"), named("vim"), named("nano"), named("apt-get", "dnf", "yum", "zypper"),
	}
	apptainer = named("apptainer", "singularity").orModule(`apptainer|singularity(-?(ce|pro))?`)
	compiler  = named("nvcc").orModule(cudaModules)

	ncclModule = moduleNamed(`nccl.*|nvhpc.*`)
	gpuModule  = moduleNamed(cudaModules + `|nccl.*|rocm|rccl|hpc-?x.*|ucx|libfabric`)
)

const cudaModules = `cuda(-?toolkit)?|nvhpc.*`

func toolRules() []rule {
	return []rule{{
		id: "lifecycle.ml-ready-defaults", aboutJobs: true, probes: []cluster.Probe{environment, loginTools},
		remedy: "Add python3, git, curl, wget, vim and nano to the images of the login node and the workers.",
		judge: func(s *site) judge.Outcome {
			login := s.onLoginLabelled(loginTools, func(r reply) judge.Outcome {
				o := s.hasTools(r, everydayTools...)
				if o.Result == judge.Fail && !s.runsSlurm() {
					return r.unknown("%s, but may not be part of the cluster", o.Evidence)
				}
				return o
			})
			return s.andLogin(s.nodesHaveTools("the everyday tools are installed", everydayTools...), login)
		},
	}, {
		id: "orchestration.modules", slurm: true, probes: []cluster.Probe{modules},
		remedy: "Install Lmod, with modules for CUDA, NCCL and HPC-X.",
		judge: func(s *site) judge.Outcome {
			return s.onLogin(modules, func(r reply) judge.Outcome {
				if i := slices.IndexFunc(r.facts["module"], gpuModule.MatchString); i >= 0 {
					return r.pass("%s lists %s", r.first("system"), r.facts["module"][i])
				}
				if r.has("system") {
					return r.fail("%s lists no GPU or fabric module", r.first("system"))
				}
				return r.fail("a login shell has no module command")
			})
		},
	}, {
		id: "orchestration.pyxis-enroot", slurm: true, probes: []cluster.Probe{launcher, environment},
		remedy: "Install enroot on the workers, and name the Pyxis plugin in plugstack.conf on every machine.",
		judge: func(s *site) judge.Outcome {
			return all(s.onLogin(launcher, func(r reply) judge.Outcome {
				switch {
				case !r.has("srun"):
					return r.unknown("srun is not on the login node's PATH")
				case !r.has("pyxis"):
					return r.fail("srun has no --container-image")
				default:
					return r.pass("srun has --container-image")
				}
			}), s.nodesHaveTools("enroot is installed", named("enroot")))
		},
	}, {
		id: "orchestration.other-runtimes", slurm: true, probes: []cluster.Probe{environment, modules},
		remedy: "Install Docker and Apptainer on the workers.",
		judge: func(s *site) judge.Outcome {
			return s.nodesHaveTools("Docker and Apptainer are installed", named("docker"), apptainer)
		},
	}, {
		id: "orchestration.build-tools", slurm: true, probes: []cluster.Probe{environment, libraries, modules},
		remedy: "Install the CUDA Toolkit and NCCL on the workers, or offer them as modules.",
		judge: func(s *site) judge.Outcome {
			return s.onNodes("nvcc and NCCL are installed", environment, func(n *fleet.Node, r reply) judge.Outcome {
				return all(s.hasTools(r, compiler), s.ask(n, libraries).then(func(r reply) judge.Outcome {
					if _, ok := library(r, "libnccl.so"); ok {
						return r.pass("it has NCCL")
					}
					return s.inModule(r, "NCCL", ncclModule)
				}))
			})
		},
	}}
}

func (s *site) nodesHaveTools(passed string, tools ...tool) judge.Outcome {
	return s.onReplies(passed, environment, func(r reply) judge.Outcome { return s.hasTools(r, tools...) })
}
