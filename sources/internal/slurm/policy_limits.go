package slurm

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"gpuctl/cluster"
	"gpuctl/sources/internal/shell"
)

// showLimits asks slurmctld, because slurmdbd knows the limits but not their current use. The filter by user does not remove any account.
func showLimits(j *cluster.Job, qos []string) command {
	args := []string{"scontrol", "-o", "show", "assoc_mgr", "flags=assoc,qos", "users=" + j.User}
	if len(qos) > 0 {
		args = append(args, "qos="+strings.Join(qos, ","))
	}
	return command{"limits", shell.Join(args...)}
}

// limitKeys maps assoc_mgr's keys to limits, with the names that sacctmgr uses. A key without a Resource has a TRES list as its value.
var limitKeys = []struct {
	key string
	cluster.Limit
}{
	{"GrpJobs", cluster.Limit{Name: "GrpJobs", Resource: cluster.ResourceJobs}},
	{"GrpSubmitJobs", cluster.Limit{Name: "GrpSubmitJobs", Resource: cluster.ResourceSubmitted}},
	{"GrpWall", cluster.Limit{Name: "GrpWall", Resource: cluster.ResourceJobs, Measure: cluster.MinutesSpent}},
	{"GrpTRES", cluster.Limit{Name: "GrpTRES"}},
	{"GrpTRESMins", cluster.Limit{Name: "GrpTRESMins", Measure: cluster.MinutesSpent}},
	{"GrpTRESRunMins", cluster.Limit{Name: "GrpTRESRunMins", Measure: cluster.MinutesBooked}},
	{"MaxJobs", cluster.Limit{Name: "MaxJobs", Scope: cluster.PerUser, Resource: cluster.ResourceJobs}},
	{"MaxSubmitJobs", cluster.Limit{Name: "MaxSubmitJobs", Scope: cluster.PerUser, Resource: cluster.ResourceSubmitted}},
	{"MaxWallPJ", cluster.Limit{Name: "MaxWall", Scope: cluster.PerJob, Resource: cluster.ResourceTime}},
	{"MaxTRESPJ", cluster.Limit{Name: "MaxTRESPerJob", Scope: cluster.PerJob}},
	{"MinTRESPJ", cluster.Limit{Name: "MinTRESPerJob", Scope: cluster.PerJob, Floor: true}},
	{"MaxTRESMinsPJ", cluster.Limit{Name: "MaxTRESMinsPerJob", Scope: cluster.PerJob, Measure: cluster.MinutesSpent}},
	{"MaxTRESPN", cluster.Limit{Name: "MaxTRESPerNode", Scope: cluster.PerNode}},
	{"MaxJobsPU", cluster.Limit{Name: "MaxJobsPerUser", Scope: cluster.PerUser, Resource: cluster.ResourceJobs}},
	{"MaxSubmitJobsPU", cluster.Limit{Name: "MaxSubmitJobsPerUser", Scope: cluster.PerUser, Resource: cluster.ResourceSubmitted}},
	{"MaxTRESPU", cluster.Limit{Name: "MaxTRESPerUser", Scope: cluster.PerUser}},
	{"MaxTRESRunMinsPU", cluster.Limit{Name: "MaxTRESRunMinsPerUser", Scope: cluster.PerUser, Measure: cluster.MinutesBooked}},
	{"MaxJobsPA", cluster.Limit{Name: "MaxJobsPerAccount", Scope: cluster.PerAccount, Resource: cluster.ResourceJobs}},
	{"MaxSubmitJobsPA", cluster.Limit{Name: "MaxSubmitJobsPerAccount", Scope: cluster.PerAccount, Resource: cluster.ResourceSubmitted}},
	{"MaxTRESPA", cluster.Limit{Name: "MaxTRESPerAccount", Scope: cluster.PerAccount}},
	{"MaxTRESRunMinsPA", cluster.Limit{Name: "MaxTRESRunMinsPerAccount", Scope: cluster.PerAccount, Measure: cluster.MinutesBooked}},
}

// limitsIn returns the limits that one record sets.
func (r *policyBuilder) limitsIn(record map[string]string, level cluster.LimitLevel, holder string) (limits []cluster.Limit) {
	add := func(l cluster.Limit, b limitValue, unit float64) {
		l.Level, l.Holder, l.Value = level, holder, b.value*unit
		if b.hasUse {
			l.Used = r.Origin.Read(b.used * unit)
		}
		if b.set {
			limits = append(limits, l)
		}
	}
	for _, k := range limitKeys {
		if k.Resource != "" {
			add(k.Limit, parseLimitValue(record[k.key]), 1)
			continue
		}
		for item := range strings.SplitSeq(record[k.key], ",") {
			tres, value, _ := strings.Cut(item, "=")
			resource, unit := resourceOf(tres)
			k.Resource = resource
			if k.key == "GrpTRESMins" {
				k.Promised = limitValueOf(record["GrpTRESRunMins"], tres).used * unit
			}
			add(k.Limit, parseLimitValue(value), unit)
		}
	}
	return limits
}

