package pending

import (
	"regexp"
	"strings"

	"gpuctl/cluster"
)

// A limitKind is what a pending reason says about the limit that causes it.
type limitKind struct {
	level    cluster.LimitLevel
	scope    cluster.LimitScope
	measure  cluster.LimitMeasure
	resource cluster.Resource // or one of the families below
	floor    bool
}

// For these resources, a reason names only the family and not the exact resource.
const (
	generic  cluster.Resource = "gres/"
	licences cluster.Resource = "license/"
	buffers  cluster.Resource = "bb/"
	unnamed  cluster.Resource = ""
)

// limitReason is the grammar of some 150 reasons, such as QOSMaxGRESPerUser and AssocGrpBillingMinutes.
var limitReason = regexp.MustCompile(`^(QOS|Assoc)?(Grp|Max|Min)` +
	`(Cpu|CPU|Memory|Mem|Node|Energy|GRES|License|BB|Billing|Unknown|SubmitJobs?|Jobs|WallDuration|Wall)` +
	`(RunMinutes|RunMins|Minutes)?(PerJob|PerNode|PerUser|PerAccount)?(?:Limit|NotSatisfied)?$`)

var (
	reasonResources = map[string]cluster.Resource{
		"Cpu": cluster.ResourceCPUs, "CPU": cluster.ResourceCPUs, "Memory": cluster.ResourceMemory, "Mem": cluster.ResourceMemory,
		"Node": cluster.ResourceNodes, "Energy": "energy", "Billing": cluster.ResourceBilling,
		"GRES": generic, "License": licences, "BB": buffers, "Unknown": unnamed,
		"Jobs": cluster.ResourceJobs, "SubmitJob": cluster.ResourceSubmitted, "SubmitJobs": cluster.ResourceSubmitted,
		"WallDuration": cluster.ResourceTime, "Wall": cluster.ResourceJobs,
	}
	reasonMeasures = map[string]cluster.LimitMeasure{"Minutes": cluster.MinutesSpent, "RunMinutes": cluster.MinutesBooked, "RunMins": cluster.MinutesBooked}
	reasonScopes   = map[string]cluster.LimitScope{
		"PerJob": cluster.PerJob, "PerNode": cluster.PerNode, "PerUser": cluster.PerUser, "PerAccount": cluster.PerAccount,
	}

	partitionKinds = map[string]limitKind{
		"PartitionTimeLimit": {level: cluster.OnPartition, scope: cluster.PerJob, resource: cluster.ResourceTime},
		"PartitionNodeLimit": {level: cluster.OnPartition, scope: cluster.PerJob, resource: cluster.ResourceNodes},
		"MaxMemPerLimit":     {level: cluster.OnPartition, scope: cluster.PerNode, resource: cluster.ResourceMemory},
	}
)

func limitKindOf(reason string) (limitKind, bool) {
	m := limitReason.FindStringSubmatch(reason)
	if m == nil {
		k, ok := partitionKinds[reason]
		return k, ok
	}
	holder, bound, resource, minutes, per := m[1], m[2], m[3], m[4], m[5]
	k := limitKind{scope: reasonScopes[per], measure: reasonMeasures[minutes], resource: reasonResources[resource], floor: bound == "Min"}
	if holder == "Assoc" {
		k.level = cluster.OnAccount
	}
	switch {
	case k.floor:
		k.scope = cluster.PerJob
	case bound == "Max" && per == "":
		k.scope = cluster.PerUser
	case resource == "Wall":
		k.measure = cluster.MinutesSpent
	}
	return k, true
}

func isGPU(r cluster.Resource) bool {
	return r == cluster.ResourceGPUs || strings.HasPrefix(string(r), string(cluster.ResourceGPUs)+":")
}

func (k limitKind) covers(l *cluster.Limit) bool {
	// Slurm gives the same reason for a partition's minimum and maximum number of nodes.
	if l.Level != k.level || l.Scope != k.scope || l.Measure != k.measure || l.Floor != k.floor && k.level != cluster.OnPartition {
		return false
	}
	switch k.resource {
	case generic, licences, buffers:
		return strings.HasPrefix(string(l.Resource), string(k.resource)) || k.resource == generic && isGPU(l.Resource)
	default:
		return l.Resource == k.resource
	}
}

// wording explains a limit from its kind alone.
func (k limitKind) wording(j *cluster.Job) wording {
	resource := k.resource
	if resource == generic && j.GPUs > 0 {
		resource = cluster.ResourceGPUs
	}
	what, holder := plural(resource, k.measure), "its QOS"
	resubmit := "Submit it again within the limit, or under another QOS."
	if k.level == cluster.OnAccount {
		holder, resubmit = "its account", "Submit it again within the limit, or under another account."
	}
	w := wording{
		until:  "It can start as other jobs end, unless it is over the limit on its own.",
		advice: "Wait, or end other jobs that count against the limit. A smaller request may fit sooner.",
	}
	switch {
	case k.floor:
		return wording{"It asks for less than the minimum of " + what + " that " + holder + " sets.", Stuck, untilChanged, resubmit}
	case k.scope == cluster.PerJob:
		return wording{"It asks for more " + what + " than " + holder + " allows one job.", Stuck, untilChanged, resubmit}
	case k.scope == cluster.PerNode:
		return wording{"It asks for more " + what + " on each node than " + holder + " allows.", Stuck, untilChanged, resubmit}
	case k.measure == cluster.MinutesSpent:
		return wording{
			"It needs more than is left of " + holder + "'s budget of " + what + ".", Uncertain,
			"It can start if past use decays or is reset, or if running jobs end early.",
			"A shorter time limit needs less of the budget. Otherwise ask an administrator for more.",
		}
	case k.scope == cluster.PerUser:
		w.why = "Its owner would exceed the limit on " + what + " that " + holder + " sets for each user."
	case k.scope == cluster.PerAccount:
		w.why = "Its account would exceed the limit on " + what + " that " + holder + " sets for each account."
	case k.level == cluster.OnAccount:
		w.why = "Its account or its owner would exceed their quota of " + what + "."
	default:
		w.why = "Its QOS would exceed the limit on " + what + " that all its users share."
	}
	return w
}
