package store

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"gpuctl/cluster"
	"gpuctl/scoring"
	"gpuctl/test/clustertest"
	"gpuctl/test/expect"
)

var noon = clustertest.Noon()

// A world is a cluster of four nodes that one run after another looks at. The fields describe n1.
type world struct {
	t     *testing.T
	store *Store

	bootedAt time.Time
	state    cluster.NodeState
	xids     []cluster.Xid
	drops    float64
	gpus     func(node string, gpus []cluster.GPU)
	jobs     []*cluster.Job
	unread   bool
	probes   *cluster.ProbeResults

	recorded   []cluster.Outage // by accounting
	cannotSave bool
}

func newWorld(t *testing.T) *world {
	return &world{t: t, store: newStore(t), bootedAt: noon.Add(-100 * time.Hour), state: clustertest.Machine("n1").NodeState}
}

func (w *world) update(at time.Time) cluster.Update {
	nodes, machines := []string{"n1", "n2", "n3", "n4"}, []cluster.Machine{}
	for _, node := range nodes {
		machines = append(machines, clustertest.Machine(node))
	}
	u := cluster.Update{
		At: at, Site: &cluster.Site{Name: "atlas", Scheduler: "slurm", Operator: true},
		Inventory: &cluster.Inventory{Origin: clustertest.Origin("slurm", at), Machines: machines},
		Queue:     &cluster.Queue{Origin: clustertest.Origin("slurm", at), Jobs: w.jobs},
	}
	u.Inventory.Machines[0].NodeState, u.ProbeResults = w.state, w.probes
	if w.recorded != nil {
		u.Accounting = &cluster.Accounting{Origin: u.Queue.Origin, Outages: &cluster.Outages{List: w.recorded}}
	}
	for _, node := range nodes {
		o := clustertest.Origin("nvidia-smi", at)
		gpus, ports := clustertest.GPUs(node, o), clustertest.Ports(node, o)
		host := cluster.Report{Node: node, Subsystem: cluster.HostSubsystem, Origin: o, System: &cluster.System{BootedAt: w.bootedAt}}
		kernel := cluster.Report{Node: node, Subsystem: cluster.KernelSubsystem, Origin: clustertest.Origin("kernel log", at)}
		if w.gpus != nil {
			w.gpus(node, gpus.GPUs)
		}
		if node == "n1" {
			ports.Ports[0].Readings[cluster.LinkDowned] = o.Read(w.drops)
			for _, x := range w.xids {
				x.BusID, x.Origin = gpus.GPUs[5].BusID, kernel.Origin
				x.At = x.At.Add(at.Sub(noon) / 1000) // each run dates a line a little differently
				kernel.Xids = append(kernel.Xids, x)
			}
		}
		if node != "n1" || !w.unread {
			u.Reports = append(u.Reports, gpus, ports, host, kernel)
		}
	}
	return u
}

// watch is one run of gpuctl, which polls every 30 seconds from one time after noon until another. each may change the world before a poll.
func (w *world) watch(from, to time.Duration, each func(time.Duration)) (a *scoring.Assessment) {
	w.t.Helper()
	settings := scoring.DefaultSettings()
	load := func(at time.Time) *cluster.Past {
		past, err := w.store.Load(w.t.Context(), Query{Now: at, Window: settings.Window, Cockpit: true, AllJobs: true})
		expect.OK(w.t, err)
		return past
	}
	tracker, snapshot, past := Tracker{Thorough: true}, new(cluster.Snapshot), load(noon.Add(from))
	var state scoring.State
	for d := from; d <= to; d += 30 * time.Second {
		if each != nil {
			each(d)
		}
		u := w.update(noon.Add(d))
		u.Past = past
		snapshot = snapshot.Merge(u)
		a, state = scoring.Assess(state, snapshot, settings)
		tracker.Observe(a)
		past = nil
		if b, saved := tracker.Due(a, d == to); b != nil && !w.cannotSave {
			expect.OK(w.t, w.store.Save(w.t.Context(), b))
			saved()
			if b.ChangesOutages(snapshot.Past) {
				past = load(snapshot.Time)
			}
		}
	}
	return a
}

