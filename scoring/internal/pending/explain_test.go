package pending_test

import (
	"strings"
	"testing"
	"time"

	"gpuctl/cluster"
	"gpuctl/scoring/internal/pending"
	"gpuctl/test/clustertest"
	"gpuctl/test/expect"
)

func waiting(id, reason string) *cluster.Job {
	j := clustertest.Job(id)
	j.State, j.Reason, j.GPUs, j.Start = cluster.Pending, reason, 4, time.Time{}
	return j
}

func snapshot(jobs ...*cluster.Job) *cluster.Snapshot {
	return &cluster.Snapshot{Time: clustertest.Noon(), Queue: &cluster.Queue{Jobs: jobs}}
}

func TestReasonsHaveWordsWithoutAPolicy(t *testing.T) {
	for outlook, reasons := range map[pending.Outlook]map[string]string{
		pending.Clears: {
			"": "not looked", "Priority": "ahead", "Resources": "next in line", "BeginTime": "later start time", "JobArrayTaskLimit": "as many tasks at once",
			"Reservation": "reservation", "Licenses": "licence", "ReqNodeNotAvail, Reserved for maintenance": "maintenance",
		},
		pending.Stuck: {
			"DependencyNeverSatisfied": "as required", "JobHeldUser": "owner can", "JobHeldAdmin": "only an admin", "JobHoldMaxRequeue": "too often",
			"PartitionTimeLimit": "more time", "PartitionDown": "down", "PartitionInactive": "closed", "BadConstraints": "No node",
			"InvalidAccount": "account", "InvalidQOS": "QOS", "launch failed requeued held": "failed to start", "ReservationDeleted": "deleted",
			"QOSMaxGRESPerJob": "more GPUs than its QOS allows one job", "QOSMinGRES": "minimum of GPUs", "QOSMinCpuNotSatisfied": "minimum of CPUs",
			"QOSMaxWallDurationPerJobLimit": "more time", "AssocMaxMemPerNode": "memory on each node", "MaxMemPerLimit": "memory",
		},
		pending.Uncertain: {
			"Dependency": "another job", "ReqNodeNotAvail, UnavailableNodes:g[1-2]": "drained", "PartitionNodeLimit": "number of nodes",
			"Nodes required for job are DOWN, DRAINED or reserved for jobs in higher priority partitions": "drained",
			"QOSMaxGRESPerUser": "GPUs that its QOS sets for each user", "QOSGrpGRES": "GPUs that all its users share",
			"QOSMaxJobsPerUserLimit": "running jobs", "QOSMaxCpuPerUserLimit": "CPUs", "QOSMaxNodePerUserLimit": "nodes",
			"AssocGrpGRES": "quota of GPUs", "AssocGrpGRESMinutes": "budget of GPU-hours", "AssocGrpBillingMinutes": "budget of billing-hours",
			"AssocMaxJobsLimit": "running jobs that its account sets for each user", "MaxGRESPerAccount": "GPUs that its QOS sets for each account",
			"MaxGRESRunMinsPerUser": "GPU-hours", "QOSGrpWallLimit": "budget of job-hours", "SomethingNew": "SomethingNew",
		},
	} {
		for reason, said := range reasons {
			j := waiting("7", reason)
			e := pending.Explain(snapshot(j), j)
			expect.Contains(t, e.Why, said)
			expect.Equal(t, []any{reason, e.Outlook, e.Until != "", e.Advice != "", strings.Contains(e.Advice, "{")}, []any{reason, outlook, true, true, false})
		}
	}
	expect.Equal(t, pending.Explain(snapshot(), clustertest.Job("1")), nil)
}

