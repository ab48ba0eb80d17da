package scoring_test

import (
	"fmt"
	"testing"
	"time"

	"gpuctl/cluster"
	"gpuctl/test/clustertest"
	"gpuctl/test/expect"
)

// xid returns an Xid on GPU 5.
func xid(code int, ago time.Duration, text string) cluster.Xid {
	return cluster.Xid{At: clustertest.Noon().Add(-ago), Code: code, BusID: "0000:50:00.0", Text: text, Fatal: text == "Fatal"}
}

func (w *world) log(values readings, xids ...cluster.Xid) {
	w.set("n1", values, 5)
	set := w.alter["n1"]
	w.alter["n1"] = func(gpus, ports *cluster.Report) {
		set(gpus, ports)
		for _, x := range xids {
			if x.Origin == nil {
				x.Origin = gpus.Origin
			}
			gpus.Xids = append(gpus.Xids, x)
		}
	}
}

func TestXids(t *testing.T) {
	const minute, hour = time.Minute, time.Hour
	sxid := xid(20034, 50*time.Second, "Fatal")
	sxid.Switch, sxid.BusID = true, "0000:06:00.0"
	gauge := xid(45, 0, "")
	gauge.Origin = clustertest.Origin("prometheus", clustertest.Noon())
	stuck := xid(79, 0, "")
	stuck.Origin, stuck.Undated = gauge.Origin, true
	sibling := xid(95, 9*minute-time.Second, "")
	sibling.BusID = "0000:10:00.0"
	well := readings{cluster.NeedsReset: 0, cluster.RemapPending: 0}

	for name, c := range map[string]struct {
		values readings
		xids   []cluster.Xid
		want   string
	}{
		"the log alone is enough": {well, []cluster.Xid{xid(79, minute, "")}, "drain gpu-lost/n1: GPU 5 fell off the bus (Xid 79)"},
		"log, readings and switch are one": {readings{cluster.Lost: 1}, []cluster.Xid{
			xid(79, minute, ""), sxid,
		}, "drain gpu-lost/n1: GPU 5 fell off the bus (Xid 79)"},
		"a switch alone": {well, []cluster.Xid{sxid}, "drain xid/n1: an NVSwitch had a fatal error (SXid 20034)"},
		"the worst of a burst": {well, []cluster.Xid{
			xid(62, minute, ""), xid(45, minute, ""), gauge,
		}, "drain xid/n1: GPU 5 had a microcontroller halt (Xid 62)"},
		"94 restarts the job": {well, []cluster.Xid{xid(94, minute, "")}, "watch job-xid/1: n1 GPU 5 had a memory error confined to one process (Xid 94)"},
		"94 with the ECC count": {
			readings{cluster.ECCUncorrected: 1},
			[]cluster.Xid{xid(94, minute, "")},
			"drain ecc-uncorrectable/n1: GPU 5: uncorrectable ECC error",
		},
		"31 is the job's":       {well, []cluster.Xid{xid(31, minute, "")}, "watch job-xid/1: n1 GPU 5 ran a program that used an invalid address (Xid 31)"},
		"43 is nothing":         {well, []cluster.Xid{xid(43, minute, "")}, ""},
		"63 defers to the flag": {well, []cluster.Xid{xid(63, minute, "")}, ""},
		"149, fatal":            {well, []cluster.Xid{xid(149, minute, "Fatal")}, "drain xid/n1: GPU 5 had an NVLink error in unit NETIR (Xid 149)"},
		"149, not fatal":        {well, []cluster.Xid{xid(149, minute, "")}, "watch xid/n1: GPU 5 had an NVLink error in unit NETIR (Xid 149)"},
		"an unlisted code":      {well, []cluster.Xid{xid(999, minute, "")}, "watch xid/n1: GPU 5 had an error that gpuctl does not know (Xid 999)"},
		"recovered": {well, []cluster.Xid{
			xid(119, 9*minute, ""), xid(154, minute, "changed from 0x1 (GPU Reset Required) to 0x0 (None)"),
		}, ""},
		"only one GPU has recovered": {well, []cluster.Xid{
			xid(119, 9*minute, ""), sibling, xid(154, minute, "changed from 0x1 (GPU Reset Required) to 0x0 (None)"),
		}, "drain ecc-uncorrectable/n1: GPU 1 had an uncontained memory error (Xid 95)"},
		"old, and well since":   {well, []cluster.Xid{xid(119, 2*hour, "")}, "watch xid/n1: GPU 5 had a firmware (GSP) timeout (Xid 119)"},
		"old, and nothing says": {nil, []cluster.Xid{xid(119, 2*hour, "")}, "drain xid/n1: GPU 5 had a firmware (GSP) timeout (Xid 119)"},
		"old, and then again": {well, []cluster.Xid{
			xid(119, 2*hour, ""), xid(120, minute, ""),
		}, "drain xid/n1: GPU 5 had a firmware (GSP) error (Xid 120)"},
		"too old":                {nil, []cluster.Xid{xid(119, 25*hour, "")}, ""},
		"a gauge that has stuck": {nil, []cluster.Xid{stuck}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(clustertest.Job("1", "n1"))
			w.log(c.values, c.xids...)
			a, got := w.look(0), ""
			for i, name := range found(a) {
				got += name + ": " + a.Findings[i].Summary
			}
			expect.Equal(t, got, c.want)
		})
	}
}

func TestARebootClearsAnXidButNotItsEvent(t *testing.T) {
	w := newWorld()
	w.log(nil, xid(79, time.Minute, ""))
	expect.Equal(t, w.look(0).Findings[0].Reason, "Xid 79 on GPU 5")
	w.bootedAt = w.now.Add(time.Minute)
	a := w.look(5 * time.Minute)
	expect.Equal(t, []any{found(a), len(a.Events()), a.Events()[1].Kind}, []any{[]string(nil), 2, "xid"})
}

func TestAnApplicationErrorThatFollowsAGPU(t *testing.T) {
	for users, want := range map[int][]string{1: nil, 2: {"watch xid-repeats/n1"}} {
		w := newWorld()
		var xids []cluster.Xid
		for i := range 3 {
			x, j := xid(31, time.Duration(2+i)*time.Hour, ""), clustertest.Job(fmt.Sprint(i), "n1")
			j.User, j.Start, j.End = fmt.Sprint(i%users), x.At.Add(-time.Minute), x.At.Add(time.Second)
			xids, w.attempts = append(xids, x), append(w.attempts, j)
		}
		w.log(nil, xids...)
		expect.Equal(t, found(w.look(0)), want)
	}
}

func TestASevereXidIsReportedWhileAMinorFindingIsSnoozed(t *testing.T) {
	w := newWorld(clustertest.Job("1", "n1"))
	w.journal = []cluster.JournalRecord{{Action: cluster.Snooze, Finding: "remap-pending/n1", StateBefore: "drain", Until: w.now.Add(time.Hour)}}
	w.log(readings{cluster.RemapPending: 1})
	expect.Equal(t, w.look(0).Findings[0].Snooze != nil, true)
	w.log(readings{cluster.RemapPending: 1}, xid(79, 0, ""))
	a := w.look(time.Second)
	expect.Equal(t, []any{found(a), a.Findings[0].Snooze == nil, a.Findings[0].Stalls()}, []any{[]string{"drain gpu-lost/n1"}, true, true})
}