func (w *world) report(at time.Duration) *scoring.Assessment { return w.watch(at, at, nil) }

func ids(a *scoring.Assessment) (ids []string) {
	for _, f := range a.Findings {
		ids = append(ids, f.ID)
	}
	return ids
}

func summaries(a *scoring.Assessment, kind string) (texts []string) {
	for _, e := range a.EventsSince(noon.Add(-time.Hour)) {
		if e.Kind == kind {
			texts = append(texts, e.Subject+": "+e.Summary)
		}
	}
	return texts
}

func setOnN1(m cluster.GPUMetric, value float64) func(string, []cluster.GPU) {
	return func(node string, gpus []cluster.GPU) {
		if node == "n1" {
			gpus[3].Readings[m] = gpus[3].Readings[cluster.TempCelsius].Origin.Read(value)
		}
	}
}

func TestAFaultKeepsItsFirstDateUntilItIsSeenToEnd(t *testing.T) {
	w := newWorld(t)
	w.gpus = setOnN1(cluster.RemapFailed, 1)
	w.report(0)
	expect.Equal(t, w.report(20 * time.Hour).Findings[0].Since.UTC(), noon.UTC())

	w.unread = true
	expect.Equal(t, w.report(21 * time.Hour).FindingRecords()[0].Open(), true)

	w.unread, w.gpus, w.bootedAt = false, setOnN1(cluster.RemapFailed, 0), noon.Add(22*time.Hour)
	w.report(23 * time.Hour)
	w.gpus = setOnN1(cluster.RemapFailed, 1)
	w.report(24 * time.Hour)
	records := w.report(25 * time.Hour).FindingRecords()
	expect.Equal(t, len(records), 2)
	expect.Equal(t, []time.Duration{records[0].End.Sub(noon), records[1].Start.Sub(noon)}, []time.Duration{22 * time.Hour, 24 * time.Hour})
}

func TestAFaultThatComesAndGoesIsNewAfterALongGap(t *testing.T) {
	w := newWorld(t)
	w.gpus = setOnN1(cluster.HeadroomCelsius, 2)
	w.report(0)
	expect.Equal(t, w.report(time.Hour).Findings[0].Since.Sub(noon), 0)
	a := w.report(72 * time.Hour)
	expect.Equal(t, a.Findings[0].Since.Sub(noon), 72*time.Hour)
	expect.Equal(t, a.FindingRecords()[0].End.Sub(noon), time.Hour)
}

func TestAShortRunDoesNotEndAFaultThatTakesTimeToShow(t *testing.T) {
	w := newWorld(t)
	w.jobs, w.gpus = []*cluster.Job{clustertest.Job("7", "n1")}, setOnN1(cluster.ClockMHz, 900)
	expect.Equal(t, ids(w.watch(0, 5*time.Minute, nil)), []string{"straggler/n1"})
	a := w.report(6 * time.Minute)
	expect.Equal(t, ids(a), nil)
	expect.Equal(t, a.FindingRecords()[0].Open(), true)
	w.gpus = nil
	expect.Equal(t, w.watch(7*time.Minute, 20*time.Minute, nil).FindingRecords()[0].Open(), false)
}