func TestTheNumbersSettleTheOutlook(t *testing.T) {
	o := clustertest.Origin("policy", clustertest.Noon())
	limit := func(level cluster.LimitLevel, holder string, r cluster.Resource, value, used float64) cluster.Limit {
		return cluster.Limit{Level: level, Holder: holder, Name: "L", Resource: r, Value: value, Used: o.Read(used)}
	}
	budget := limit(cluster.OnAccount, "a", "gpu", 6000, 5400)
	budget.Measure, budget.Promised = cluster.MinutesSpent, 480
	perNode := cluster.Limit{Holder: "q", Name: "L", Scope: cluster.PerNode, Resource: "memory", Value: 16 << 30}
	const qos, account = cluster.OnQOS, cluster.OnAccount

	for name, c := range map[string]struct {
		reason  string
		limits  []cluster.Limit
		outlook pending.Outlook
		said    []string
	}{
		"others use it": {
			"QOSGrpGRES",
			[]cluster.Limit{limit(qos, "q", "gpu", 8, 6), limit(qos, "q", "cpu", 1, 1)},
			pending.Clears,
			[]string{"L of q: at most 8 GPUs; 6 GPUs in use; this job asks for 4 GPUs."},
		},
		"too large alone": {"QOSGrpGRES", []cluster.Limit{limit(qos, "q", "gpu", 2, 0)}, pending.Stuck, []string{"at most 2 GPUs"}},
		"no jobs allowed": {"AssocGrpJobsLimit", []cluster.Limit{limit(account, "a", "job", 0, 0)}, pending.Stuck, []string{"at most 0 running jobs"}},
		"a parent binds": {
			"AssocGrpGRES",
			[]cluster.Limit{limit(account, "a", "gpu", 64, 8), limit(account, "parent", "gpu", 100, 99)},
			pending.Clears,
			[]string{"L of parent"},
		},
		"accounts all bind": {
			"AssocGrpGRES", []cluster.Limit{limit(account, "a", "gpu", 2, 0), limit(account, "b", "gpu", 8, 8)}, pending.Stuck, []string{"of a", "of b"},
		},
		"one QOS overrides": {
			"QOSGrpGRES",
			[]cluster.Limit{limit(qos, "p", "gpu", 8, 8), limit(qos, "q", "gpu", 2, 0)},
			pending.Uncertain,
			[]string{"of p", "of q"},
		},
		"not reached":     {"QOSGrpGRES", []cluster.Limit{limit(qos, "q", "gpu", 8, 4)}, pending.Uncertain, []string{"do not stop it"}},
		"no guess":        {"QOSGrpGRES", []cluster.Limit{limit(qos, "p", "gpu", 8, 0), limit(qos, "q", "gpu", 8, 0)}, pending.Uncertain, nil},
		"another level":   {"AssocGrpGRES", []cluster.Limit{limit(qos, "q", "gpu", 2, 2)}, pending.Uncertain, nil},
		"an unnamed type": {"QOSGrpGRES", []cluster.Limit{limit(qos, "q", "gpu:h100", 8, 8)}, pending.Uncertain, []string{"8 h100 GPUs in use."}},
		"a budget": {
			"AssocGrpGRESMinutes",
			[]cluster.Limit{budget},
			pending.Uncertain,
			[]string{"at most 100 GPU-hours; 90 GPU-hours spent, and 8 GPU-hours promised to running jobs; this job asks for 4 GPU-hours."},
		},
		"each node": {"QOSMaxMemoryPerNode", []cluster.Limit{perNode}, pending.Stuck, []string{"at most 16 GiB on each node; this job asks for 32 GiB."}},
	} {
		j := waiting("7", c.reason)
		s := snapshot(j)
		request := map[cluster.Resource]float64{"job": 1, "gpu": 4, "node": 2, "memory": 64 << 30, "time": 60}
		s.Policy = &cluster.Policy{Origin: o, Job: j.Key, Limits: c.limits, Request: request}
		e := pending.Explain(s, j)
		expect.Equal(t, []any{name, e.Outlook, len(e.Limits)}, []any{name, c.outlook, len(c.said)})
		for i := range min(len(e.Limits), len(c.said)) {
			expect.Contains(t, e.Limits[i].String(), c.said[i])
		}
	}
}

func TestAPolicyServesOnlyItsJobAndAForecastOnlyTheFuture(t *testing.T) {
	j, other := waiting("7", "Priority"), waiting("8", "Priority")
	s := snapshot(j, other)
	s.Policy = &cluster.Policy{Origin: clustertest.Origin("policy", s.Time), Job: j.Key, Forecast: s.Time.Add(time.Hour)}
	expect.Equal(t, pending.Explain(s, j).Forecast, s.Policy.Forecast)
	expect.Equal(t, pending.Explain(s, other).Policy, nil)
	s.Time = s.Time.Add(2 * time.Hour)
	e := pending.Explain(s, j)
	expect.Equal(t, []bool{e.Stale, e.Forecast.IsZero()}, []bool{true, true})
}

func TestOnePartitionsLimitDoesNotDoomAJobInSeveral(t *testing.T) {
	j := waiting("7", "PartitionTimeLimit")
	j.Partition = "debug,batch"
	expect.Equal(t, pending.Explain(snapshot(j), j).Outlook, pending.Uncertain)
}

func TestAPlaceCountsEligibleTasksOfThePartition(t *testing.T) {
	j, array, held, elsewhere, behind := waiting("7", ""), waiting("8", ""), waiting("1", ""), waiting("2", ""), waiting("10", "")
	array.Priority, array.Tasks, array.Partition = 5, 3, "debug,batch"
	held.Eligible, elsewhere.Partition = time.Time{}, "debug"
	s := snapshot(j, array, held, elsewhere, behind)
	expect.Equal(t, pending.Explain(s, j).Places(), []pending.Place{{Partition: "batch", Rank: 4, Of: 5, GPUsAhead: 12}})
	expect.Equal(t, pending.Explain(s, held).Places(), nil)
	s.Site.OwnJobsOnly = true
	expect.Equal(t, pending.Explain(s, j).Places(), nil)
}

func TestAdviceGoesToTheJobsOwnCluster(t *testing.T) {
	s := &cluster.Snapshot{Site: cluster.Site{Remote: "west"}}
	held := &cluster.Job{ID: "7", Key: cluster.JobKey{ID: "7"}, State: cluster.Pending, Reason: "JobHeldUser"}
	expect.Contains(t, pending.Explain(s, held).Advice, "`scontrol -M west release 7`")
}
