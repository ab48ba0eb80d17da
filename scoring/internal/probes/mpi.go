package probes

import (
	"regexp"

	"gpuctl/cluster"
	"gpuctl/scoring/internal/judge"
)

var (
	// Neither option starts a job. --container belongs to Slurm, and --container-image to Pyxis.
	launcher = script("launcher", cluster.OnLogin, `
if command -v srun >/dev/null; then
  help=$(srun --help) || exit
  plugins=$(srun --mpi=list 2>&1) || { echo "$plugins" >&2; exit 1; }
  echo srun=yes
  echo "$help" | grep -q -e --container-image && echo pyxis=yes
  echo "$plugins" | grep -qE '^(srun:)?[[:space:]]*pmix(_v[0-9]+)?$' && echo pmix=yes
fi`)

	tunedMPI  = regexp.MustCompile(`(?i)hpc-?x|open ?mpi|mvapich`)
	mpiModule = moduleNamed(`hpc-?x.*|open-?mpi.*|mvapich.*|nvhpc|nvhpc-(hpcx|openmpi).*|cray-mpich`)
)

func mpiRules() []rule {
	return []rule{{
		id: "networking.mpi", aboutJobs: true, probes: []cluster.Probe{environment, modules, launcher},
		remedy: "Put HPC-X on the PATH or in a module, and build Slurm with PMIx.",
		judge: func(s *site) judge.Outcome {
			return s.andLogin(s.onReplies("a tuned MPI, such as HPC-X, is on the PATH or in a module", environment, s.hasMPI), s.onLogin(launcher, s.hasPMIx))
		},
	}}
}

func (s *site) hasMPI(r reply) judge.Outcome {
	if tunedMPI.MatchString(r.first("mpirun")) {
		return r.pass("it has %s", r.first("mpirun"))
	}
	o := s.inModule(r, "MPI", mpiModule)
	if o.Result == judge.Fail && r.has("mpirun") {
		return r.unknown("gpuctl does not recognise its MPI: %s", excerpt(r.first("mpirun")))
	}
	return o
}

func (s *site) hasPMIx(r reply) judge.Outcome {
	switch {
	case r.has("pmix"):
		return r.pass("srun has PMIx")
	case r.has("srun"):
		return r.fail("srun --mpi=list has no PMIx")
	case s.runsSlurm():
		return r.unknown("srun is not on the login node's PATH")
	default:
		return r.exempt("there is no Slurm")
	}
}
