//go:build linux

package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"gpuctl/cluster"
	"gpuctl/internal/history/store"
	"gpuctl/test/expect"
	"gpuctl/test/lab"
)

// BenchmarkHistory times reports on a lab of 1,000 nodes whose history holds a simulated year with a million jobs.
// The nodes are not visited. With -short the year has few jobs.
func BenchmarkHistory(b *testing.B) {
	const nodes = 1000
	jobs := 1_000_000
	if testing.Short() {
		jobs = 10_000
	}
	l := lab.StartLarge(b, nodes, lab.Load{Wide: 8, Medium: 40, Small: 100})
	path := filepath.Join(b.TempDir(), "year.db")
	writeYear(b, store.New(path, "lab", "", 400*day), nodes, jobs)
	info, err := os.Stat(path)
	expect.OK(b, err)

	for _, command := range []string{
		"status", "nodes", "events", "events --since 365d", "lemons", "node gpu0007", "job 5000", "jobs --since 30d", "goodput --since 30d",
		"handover --since 7d", "handover --since 180d",
	} {
		b.Run(strings.NewReplacer(" --since ", "-", " ", "-").Replace(command), func(b *testing.B) {
			u := newUser(b, "--ssh", "root@login", "--ssh-config", l.SSHConfig)
			run := func(history string) time.Duration {
				cmd, start := u.configure(noNodes+history).command(strings.Fields(command)...), time.Now()
				out, _ := cmd.CombinedOutput() // without a history, there is no such job
				expect.Equal(b, strings.Contains(string(out), "warning:"), false)
				return time.Since(start)
			}
			var with, without []time.Duration
			for b.Loop() {
				with, without = append(with, run("history: {path: "+path+"}")), append(without, run("history: {keep: 0}"))
			}
			b.ReportMetric(median(with).Seconds(), "with-s")
			b.ReportMetric(median(without).Seconds(), "without-s")
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(info.Size())/1e6, "file-MB")
		})
	}
}

const day = 24 * time.Hour

// writeYear saves a year, a day at a time. Each day has 4 faults with an outage, as the published trace has for 1,000 nodes,
// 100 findings about jobs, and 200 Xids. One job in ten fails, and one in ten has an idle time.
func writeYear(b *testing.B, s *store.Store, nodes, jobs int) {
	b.Helper()
	const days = 365
	random, now := rand.New(rand.NewPCG(1, 2)), time.Now()
	node := func() string { return fmt.Sprintf("gpu%04d", 1+random.IntN(nodes)) }
	for d := range days {
		start := now.Add(time.Duration(d-days) * day)
		sometime := func() time.Time { return start.Add(time.Duration(random.Int64N(int64(day)))) }
		batch := &store.Batch{At: start, Xids: map[string][]cluster.Xid{}, Watched: []cluster.Span{{From: start, To: start.Add(day)}}}
		for i := range 104 {
			at, name, id := sometime(), node(), strconv.Itoa(d*1000+i)
			r := &cluster.FindingRecord{
				ID: "gpus-idle/" + id, Rule: "gpus-idle", Subject: "job " + id, Nodes: []string{name}, Jobs: []string{id}, Summary: "8 of 8 GPUs idle for 15m",
				Cost: "wastes 8 GPUs", Advice: strings.Repeat("advice ", 20), Evidence: []string{strings.Repeat("evidence ", 15)}, Source: "nvidia-smi",
				DescribedAt: at, Start: at, DetectedAt: at, LastSeen: at.Add(time.Hour), End: at.Add(time.Hour),
				Basis: []cluster.Signal{{Node: name, Part: "job"}},
			}
			if i < 4 {
				r.ID, r.Rule, r.Subject, r.Summary, r.DrainAt = "gpu-lost/"+name, "gpu-lost", name, "GPU 5 fell off the bus (Xid 79)", at
				outage := cluster.Outage{Node: name, Start: at, End: at.Add(20 * time.Hour), Reason: "gpuctl: Xid 79"}
				batch.Outages = append(batch.Outages, cluster.OutageRecord{Outage: outage})
			}
			batch.Findings = append(batch.Findings, r)
		}
		for range 200 {
			name, at := node(), sometime()
			batch.Xids[name] = append(batch.Xids[name], cluster.Xid{
				At: at, Code: 13, BusID: "0000:18:00.0", Text: "pid=1234, name=python, Graphics Exception",
				Origin: &cluster.Origin{Source: "kernel log", Via: "dmesg"},
			})
		}
		for hour := range 24 {
			figures := map[string]store.Mean{}
			for name := range strings.FieldsSeq("mfu allocated pending total counters util power temp clock memory traffic errors") {
				figures[name] = store.Mean{Value: 100 * random.Float64(), Weight: 60}
			}
			batch.Minutes = append(batch.Minutes, store.Minute{Start: start.Add(time.Duration(hour) * time.Hour), Figures: figures})
		}
		for i := range jobs / days {
			batch.Jobs = append(batch.Jobs, simulatedJob(random, 2000+d*(jobs/days)+i, sometime(), node))
		}
		if d == days-1 {
			addHardware(batch, nodes)
		}
		expect.OK(b, s.Save(b.Context(), batch))
	}
}

