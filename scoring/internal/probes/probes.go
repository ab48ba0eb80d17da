// Package probes declares the read-only commands that the scorecard uses to check a cluster's setup. Each is beside the rule
// that judges its answers. A source runs them.
package probes

import (
	"slices"

	"gpuctl/cluster"
	"gpuctl/scoring/internal/fleet"
	"gpuctl/scoring/internal/judge"
)

// A rule holds the probes, the check and the remedy of one criterion.
type rule struct {
	id     string
	probes []cluster.Probe
	remedy string
	judge  func(*site) judge.Outcome

	slurm, kubernetes bool // the rule applies only with that scheduler
	aboutJobs         bool // the rule is about the environment that a job finds on its node
}

func rules(declared *judge.Declared) []rule {
	return slices.Concat(
		partitionRules(), runtimeRules(), firmwareRules(), hostRules(), slurmFloorRules(),
		driverRules(), toolRules(), schedulerRules(), defaultsRules(), accountingRules(),
		storageRules(declared.Profile.DataPath), scratchRules(), fabricRules(), ncclRules(), mpiRules(),
		driftRules(), debugRules(), healthRules(), webRules(),
		kubeServiceRules(), kubeNodeRules(), kubeMetricsRules(), vclusterRules(),
	)
}

// All returns every probe once, in a stable order.
func All(declared *judge.Declared) []cluster.Probe {
	var all []cluster.Probe
	for _, r := range rules(declared) {
		for _, p := range r.probes {
			if !slices.Contains(all, p) {
				all = append(all, p)
			}
		}
	}
	return all
}

// Judge returns the outcome of each criterion in this package, by ID. Any answer may be missing.
func Judge(f *fleet.Fleet, declared *judge.Declared, floors *Floors) map[string]judge.Outcome {
	s := &site{Fleet: f, declared: declared, floors: floors, parsed: map[string]parsedOutput{}}
	outcomes := map[string]judge.Outcome{}
	for _, r := range rules(declared) {
		var o judge.Outcome
		s.usedFloors = false
		switch {
		case r.slurm && !s.runsSlurm():
			o = judge.Undecided("Slurm has not been found")
		case r.kubernetes && !s.runsKubernetes():
			o = judge.Undecided("Kubernetes has not been found")
		default:
			o = s.apply(r)
		}
		if r.aboutJobs && s.jobsUseOwnImages() && o.Result == judge.Fail {
			o = judge.Undecided("%s; but jobs here run in images of their own, which gpuctl does not see", o.Evidence)
		}
		if age := s.Now.Sub(floors.date); s.usedFloors && age > floorsFresh {
			o.OldFloors = age
		}
		outcomes[r.id] = o
	}
	return outcomes
}

// apply judges a rule. If the latest round lost an answer, it judges again with the earlier answer. It uses that result only
// if it is a fail, because a fail stays until it is rechecked.
func (s *site) apply(r rule) judge.Outcome {
	s.useEarlier, s.hasEarlier = false, false
	o := r.judge(s)
	if !s.hasEarlier {
		return o
	}
	s.useEarlier = true
	withEarlier := r.judge(s)
	if withEarlier.Result != judge.Fail || o.Result == judge.Fail && o.Evidence == withEarlier.Evidence {
		return o
	}
	withEarlier.Evidence += " (from an earlier probe, which the latest one could not confirm)"
	return withEarlier
}

// Remedy says how to make a criterion pass. It returns "" for a criterion that this package does not judge.
func Remedy(id string) string { return find(id, new(judge.Declared)).remedy }

// Commands returns the probes behind a criterion.
func Commands(id string, declared *judge.Declared) []cluster.Probe { return find(id, declared).probes }

func find(id string, declared *judge.Declared) rule {
	for _, r := range rules(declared) {
		if r.id == id {
			return r
		}
	}
	return rule{}
}
