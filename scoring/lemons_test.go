package scoring_test

import (
	"fmt"
	"math"
	"testing"
	"time"

	"gpuctl/cluster"
	"gpuctl/scoring"
	"gpuctl/test/clustertest"
	"gpuctl/test/expect"
)

func ago(d time.Duration) time.Time { return clustertest.Noon().Add(-d) }

// withPast returns a cluster of healthy nodes, named from n1, that has a stored history.
func withPast(nodes int, past *cluster.Past) *cluster.Snapshot {
	inventory := &cluster.Inventory{Origin: clustertest.Origin("slurm", ago(0))}
	for i := range nodes {
		inventory.Machines = append(inventory.Machines, clustertest.Machine(fmt.Sprint("n", i+1)))
	}
	s := new(cluster.Snapshot).Merge(cluster.Update{At: ago(0), Site: &cluster.Site{Scheduler: "slurm"}, Inventory: inventory})
	s.Past = past
	return s
}

func assessOnce(s *cluster.Snapshot) *scoring.Assessment {
	a, _ := scoring.Assess(scoring.State{}, s, scoring.DefaultSettings())
	return a
}

func drained(node string, age, length time.Duration, reason string) cluster.OutageRecord {
	return cluster.OutageRecord{Outage: cluster.Outage{Node: node, Start: ago(age), End: ago(age - length), Reason: reason}}
}

func crashed(node string, age, length time.Duration) cluster.OutageRecord {
	r := drained(node, age, length, "Not responding")
	r.Failure, r.Automatic = true, true
	return r
}

func rebooted(node string, age, length time.Duration) cluster.OutageRecord {
	r := drained(node, age, length, "Reboot ASAP")
	r.Planned = true
	return r
}

func lostGPU(node string, age, length time.Duration) *cluster.FindingRecord {
	return &cluster.FindingRecord{
		ID: "gpu-lost/" + node, Rule: "gpu-lost", Subject: node, Nodes: []string{node}, Summary: "GPU 3 is lost",
		Start: ago(age), DetectedAt: ago(age), DrainAt: ago(age), LastSeen: ago(age - length), End: ago(age - length),
	}
}

// onNodes returns an outage for each of the first nodes. The outages are a step apart, from an age on.
func onNodes(count int, age, step time.Duration, outage func(node string, age time.Duration) cluster.OutageRecord) (all []cluster.OutageRecord) {
	for i := range count {
		all = append(all, outage(fmt.Sprint("n", i+1), age+time.Duration(i)*step))
	}
	return all
}

func TestWhatCountsAsAFaultOfANode(t *testing.T) {
	type outages = []cluster.OutageRecord
	type findings = []*cluster.FindingRecord
	const hour = time.Hour
	watchOnly := lostGPU("n1", day, hour)
	watchOnly.DrainAt = time.Time{}
	for name, c := range map[string]struct {
		outages  outages
		findings findings
		want     string // the faults and the downtime of n1
	}{
		"a crash":                   {outages: outages{crashed("n1", day, hour)}, want: "1 1h0m0s"},
		"a drain by hand":           {outages: outages{drained("n1", day, hour, "see ticket 4411")}, want: "1 1h0m0s"},
		"a drain for an upgrade":    {outages: outages{drained("n1", day, hour, "Driver upgrade")}},
		"an upgrade that failed":    {outages: outages{drained("n1", day, hour, "firmware update failed")}, want: "1 1h0m0s"},
		"a cordon without a reason": {outages: outages{drained("n1", day, hour, "")}},
		"a requested reboot":        {outages: outages{rebooted("n1", day, hour)}},
		"a finding":                 {findings: findings{lostGPU("n1", day, hour)}, want: "1 0s"},
		"a finding to watch":        {findings: findings{watchOnly}},
		"two findings at once":      {findings: findings{lostGPU("n1", day, hour), lostGPU("n1", day-time.Minute, hour)}, want: "1 0s"},
		"a finding and its outage":  {outages: outages{crashed("n1", day-hour, hour)}, findings: findings{lostGPU("n1", day, hour)}, want: "1 1h0m0s"},
		"a finding and its reboot":  {outages: outages{rebooted("n1", day-hour, hour)}, findings: findings{lostGPU("n1", day, 2*hour)}, want: "1 1h0m0s"},
		"a finding and a later one": {outages: outages{crashed("n1", day, hour)}, findings: findings{lostGPU("n1", 2*day, hour)}, want: "2 1h0m0s"},
		"a finding in an upgrade":   {outages: outages{drained("n1", day, 3*hour, "upgrade")}, findings: findings{lostGPU("n1", day-hour, hour)}},
		"a finding after an upgrade": {
			outages: outages{drained("n1", day, 2*hour, "upgrade")}, findings: findings{lostGPU("n1", day-hour, 9*hour)}, want: "1 0s",
		},
		"two crashes during a finding": {
			outages: outages{crashed("n1", 3*day, hour), crashed("n1", 2*day, hour)}, findings: findings{lostGPU("n1", 4*day, 3*day)}, want: "2 2h0m0s",
		},
		"a power cut": {
			outages: onNodes(5, day, time.Second, func(n string, age time.Duration) cluster.OutageRecord { return crashed(n, age, hour) }),
		},
		"one drain of nodes that empty in turn": {
			outages: onNodes(5, day, hour, func(n string, age time.Duration) cluster.OutageRecord {
				return drained(n, age, hour, "moving rack 7")
			}),
		},
		"separate faults of one kind": {
			outages: onNodes(5, day, hour, func(n string, age time.Duration) cluster.OutageRecord { return drained(n, age, hour, "Xid 79") }),
			want:    "1 1h0m0s",
		},
		"one node that flaps": {
			outages: onNodes(5, day, 20*time.Second, func(_ string, age time.Duration) cluster.OutageRecord {
				return crashed("n1", age, time.Second)
			}), want: "5 5s",
		},
		"a node that has left the cluster": {outages: outages{crashed("gone", day, hour)}, findings: findings{lostGPU("gone", day, hour)}},
	} {
		t.Run(name, func(t *testing.T) {
			got := ""
			for _, l := range assessOnce(withPast(20, &cluster.Past{Outages: c.outages, Findings: c.findings})).Lemons() {
				if l.Name == "n1" || c.want == "" {
					got = fmt.Sprint(l.Faults, " ", l.Downtime)
				}
			}
			expect.Equal(t, got, c.want)
		})
	}
}