func simulatedJob(random *rand.Rand, number int, end time.Time, node func() string) store.JobChange {
	id, start := strconv.Itoa(number), end.Add(-3*time.Hour)
	j := &cluster.Job{
		Key: cluster.JobKey{Scheduler: "slurm", ID: id, Submit: start.Unix()}, ID: id, Name: "finetune-llama-sweep-" + id,
		User: "user" + strconv.Itoa(random.IntN(300)), Account: "research", Partition: "gpu", State: cluster.Completed, Start: start, End: end,
	}
	for range 1 << max(0, random.IntN(16)-10) { // most have one node, and a few have 32
		j.Nodes, j.GPUs = append(j.Nodes, node()), j.GPUs+8
	}
	summary := &cluster.JobSummary{Job: j, GPUModel: "NVIDIA H100 80GB HBM3"}
	switch random.IntN(10) {
	case 0:
		j.State, summary.Failure = cluster.Failed, new(cluster.OOMKill())
	case 1:
		summary.Idle = []cluster.Span{{From: start, To: start.Add(time.Hour)}}
	}
	return store.JobChange{JobSummary: summary, Counters: store.Mean{Value: 50 * random.Float64(), Weight: end.Sub(start).Seconds()}}
}

// addHardware gives each node eight GPUs and eight ports, with their counters.
func addHardware(b *store.Batch, nodes int) {
	b.Baselines = map[string][]*cluster.Baseline{}
	for n := range nodes {
		name := fmt.Sprintf("gpu%04d", n+1)
		gpus := &cluster.Baseline{Subsystem: cluster.GPUSubsystem, At: b.At, Metrics: make([]string, 5), Devices: map[string]cluster.DeviceBaseline{}}
		ports := &cluster.Baseline{Subsystem: cluster.FabricSubsystem, At: b.At, Metrics: make([]string, 9), Devices: map[string]cluster.DeviceBaseline{}}
		for i := range 8 {
			uuid := fmt.Sprintf("GPU-%036d", 8*n+i)
			b.GPUs = append(b.GPUs, cluster.GPUPlacement{UUID: uuid, Serial: uuid[27:], Node: name, BusID: fmt.Sprintf("0000:%02x:00.0", i), FirstSeen: b.At})
			gpus.Devices[uuid] = cluster.DeviceBaseline{}
			ports.Devices[fmt.Sprintf("mlx5_%d/1", i)] = cluster.DeviceBaseline{Totals: map[string]float64{"link_downed": 2}}
		}
		b.Baselines[name] = []*cluster.Baseline{gpus, ports}
	}
}
