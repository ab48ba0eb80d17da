package probes

import (
	"strings"

	"gpuctl/cluster"
	"gpuctl/cluster/hostlist"
	"gpuctl/scoring/internal/fleet"
	"gpuctl/scoring/internal/judge"
)

var (
	slurmConfig = script("slurm-config", cluster.OnLogin, `
out=$(scontrol show config) || exit
echo "$out" | grep -E '^(AccountingStorage(TRES|Type)|AuthType|CredType|DefMemPer[A-Za-z]*|HealthCheck(Interval|Program)|`+
		`JobDefaults|JobSubmitPlugins|PrivateData|SelectType|SLURM_VERSION) '`)

	// If Slurm knows a node as localhost, a matching name proves nothing unless this machine has GPUs.
	loginHost = script("login-host", cluster.OnLogin, `
host=$(uname -n) && out=$(sinfo -ahN -o '%N %n %G') || exit
echo "host=$host"
[ "$host" = localhost ] && [ ! -e /dev/nvidiactl ] && [ ! -e /dev/kfd ] && host=
echo "$out" | awk -v host="${host%%.*}" '{ sub(/\..*/, "", $2) } $3 ~ /gpu/ && ($1 == host || $2 == host) && !n++ { print "worker=" $1 }'`)

	slurmCommands = script("slurm-commands", cluster.OnLogin, `
echo "uid=$(id -u)"
for p in sinfo squeue scontrol salloc sbatch srun; do [ -x "$(command -v "$p")" ] || echo "missing=$p"; done
try() { said=$("$@" 2>&1 >/dev/null) || echo "failed=$1: $(echo "$said" | head -n 1)"; }
try sinfo -hs
try squeue -h -u "$(id -u)"
scontrol ping 2>&1 | grep -qw UP || echo "failed=scontrol ping: no controller is up"`)

	// SLURM_TOPO_LEN would truncate the lines.
	topology = script("topology", cluster.OnLogin, `
unset SLURM_TOPO_LEN
out=$(scontrol show topology) || exit
echo "$out" | grep -E '^SwitchName=.* Level=0 |^BlockName=' | sed -n 's/.* Nodes=\([^ ]*\).*/group=\1/p'
echo "$out" | grep -q 'Nodes=' && echo defined=yes`)
)

func schedulerRules() []rule {
	return []rule{{
		id: "lifecycle.login-node", slurm: true, probes: []cluster.Probe{loginHost},
		remedy: "Provide a login machine that is not a GPU worker, and point gpuctl at it.",
		judge: func(s *site) judge.Outcome {
			return s.onLogin(loginHost, func(r reply) judge.Outcome {
				switch {
				case r.has("worker"):
					return r.fail("the machine used to log in, %s, is the GPU worker %s", r.first("host"), r.first("worker"))
				case !r.has("host"):
					return r.unknown("the login node did not give its name")
				default:
					return r.pass("%s accepts logins, and is not a GPU worker", r.first("host"))
				}
			})
		},
	}, {
		id: "orchestration.slurm-commands", slurm: true, probes: []cluster.Probe{slurmCommands, slurmConfig},
		remedy: "Put all of Slurm's client commands on every user's PATH on the login node.",
		judge:  func(s *site) judge.Outcome { return s.onLogin(slurmCommands, s.commandsWork) },
	}, {
		id: "networking.topology", slurm: true, probes: []cluster.Probe{topology},
		remedy: "Set TopologyPlugin to topology/tree or topology/block, and list every GPU node in topology.conf.",
		judge:  func(s *site) judge.Outcome { return s.onLogin(topology, s.inTopology) },
	}}
}

func (s *site) commandsWork(r reply) judge.Outcome {
	const passed = "sinfo, squeue and scontrol answer, and salloc, sbatch and srun are installed"
	switch root := r.first("uid") == "0"; {
	case r.has("missing"):
		return r.fail("the login node lacks %s", strings.Join(r.facts["missing"], ", "))
	case r.has("failed"):
		return r.unknown("%s", excerpt(r.first("failed")))
	case !r.has("uid"):
		return r.unknown("the login node did not say who ran the commands")
	case root && s.declared.Profile.TenantsRoot == "yes":
		return attested(r.pass(passed))
	case root:
		return r.unknown("the commands work for root; run gpuctl as an ordinary user, or declare profile.tenants_have_root if they have it")
	case !s.Snapshot.Site.Operator:
		return r.pass(passed)
	}
	return s.onLogin(slurmConfig, func(config reply) judge.Outcome {
		if private := config.first("PrivateData"); strings.Contains(private, "nodes") || strings.Contains(private, "partitions") {
			return r.unknown("the commands work for an administrator, but PrivateData is %s; run gpuctl as an ordinary user", private)
		}
		return r.pass(passed)
	})
}

// inTopology does not use the snapshot's layout, because that looks the same whether the topology is empty or could not be read.
func (s *site) inTopology(r reply) judge.Outcome {
	switch {
	case !r.has("defined"):
		return r.fail("Slurm knows of no switch or block")
	case !r.has("group"):
		return r.unknown("Slurm's topology is of neither switches nor blocks")
	}
	placed := map[string]bool{}
	for _, group := range r.facts["group"] {
		names, err := hostlist.Expand(group)
		if err != nil {
			return r.unknown("the topology cannot be read: %v", err)
		}
		for _, name := range names {
			placed[name] = true
		}
	}
	return judge.EveryNode(s.Fleet, "Slurm's topology gives the node's switch or block", func(n *fleet.Node) judge.Outcome {
		if !placed[n.Name] {
			return r.fail("it is under no switch and in no block")
		}
		return r.pass("")
	})
}