func TestRecentFaultsWeighMost(t *testing.T) {
	lemons := assessOnce(withPast(20, &cluster.Past{
		Outages: []cluster.OutageRecord{
			crashed("n1", 28*day, time.Hour), crashed("n1", 42*day, time.Hour), crashed("n2", 14*day, 2*time.Hour), crashed("n3", 14*day, time.Minute),
		},
		Findings: []*cluster.FindingRecord{lostGPU("n2", 14*day, time.Hour)},
	})).Lemons()
	var got []string
	for _, l := range lemons {
		got = append(got, fmt.Sprint(l.Name, " ", math.Round(1000*l.Score), l.Reasons))
	}
	expect.Equal(t, got, []string{
		"n2 500 [GPU 3 is lost (14d ago, out for 2h)]",
		"n1 375 [Not responding (28d ago, out for 1h) Not responding (42d ago, out for 1h)]",
		"n3 50 [Not responding (14d ago, out for 1m)]",
	})
}

func TestLemonsNeedNoHistory(t *testing.T) {
	w := newWorld()
	w.recordFrom, w.outages = ago(30*day), []cluster.Outage{crashed("n2", day, time.Hour).Outage}
	w.machines[0].NodeState = cluster.NodeState{State: "idle", Drain: true, Reason: "fan", ReasonAt: ago(3 * time.Hour)}
	a := w.look(0)
	expect.Equal(t, len(a.Lemons()), 2)
	expect.Equal(t, a.Lemons()[0].Reasons, []string{"fan (3h ago, still out)"})
	expect.Equal(t, a.Lemons()[0].Downtime, 3*time.Hour)
	expect.Equal(t, a.OutageCoverage(), []cluster.Span{{From: ago(30 * day), To: ago(0)}})
}

// yearOfFaults returns a history with four faults for every 1,000 node-days, each with a finding, and a planned reboot of every node each month.
func yearOfFaults(nodes int) *cluster.Past {
	past := &cluster.Past{Watched: []cluster.Span{{From: ago(365 * day), To: ago(0)}}}
	faults := nodes * 365 * 4 / 1000
	for i := range faults {
		node, age := fmt.Sprint("n", 1+i*i%nodes), 365*day-364*day/time.Duration(faults)*time.Duration(i)
		past.Outages, past.Findings = append(past.Outages, crashed(node, age, time.Hour)), append(past.Findings, lostGPU(node, age, time.Hour))
	}
	for age := day; age < 360*day; age += 30 * day {
		past.Outages = append(past.Outages, onNodes(nodes, age, 0, func(n string, age time.Duration) cluster.OutageRecord {
			return rebooted(n, age, time.Hour)
		})...)
	}
	return past
}

func BenchmarkLemons(b *testing.B) {
	for _, nodes := range []int{1000, 12500} {
		b.Run(fmt.Sprint(nodes, "nodes"), func(b *testing.B) {
			s := withPast(nodes, yearOfFaults(nodes))
			for b.Loop() {
				assessOnce(s).Lemons()
			}
		})
	}
}
