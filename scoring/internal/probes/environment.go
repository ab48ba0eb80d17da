package probes

import (
	"regexp"
	"slices"
	"strings"

	"gpuctl/cluster"
	"gpuctl/scoring/internal/judge"
)

const findEverydayTools = `
for p in python3 git curl wget vim nano apt-get dnf yum zypper; do command -v "$p" >/dev/null && echo "has=$p"; done`

var (
	// NCCL takes a setting from the environment, then from NCCL_CONF_FILE or else ~/.nccl.conf, then from /etc/nccl.conf.
	// Ubuntu's perf is a wrapper that exists without the tool.
	environment = loginScript("environment", cluster.OnNodes, findEverydayTools+`
for p in docker apptainer singularity enroot dcgmi; do command -v "$p" >/dev/null && echo "has=$p"; done
for p in nvcc ncu; do { command -v "$p" >/dev/null || [ -x "/usr/local/cuda/bin/$p" ]; } && echo "has=$p"; done
perf --version >/dev/null 2>&1 && echo has=perf
command -v mpirun >/dev/null && echo "mpirun=$(command -v mpirun) $(mpirun --version 2>&1 | head -n 1)"
names="^NCCL_(ALGO|PROTO|MIN_NCHANNELS|IB_GID_INDEX|PROFILER_PLUGIN)="
env | grep -E "$names"
for f in "${NCCL_CONF_FILE:-$HOME/.nccl.conf}" /etc/nccl.conf; do
  if [ -r "$f" ]; then grep -E "$names" "$f"; elif [ -e "$f" ]; then echo "unreadable=$f"; fi
done`)

	loginTools = loginScript("login-tools", cluster.OnLogin, findEverydayTools)

	// Listing modules walks a shared file system, so only the login node does it. Lmod's spider also finds the modules that
	// depend on a compiler. LMOD_SHORT_TIME stops it from writing a cache into the user's home.
	modules = loginScript("modules", cluster.OnLogin, `
if command -v module >/dev/null; then
  export LMOD_SHORT_TIME=86400
  system="Environment Modules" list=avail
  [ -n "${LMOD_CMD-}" ] && system=Lmod list=spider
  out=$(module -t "$list" 2>&1) || { echo "$out" >&2; exit 1; }
  echo "system=$system"
  echo "$out" | grep -v ":$" | sed -E "s,/(v?[0-9].*)?$,," | sort -u |
    grep -iE "cuda|nccl|nvhpc|nsight|dcgm|rocm|rccl|hpc-?x|mpi|mvapich|ucx|fabric|apptainer|singularity" | sed "s/^/module=/"
fi`)

	libraries = script("libraries", cluster.OnNodes, `
PATH=$PATH:/usr/sbin:/sbin
out=$(ldconfig -p) || exit
echo "$out" | awk '$1 ~ /^lib(nccl\.so\.|nccl-profiler|ibverbs\.so\.)/ && !seen[$1]++ { print $NF }' |
  while read -r f; do f=$(readlink -f "$f"); echo "library=${f##*/}"; done
[ -r /sys/module/mlx5_core/version ] && echo "mlx5=$(cat /sys/module/mlx5_core/version)"`)
)

// A tool is a program that users need. Any of its names will do.
type tool struct {
	names  []string
	module *regexp.Regexp // matches the modules that provide it; nil if none does
}

func named(names ...string) tool { return tool{names: names} }

func (t tool) orModule(pattern string) tool {
	t.module = moduleNamed(pattern)
	return t
}

// moduleNamed matches a whole part of a module's name, so that cuda is found in nvidia/cuda12.4 but not in pycuda.
func moduleNamed(pattern string) *regexp.Regexp {
	return regexp.MustCompile(`(?i)(^|/)(` + pattern + `)[-_.\d]*(/|$)`)
}

// hasTools passes a machine that has each tool, or can load it as a module.
func (s *site) hasTools(r reply, tools ...tool) judge.Outcome {
	parts := []judge.Outcome{r.pass("it has all the tools")}
	var missing []string
	for _, t := range tools {
		if slices.ContainsFunc(t.names, func(name string) bool { return r.lists("has", name) }) {
			continue
		}
		what := strings.Join(t.names, " or ")
		if o := s.inModule(r, what, t.module); o.Result == judge.Fail {
			missing = append(missing, what)
		} else {
			parts = append(parts, o)
		}
	}
	if missing != nil {
		return r.fail("it lacks %s", strings.Join(missing, ", "))
	}
	return all(parts...)
}

// inModule checks whether a module provides something that the machine itself lacks.
func (s *site) inModule(r reply, what string, module *regexp.Regexp) judge.Outcome {
	if module == nil {
		return r.fail("it lacks %s", what)
	}
	m := s.ask(nil, modules)
	if m.problem != "" {
		return r.unknown("%s may be in a module, but %s", what, m.problem)
	}
	if i := slices.IndexFunc(m.facts["module"], module.MatchString); i >= 0 {
		return all(m.pass("%s is in the module %s", what, m.facts["module"][i]), r.exempt("")) // the pass expires with either reply
	}
	return r.fail("it lacks %s, and no module offers it", what)
}

// library finds a library whose file name starts with prefix, and returns the rest of the name, which is its version.
func library(r reply, prefix string) (rest string, ok bool) {
	for _, name := range r.facts["library"] {
		if rest, ok := strings.CutPrefix(name, prefix); ok {
			return rest, true
		}
	}
	return "", false
}