func TestAnXidOutlivesTheKernelLogButNotAsAFaultAfterAReboot(t *testing.T) {
	w := newWorld(t)
	w.xids = []cluster.Xid{{At: noon.Add(-time.Minute), Uptime: 99 * time.Hour, Code: 79, Text: "GPU has fallen off the bus."}}
	w.report(0)
	expect.Equal(t, len(w.report(time.Minute+1).Node("n1").Xids), 1)

	w.xids = nil
	expect.Equal(t, ids(w.report(2*time.Minute)), []string{"gpu-lost/n1"})
	w.unread = true
	a := w.report(3 * time.Minute)
	expect.Equal(t, ids(a), nil)
	expect.Equal(t, summaries(a, scoring.EventFinding), nil)
	expect.Equal(t, summaries(a, scoring.EventXid), []string{"n1: GPU " + a.Node("n1").Xids[0].BusID + " fell off the bus (Xid 79)"})

	w.unread, w.bootedAt = false, noon.Add(time.Hour)
	a = w.report(2 * time.Hour)
	expect.Equal(t, ids(a), nil)
	expect.Equal(t, len(a.Node("n1").Xids), 1)
	expect.Contains(t, a.FindingRecords()[0].Evidence[0], "Xid 79", "kernel log")
}

func TestFlapsAddUpOverRuns(t *testing.T) {
	w := newWorld(t)
	w.drops = 40
	expect.Equal(t, ids(w.report(0)), nil)
	expect.Equal(t, ids(w.report(5*time.Minute)), nil)
	var verdicts []scoring.Health
	for i := range 3 {
		w.drops++
		verdicts = append(verdicts, w.report(time.Duration(i+1) * time.Hour).Findings[0].Verdict)
	}
	expect.Equal(t, verdicts, []scoring.Health{scoring.HealthWatch, scoring.HealthWatch, scoring.HealthDrain})
	expect.Contains(t, w.report(4 * time.Hour).Findings[0].Summary, "went down 3 times")
	expect.Equal(t, ids(w.report(16*time.Hour)), nil)
}

func TestACounterSaysNothingAcrossAReboot(t *testing.T) {
	w := newWorld(t)
	w.report(0)
	w.drops, w.bootedAt = 1, noon.Add(time.Hour)
	expect.Equal(t, ids(w.report(2*time.Hour)), nil)
}

func TestALongNightIsAGap(t *testing.T) {
	w := newWorld(t)
	w.jobs = []*cluster.Job{clustertest.Job("7", "n1")}
	w.watch(0, 30*time.Minute, nil)
	w.drops = 2
	a := w.report(15 * time.Hour)
	expect.Equal(t, summaries(a, scoring.EventGap), []string{"cluster: gpuctl was not watching for 14h30m, so faults from that time may be missing"})
	expect.Equal(t, summaries(a, scoring.EventLink), []string{"n1: port mlx5_0/1 went down 2 times in the previous 14h30m"})

	hours := slices.Repeat([]float64{math.NaN()}, 24)
	a.Snapshot.Past.Fill(hours, cluster.MFUSeries("", ""), a.Snapshot.Time, 24*time.Hour)
	expect.Equal(t, math.Round(hours[9]), 40)
	expect.Equal(t, len(slices.DeleteFunc(hours, math.IsNaN)), 1)
}

func TestTwoRunsAtOnceCountTheirTimeAndTheirFindingsOnce(t *testing.T) {
	w := newWorld(t)
	w.gpus = setOnN1(cluster.RemapFailed, 1)
	w.watch(0, 20*time.Minute, func(d time.Duration) {
		if d%(2*time.Minute) == 0 {
			w.report(d - time.Second)
		}
	})
	a := w.report(2 * time.Hour)
	expect.Equal(t, len(a.FindingRecords()), 1)
	var seconds float64
	for _, s := range a.Snapshot.Past.Figures[cluster.TotalSeries.Figure] {
		if s.Length == time.Hour {
			seconds += s.Weight
		}
	}
	expect.Equal(t, seconds, 22*60)
}

