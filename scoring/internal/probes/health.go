package probes

import (
	"strconv"
	"strings"

	"gpuctl/cluster"
	"gpuctl/scoring/internal/fleet"
	"gpuctl/scoring/internal/judge"
)

var (
	// The probe reads the program, and never runs it. It takes the program's name from the node's own files, so that thousands
	// of nodes do not query the controller at once. NHC keeps its checks in a separate file.
	healthProgram = script("health-program", cluster.OnNodes, `
program=$(sed -n 's/^[[:space:]]*HealthCheckProgram=\([^[:space:]#]*\).*/\1/Ip' "${SLURM_CONF:-/etc/slurm/slurm.conf}" \
  /run/slurm/conf/slurm.conf /var/spool/slurmd/conf-cache/slurm.conf 2>/dev/null | head -n 1)
echo "program=$program"
if [ -f "$program" ] && [ -r "$program" ]; then
  echo readable=yes
  text() { grep -Ihv '^[[:space:]]*#' "$@"; }
  set -- "$program"
  { [ "${program##*/}" = nhc ] || text "$program" | grep -qw nhc; } && echo calls=NHC && set -- "$@" /etc/nhc/nhc.conf
  text "$@" | grep -qiE 'dcgmi"? +(health|diag)|check_[a-z_]*dcgm' && echo calls=DCGM
  command -v dcgmi >/dev/null || echo missing=DCGM
fi`)

	// -f only fetches the watches. The kernel truncates a process name to 15 characters.
	watchers = script("watchers", cluster.OnNodes, `
PATH=$PATH:/usr/sbin
if command -v dcgmi >/dev/null; then
  out=$(dcgmi health -g 0 -f 2>&1)
  echo "watches=$(echo "$out" | grep -cE '\| +On +\|') $(echo "$out" | grep -cE '\| +Off +\|') $(echo "$out" | head -n 1)"
fi
for p in gpud node-problem-de; do pgrep -x "$p" >/dev/null && echo "running=$p"; done
command -v pgrep >/dev/null && [ -r /proc/1/comm ] && echo processes=visible
command -v nhc >/dev/null && echo nhc=installed`)
)

func healthRules() []rule {
	return []rule{{
		id: "monitoring.passive-checks", probes: []cluster.Probe{watchers, slurmConfig, healthProgram},
		remedy: "Set DCGM's health watches at boot (dcgmi health -g 0 -s a), or run NHC as Slurm's HealthCheckProgram.",
		judge: func(s *site) judge.Outcome {
			return s.onNodes("DCGM's watches, NHC or an equivalent is active", watchers, s.hasHealthWatch)
		},
	}, {
		id: "monitoring.scheduler-health-hook", slurm: true, probes: []cluster.Probe{slurmConfig, healthProgram},
		remedy: "Set HealthCheckProgram to a script that runs dcgmi health -c, and HealthCheckInterval to 120 or less.",
		judge:  func(s *site) judge.Outcome { return s.onLogin(slurmConfig, s.healthHookWorks) },
	}}
}

// healthHook returns the program that Slurm runs at intervals, or "" if it runs none.
func healthHook(config reply) (program string, seconds int, known bool) {
	seconds, err := strconv.Atoi(strings.TrimSuffix(config.first("HealthCheckInterval"), " sec"))
	program = config.first("HealthCheckProgram")
	if program == "(null)" || seconds == 0 {
		program = ""
	}
	return program, seconds, err == nil && config.has("HealthCheckProgram")
}

func (s *site) healthHookWorks(config reply) judge.Outcome {
	const maxIntervalSeconds = 120
	switch program, seconds, known := healthHook(config); {
	case !known:
		return config.unknown("scontrol show config does not give the health check")
	case program == "":
		return config.fail("Slurm runs no HealthCheckProgram at intervals")
	case seconds > maxIntervalSeconds:
		return config.fail("HealthCheckInterval is %d s, over %d", seconds, maxIntervalSeconds)
	default:
		return all(config.pass("Slurm runs %s every %d s", program, seconds),
			judge.EveryNode(s.Fleet, "it calls DCGM", func(n *fleet.Node) judge.Outcome { return s.hookCalls(n, program, "DCGM") }))
	}
}

// hookCalls never returns a fail, because the script may call another script that does the work.
func (s *site) hookCalls(n *fleet.Node, program string, checkers ...string) judge.Outcome {
	return s.ask(n, healthProgram).then(func(r reply) judge.Outcome {
		if r.first("program") != program {
			return r.unknown("no slurm.conf that can be found on it names %s", program)
		}
		if !r.has("readable") {
			return r.unknown("%s cannot be read", program)
		}
		for _, checker := range checkers {
			if r.lists("calls", checker) && !r.lists("missing", checker) {
				return r.pass("%s calls %s", program, checker)
			}
		}
		if r.lists("calls", "DCGM") {
			return r.unknown("%s calls dcgmi, which is not on the PATH", program)
		}
		return r.unknown("%s does not itself call %s", program, strings.Join(checkers, " or "))
	})
}

func (s *site) hasHealthWatch(n *fleet.Node, r reply) judge.Outcome {
	watches := words(r.first("watches"), 3)
	if count(watches[0]) > 0 || r.has("running") {
		return r.pass("")
	}
	if s.jobsUseOwnImages() {
		return r.unknown("it shows no DCGM watch and no health daemon, though one may run in a container")
	}
	return s.onLogin(slurmConfig, func(config reply) judge.Outcome {
		switch program, _, known := healthHook(config); {
		case !known:
			return r.unknown("scontrol show config does not give the health check")
		case program != "":
			return all(config.pass(""), s.hookCalls(n, program, "DCGM", "NHC"))
		case r.has("watches") && count(watches[1]) == 0:
			return r.unknown("dcgmi says %q", excerpt(watches[2]))
		case r.has("nhc"):
			return r.unknown("NHC is installed and Slurm does not run it, though a timer may")
		case !r.has("processes"):
			return r.unknown("DCGM watches nothing, and other users' processes cannot be seen")
		default:
			return r.fail("it has no DCGM watch, no health daemon and no HealthCheckProgram")
		}
	})
}
