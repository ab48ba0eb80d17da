package report_test

import (
	"strings"
	"testing"
	"time"

	"gpuctl/cluster"
	"gpuctl/internal/present/report"
	"gpuctl/scoring"
	"gpuctl/test/clustertest"
	"gpuctl/test/expect"
)

// healthyUpdate returns everything that a source reads from one healthy node, except its kernel log.
func healthyUpdate(source string, at time.Time) cluster.Update {
	o := clustertest.Origin(source, at)
	return cluster.Update{
		At: at, Site: &cluster.Site{Scheduler: "slurm"}, Inventory: &cluster.Inventory{Origin: o, Machines: []cluster.Machine{clustertest.Machine("n1")}},
		Reports: []cluster.Report{clustertest.GPUs("n1", o), clustertest.Ports("n1", o)},
	}
}

func TestAFailedReadIsUnknown(t *testing.T) {
	failed := func(sub cluster.Subsystem) func(*cluster.Update) {
		return func(u *cluster.Update) {
			u.Reports[1] = cluster.Report{Node: "n1", Subsystem: sub, Origin: clustertest.Origin("nodes", u.At), Problem: "permission denied"}
		}
	}
	unreadableLog := failed(cluster.KernelSubsystem)
	for name, c := range map[string]struct {
		source   string
		change   func(*cluster.Update)
		ignored  []string
		code     int
		wantText string
	}{
		"the kernel log":     {"nodes", unreadableLog, nil, report.CheckUnknown, "list kernel-log in check.ignore"},
		"ignored":            {"nodes", unreadableLog, []string{"kernel-log"}, report.CheckOK, "Xids (the kernel log) not read on 1 node"},
		"another is ignored": {"nodes", unreadableLog, []string{"port-state"}, report.CheckUnknown, "not read on n1"},
		"the ports":          {"nodes", failed(cluster.FabricSubsystem), nil, report.CheckUnknown, "list port-state in check.ignore"},
		"the ports, ignored": {"nodes", failed(cluster.FabricSubsystem), []string{"port-state"}, report.CheckOK, "not read on 1 node"},
		"the queue": {"nodes", func(u *cluster.Update) {
			u.Status = &cluster.SourceStatus{Name: "slurm", Role: cluster.SchedulerRole, State: cluster.SourcePartial, Error: "squeue failed"}
		}, nil, report.CheckUnknown, "squeue failed"},
		"Prometheus never has it": {"prometheus", func(*cluster.Update) {}, nil, report.CheckOK, "Xids (the kernel log) not read on 1 node"},
		"a fault outranks it": {"nodes", func(u *cluster.Update) {
			unreadableLog(u)
			u.Reports[0].GPUs[0].Readings[cluster.Lost] = u.Reports[0].Origin.Read(1)
		}, nil, report.CheckCritical, "not read on n1"},
	} {
		t.Run(name, func(t *testing.T) {
			u, settings := healthyUpdate(c.source, clustertest.Noon()), scoring.DefaultSettings()
			c.change(&u)
			settings.IgnoredSignals = c.ignored
			a, _ := scoring.Assess(scoring.State{}, new(cluster.Snapshot).Merge(u), settings)
			out, code := report.Check(a)
			expect.Equal(t, code, c.code)
			expect.Contains(t, out, c.wantText)
		})
	}
}

func TestCheckSaysWhatOneReadingCannotJudge(t *testing.T) {
	snapshot := new(cluster.Snapshot).Merge(healthyUpdate("nodes", clustertest.Noon()))
	a, state := scoring.Assess(scoring.State{}, snapshot, scoring.DefaultSettings())
	out, code := report.Check(a)
	expect.Equal(t, code, report.CheckOK)
	expect.Contains(t, out, "not checked yet: flapping links")

	a, _ = scoring.Assess(state, snapshot.Merge(healthyUpdate("nodes", clustertest.Noon().Add(6*time.Minute))), scoring.DefaultSettings())
	out, _ = report.Check(a)
	expect.Equal(t, strings.Contains(out, "not checked yet"), false)
}