func TestOutagesNeedNoAccounting(t *testing.T) {
	w := newWorld(t)
	healthy := w.state
	down := func(at time.Duration) cluster.NodeState {
		return cluster.NodeState{State: "down", Down: true, Reason: "Not responding", ReasonAt: noon.Add(at)}
	}
	w.watch(0, time.Hour, func(d time.Duration) {
		w.state = healthy
		if d >= 10*time.Minute && d < 40*time.Minute {
			w.state = down(10 * time.Minute)
		}
	})
	w.state = down(2 * time.Hour)
	w.report(3 * time.Hour)
	w.report(5 * time.Hour)
	w.state = healthy
	w.report(9 * time.Hour) // nobody saw when it returned

	var spans [][2]time.Duration
	for _, o := range w.report(10 * time.Hour).Snapshot.Outages() {
		spans = append(spans, [2]time.Duration{o.Start.Sub(noon), o.End.Sub(noon)})
	}
	expect.Equal(t, spans, [][2]time.Duration{{10 * time.Minute, 40 * time.Minute}, {2 * time.Hour, 5 * time.Hour}})
}

func TestAGPUIsFollowedBetweenNodes(t *testing.T) {
	w := newWorld(t)
	place := func(inN1, inN2 string) {
		w.gpus = func(node string, gpus []cluster.GPU) {
			serial := map[string]string{"n1": inN1, "n2": inN2, "n3": "3", "n4": "4"}[node]
			gpus[0].Serial, gpus[0].UUID = serial, "GPU-"+serial
		}
	}
	place("111", "222")
	w.report(0)
	w.report(time.Hour)
	place("333", "111")
	w.report(2 * time.Hour)
	moves := strings.Join(summaries(w.report(3*time.Hour), scoring.EventMoved), "\n")
	expect.Contains(t, moves,
		"n1: the GPU with serial 111 was removed", "n2: the GPU with serial 111 was moved here from n1", "n2: the GPU with serial 222 was removed")
	expect.Equal(t, strings.Count(moves, "\n"), 2)
}

func TestAnEndedJobKeepsItsMFUAndItsIdleTime(t *testing.T) {
	w := newWorld(t)
	job := clustertest.Job("7", "n1")
	job.Start, w.jobs = noon, []*cluster.Job{job}
	w.watch(0, 40*time.Minute, func(d time.Duration) {
		w.gpus = func(_ string, gpus []cluster.GPU) {
			for i := range gpus {
				if d > 30*time.Minute {
					gpus[i].Readings[cluster.TensorRatio].Value, gpus[i].Readings[cluster.UtilPercent].Value = 0, 0
				}
			}
		}
	})

	at := noon.Add(300 * 24 * time.Hour)
	past, err := w.store.Load(t.Context(), Query{Now: at, Window: time.Hour, Job: "7"})
	expect.OK(t, err)
	w.jobs = nil
	a, _ := scoring.Assess(scoring.State{}, new(cluster.Snapshot).Merge(w.update(at)).Merge(cluster.Update{Past: past}), scoring.DefaultSettings())
	report := a.Dossier("7", "", scoring.JobDescription{})
	expect.Equal(t, []any{math.Round(report.MFUPercent.Value), report.StoredMFUOver, report.State}, []any{30.0, 40 * time.Minute, cluster.Ended})
	idle := past.Jobs[job.Key].Idle
	expect.Equal(t, []any{len(idle), idle[0].To.Sub(idle[0].From)}, []any{1, 9*time.Minute + 30*time.Second})
	expect.Contains(t, past.Jobs[job.Key].GPUModel, "H100")

	others, err := w.store.Load(t.Context(), Query{Now: noon.Add(time.Hour), Window: 2 * time.Hour, Job: "7", AllJobs: true, User: "someone-else"})
	expect.OK(t, err)
	expect.Equal(t, others, &cluster.Past{Jobs: map[cluster.JobKey]*cluster.JobSummary{}})
}

