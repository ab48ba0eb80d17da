package compat

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"gpuctl/cluster"
	"gpuctl/internal/history/store"
	"gpuctl/test/expect"
)

var historyTime = time.Date(2027, 1, 4, 12, 0, 0, 0, time.UTC)

// historySample is what the file history.db holds. It sets every stored field.
func historySample() *cluster.Past {
	ago := func(minutes int) time.Time { return historyTime.Add(-time.Duration(minutes) * time.Minute) }
	key := cluster.JobKey{Scheduler: "slurm", ID: "43", Submit: ago(300).Unix()}
	return &cluster.Past{
		Findings: []*cluster.FindingRecord{{
			ID: "gpu-lost/n1", Rule: "gpu-lost", Subject: "n1", Nodes: []string{"n1"}, Jobs: []string{"42_1"}, Serials: []string{"111"}, Critical: true,
			Summary: "GPU 5 fell off the bus", Cost: "stalls 16 GPUs", Advice: "Drain the node.", Evidence: []string{"Xid 79 (kernel log)"},
			Source: "kernel log", GPUsAtStake: 16, DescribedAt: ago(117),
			Start: ago(120), DetectedAt: ago(119), DrainAt: ago(118), LastSeen: ago(61), End: ago(60),
			Basis: []cluster.Signal{{Node: "n1", Part: "gpu", Devices: 8, GPUs: []cluster.GPUSignal{{Index: 5, Metrics: []string{"lost"}}}}},
		}},
		Outages: []cluster.OutageRecord{{Open: true, Outage: cluster.Outage{
			Node: "n1", Start: ago(110), End: ago(5), Reason: "Xid 79", By: "ana", Planned: true, Failure: true, Automatic: true,
		}}},
		Watched: []cluster.Span{{From: ago(200), To: ago(5)}},
		Figures: map[string][]cluster.Sample{"mfu": {
			{Start: ago(60), Length: time.Hour, Mean: 41.5, Weight: 960}, {Start: ago(10), Length: time.Minute, Mean: 41.5, Weight: 960},
		}},
		Xids: map[string][]cluster.Xid{"n1": {{
			At: ago(120), Uptime: time.Hour, Code: 79, Message: cluster.NVIDIANoPower, Switch: true, Fatal: true,
			BusID: "0000:9d:00.0", UUID: "GPU-1", Text: "fallen",
			Origin: &cluster.Origin{Source: "kernel log", Via: "dmesg", At: ago(120), Monitored: true},
		}}},
		Baselines: map[string][]*cluster.Baseline{"n1": {{
			Subsystem: cluster.FabricSubsystem, Source: "sysfs", At: ago(5), WatchedSince: ago(200), Metrics: []string{"link_downed"},
			Devices: map[string]cluster.DeviceBaseline{"mlx5_0/1": {
				Totals: map[string]float64{"link_downed": 7}, Increases: []cluster.NamedIncrease{{Metric: "link_downed", From: ago(31), To: ago(30), By: 2}},
			}},
		}}},
		GPUs: []cluster.GPUPlacement{
			{Serial: "111", UUID: "GPU-1", Model: "H100", Node: "n1", BusID: "0000:9d:00.0", FirstSeen: ago(200), GoneAt: ago(20)},
			{Serial: "111", UUID: "GPU-1", Model: "H100", Node: "n2", BusID: "0000:18:00.0", FirstSeen: ago(20)},
		},
		Jobs: map[cluster.JobKey]*cluster.JobSummary{key: {
			Job: &cluster.Job{
				Key: key, ID: "42_1", Name: "train", User: "ana", Account: "lab", Partition: "gpu", State: cluster.Failed, GPUs: 16,
				Nodes: []string{"n1", "n2"}, Submit: ago(300), Start: ago(290), End: ago(115),
			},
			GPUModel: "H100", MFUPercent: 38.5, MFUBasis: "log", MFUOver: 2 * time.Hour,
			Idle: []cluster.Span{{From: ago(290), To: ago(280)}}, Stalled: []cluster.Span{{From: ago(130), To: ago(115)}},
			Failure: &cluster.Failure{
				Kind: cluster.HardwareFailure, Cause: "A GPU fell off the bus.", Advice: "Resubmit.", Nodes: []string{"n1"}, Ranks: []int{5},
				Infrastructure: true, NodesAtFault: true, ExitCode: 1, Notes: []string{"This cause comes from gpuctl's history."},
			},
		}},
	}
}

func TestAHistoryOfVersion1(t *testing.T) {
	path := filepath.Join(t.TempDir(), "history.db") // opening the file may migrate it
	expect.OK(t, os.WriteFile(path, read(t, "history.db"), 0o600))
	past, err := store.New(path, "atlas", "", time.Hour).Load(t.Context(), store.Query{Now: historyTime, Window: 24 * time.Hour, Cockpit: true, Job: "42_1"})
	expect.OK(t, err)
	expect.Equal(t, past, historySample())
}

// testsSample is what the file history2.db holds. It sets every stored field.
func testsSample() []cluster.TestResult {
	return []cluster.TestResult{{
		Node: "n1", Test: cluster.PairTest, At: historyTime, Verdict: cluster.TestPass, Detail: "the only rail is mlx5_0", Peer: "n2",
		Value: 390, Unit: "Gb/s", Expected: 391, ExpectedFrom: "the median of 2 peers", Setup: "1 x 400 Gb/s port, H100",
		Rails: []cluster.RailSpeed{{Device: "mlx5_0", WriteGbps: 390, ReadGbps: 385, LatencyMicroseconds: 1.7}},
	}}
}

func TestAHistoryOfVersion2(t *testing.T) {
	path := filepath.Join(t.TempDir(), "history.db")
	expect.OK(t, os.WriteFile(path, read(t, "history2.db"), 0o600))
	past, err := store.New(path, "atlas", "", time.Hour).Load(t.Context(), store.Query{Now: historyTime})
	expect.OK(t, err)
	expect.Equal(t, past.Tests["n1"], testsSample())
}

// scoreSample is what the file history3.db holds. It sets every stored field.
func scoreSample() cluster.ScoreRecord {
	return cluster.ScoreRecord{At: historyTime, Score: 12, Total: 148, Passed: []string{"security.pentest"}, Failed: []string{"storage.backups"}}
}

func TestAHistoryOfVersion3(t *testing.T) {
	path := filepath.Join(t.TempDir(), "history.db")
	expect.OK(t, os.WriteFile(path, read(t, "history3.db"), 0o600))
	past, err := store.New(path, "atlas", "", time.Hour).Load(t.Context(), store.Query{Now: historyTime})
	expect.OK(t, err)
	expect.Equal(t, past.Scores, []cluster.ScoreRecord{scoreSample()})
}