// nameAndID splits "alice(61001)".
func nameAndID(s string) (name, id string) {
	name, id, _ = strings.Cut(strings.TrimSuffix(s, ")"), "(")
	return name, id
}

func (r *policyBuilder) addLimits(out string) error {
	accounts := map[string]map[string]string{}
	var own map[string]string
	for line := range strings.Lines(out) {
		record := map[string]string{}
		switch {
		case strings.HasPrefix(line, "QOS="):
			r.addQOS(line)
		case strings.HasPrefix(line, "ClusterName="):
			fields(line, record)
			switch _, uid := nameAndID(record["UserName"]); {
			case record["UserName"] == "":
				accounts[record["Account"]] = record
			case uid != r.uid || record["Account"] != r.job.Account:
			case r.inPartition(record["Partition"]), record["Partition"] == "" && own == nil:
				own = record
			}
		}
	}
	if own == nil {
		return errors.New("no association of the job's owner is shown: there is no slurmdbd, or PrivateData hides it")
	}
	r.Limits = append(r.Limits, r.limitsIn(own, cluster.OnAccount, "user "+r.job.User+" in account "+r.job.Account)...)
	return r.addAccounts(accounts)
}

// addAccounts adds the shared limits of the job's account and of each parent up to the root.
// Their other limits are defaults, which the user's association has already inherited or overridden.
func (r *policyBuilder) addAccounts(accounts map[string]map[string]string) error {
	for name := r.job.Account; name != ""; {
		record := accounts[name]
		if record == nil {
			return errors.New("PrivateData hides the limits of account " + name + " and above")
		}
		limits := r.limitsIn(record, cluster.OnAccount, "account "+name)
		r.Limits = append(r.Limits, slices.DeleteFunc(limits, func(l cluster.Limit) bool { return l.Scope != cluster.Shared })...)
		delete(accounts, name) // so that a cycle of parents cannot loop for ever
		name, _ = nameAndID(record["ParentAccount"])
	}
	return nil
}

// qosMember matches one account's or user's use of a QOS. A user is 61001 in older releases, and alice(61001) in newer.
var qosMember = regexp.MustCompile(`(\S+)=\{(MaxJobsP([AU])=[^}]*)\}`)

func (r *policyBuilder) addQOS(line string) {
	record := map[string]string{}
	head, members, _ := strings.Cut(line, " Account Limits=")
	fields(head, record)
	name, _ := nameAndID(record["QOS"])
	if !slices.Contains(r.qos, name) {
		return
	}
	for _, m := range qosMember.FindAllStringSubmatch(members, -1) {
		who, values, isUser := m[1], m[2], m[3] == "U"
		if _, uid := nameAndID(who); isUser && (who == r.uid || uid == r.uid) || !isUser && who == r.job.Account {
			fields(values, record)
		}
	}
	r.Limits = append(r.Limits, r.limitsIn(record, cluster.OnQOS, "QOS "+name)...)
}

func (r *policyBuilder) addPartitions(out string) error {
	for line := range strings.Lines(out) {
		v := map[string]string{}
		fields(line, v)
		if !strings.HasPrefix(line, "PartitionName=") || !r.inPartition(v["PartitionName"]) {
			continue
		}
		if qos := text(v["QoS"]); qos != "" && !slices.Contains(r.qos, qos) {
			r.qos = append(r.qos, qos)
		}
		for _, l := range []cluster.Limit{
			{Name: "MaxTime", Scope: cluster.PerJob, Resource: cluster.ResourceTime, Value: parseDuration(v["MaxTime"]).Minutes()},
			{Name: "MaxNodes", Scope: cluster.PerJob, Resource: cluster.ResourceNodes, Value: float64(number(v["MaxNodes"]))},
			{Name: "MinNodes", Scope: cluster.PerJob, Resource: cluster.ResourceNodes, Value: float64(number(v["MinNodes"])), Floor: true},
			{Name: "TotalNodes", Scope: cluster.PerJob, Resource: cluster.ResourceNodes, Value: float64(number(v["TotalNodes"]))},
			{Name: "MaxMemPerNode", Scope: cluster.PerNode, Resource: cluster.ResourceMemory, Value: float64(number(v["MaxMemPerNode"])) * mebibyte},
		} {
			l.Level, l.Holder = cluster.OnPartition, "partition "+v["PartitionName"]
			if l.Value > 0 { // UNLIMITED reads as 0
				r.Limits = append(r.Limits, l)
			}
		}
	}
	return nil
}