func TestManyShortRunsDoNotOutweighALongOne(t *testing.T) {
	w := newWorld(t)
	job := clustertest.Job("7", "n1")
	job.Start, w.jobs = noon, []*cluster.Job{job}
	w.watch(0, time.Hour, func(d time.Duration) {
		if d > 45*time.Minute {
			w.gpus = func(_ string, gpus []cluster.GPU) {
				for i := range gpus {
					gpus[i].Readings[cluster.TensorRatio].Value = 0
				}
			}
			w.report(d)
		} else if d%(5*time.Minute) == 0 {
			w.report(d + time.Minute)
		}
	})
	past := w.report(2 * time.Hour).Snapshot.Past
	summary := past.Jobs[job.Key]
	expect.Equal(t, []bool{math.Abs(summary.MFUPercent-30) < 1, summary.MFUOver <= time.Hour}, []bool{true, true})
	expect.Equal(t, past.Figures[cluster.TotalSeries.Figure][0].Weight <= 3600, true)
}

func TestAFaultOfAnotherGPUIsANewFinding(t *testing.T) {
	w := newWorld(t)
	w.gpus = setOnN1(cluster.RemapFailed, 1)
	w.report(0)
	w.gpus = func(node string, gpus []cluster.GPU) { setOnN1(cluster.RemapFailed, 1)(node, gpus[3:]) }
	w.report(time.Hour)
	records := w.report(2 * time.Hour).FindingRecords()
	expect.Equal(t, len(records), 2)
	expect.Contains(t, records[1].Summary, "GPU 6")
	expect.Equal(t, records[1].Start.Sub(noon), time.Hour)
}

func TestAFindingThatComparesNodesWaitsUntilTheyAreRead(t *testing.T) {
	w := newWorld(t)
	w.gpus = func(node string, gpus []cluster.GPU) {
		for i := range gpus {
			gpus[i].Driver = map[bool]string{true: "570.1", false: "580.2"}[node == "n1"]
		}
	}
	found := ids(w.report(0))
	expect.Equal(t, len(found), 1)
	w.unread = true
	w.report(time.Minute)
	w.unread = false
	records := w.report(2 * time.Minute).FindingRecords()
	expect.Equal(t, []any{len(records), records[0].ID, records[0].Open()}, []any{1, found[0], true})
}

func TestOutagesWithoutADateAreNotJoinedAcrossALongGap(t *testing.T) {
	w := newWorld(t)
	w.state = cluster.NodeState{Drain: true}
	for _, at := range []time.Duration{0, time.Hour, 30 * 24 * time.Hour} {
		w.report(at)
	}
	outages := w.report(30*24*time.Hour + time.Minute).Snapshot.Outages()
	expect.Equal(t, []any{len(outages), outages[0].End.Sub(outages[0].Start)}, []any{2, time.Hour})
}

func TestAnOutageIsSavedOnceTheDiskHasRoomAgain(t *testing.T) {
	w := newWorld(t)
	healthy := w.state
	w.watch(0, time.Hour, func(d time.Duration) {
		w.state, w.cannotSave = healthy, d >= 5*time.Minute && d < 45*time.Minute
		if d >= 10*time.Minute && d <= 40*time.Minute {
			w.state = cluster.NodeState{Down: true, Reason: "Not responding", ReasonAt: noon.Add(10 * time.Minute)}
		}
	})
	outages := w.report(2 * time.Hour).Snapshot.Outages()
	expect.Equal(t, []any{len(outages), outages[0].End.Sub(outages[0].Start)}, []any{1, 30 * time.Minute})
}

func TestAccountingCorrectsTheEndOfAnOutageForGood(t *testing.T) {
	w := newWorld(t)
	healthy := w.state
	w.watch(0, 10*time.Minute, func(d time.Duration) {
		w.state = healthy
		if d < 2*time.Minute {
			w.state = cluster.NodeState{Down: true, Reason: "Not responding", ReasonAt: noon}
		}
	})
	w.recorded = []cluster.Outage{{Node: "n1", Start: noon, End: noon.Add(93 * time.Second), Reason: "Not responding", Failure: true}}
	w.report(time.Hour)
	w.recorded = nil
	outages := w.report(40 * 24 * time.Hour).Snapshot.Outages()
	expect.Equal(t, []any{len(outages), outages[0].End.Sub(outages[0].Start)}, []any{1, 93 * time.Second})
}
