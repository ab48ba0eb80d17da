package demo_test

import (
	"slices"
	"strings"
	"testing"

	"gpuctl/cluster"
	"gpuctl/internal/config/attest"
	"gpuctl/scoring"
	"gpuctl/sources/internal/demo"
	"gpuctl/test/expect"
)

func TestEveryProbeHasAnAnswerThatScoringCanRead(t *testing.T) {
	now := scoring.DefaultFloors().Date()
	sim, err := demo.New("healthy", 32, 1, now)
	expect.OK(t, err)
	s := new(cluster.Snapshot)
	for _, u := range []cluster.Update{sim.Scheduler(now), sim.ProbeResults(now)} {
		u.At = now
		s = s.Merge(u)
	}
	var declared scoring.Declared
	declared.Profile.DataPath, declared.References.RailsPerNode = demo.DataPath, 8

	probes, node := scoring.Probes(&declared), s.ProbeResults.Nodes["gpu0002"]
	probes = slices.DeleteFunc(probes, func(p cluster.Probe) bool { return strings.HasPrefix(p.Name, "kube-") }) // the demo is a Slurm cluster
	for _, p := range probes {
		answers := s.ProbeResults.Login
		if p.On == cluster.OnNodes {
			answers = node
		}
		if answers.ByProbe[p.Name].Out == "" {
			t.Errorf("probe %s has no answer", p.Name)
		}
	}
	expect.Equal(t, len(s.ProbeResults.Login.ByProbe)+len(node.ByProbe), len(probes))

	gaps := map[string]string{}
	settings := scoring.DefaultSettings()
	settings.Declared = declared
	a, _ := scoring.Assess(scoring.State{}, s, settings)
	for _, row := range a.Scorecard.Rows {
		if row.How == "probe" && row.Applies != "kubernetes" && row.Result != scoring.ResultPass {
			gaps[row.ID] = row.Result.String()
			t.Log(row.ID, row.Evidence)
		}
	}
	expect.Equal(t, gaps, map[string]string{
		"security.nic-firmware-floor": "fail", "security.kernel-current": "fail", "orchestration.other-runtimes": "fail",
		"networking.nccl-untouched": "fail", "monitoring.gpu-profiling": "fail", "networking.nccl-telemetry": "unknown",
		"security.dpu-closed": "not_applicable", "networking.roce-gid": "not_applicable",
	})
}

func TestTheBenchmarksAreReadableAndNeverExpire(t *testing.T) {
	now := scoring.DefaultFloors().Date().AddDate(5, 0, 0)
	sim, err := demo.New("healthy", 8, 1, now)
	expect.OK(t, err)
	u := sim.Scheduler(now)
	u.At = now
	settings := scoring.DefaultSettings()
	text, err := demo.AttestationFile(now)
	expect.OK(t, err)
	settings.Declared, err = attest.Parse("attest.yaml", text, nil, now)
	expect.OK(t, err)
	settings.Declared.References.RailGbps = 400 // otherwise it comes from telemetry
	settings.Benchmarks = scoring.ReadBenchmarks(demo.BenchmarkFiles(now))
	expect.Equal(t, settings.Benchmarks.Problems(), nil)

	a, _ := scoring.Assess(scoring.State{}, new(cluster.Snapshot).Merge(u), settings)
	gaps := map[string]string{}
	for _, row := range a.Scorecard.Rows {
		if row.How == "active" && row.Result != scoring.ResultPass {
			gaps[row.ID] = row.Result.String()
			t.Log(row.ID, row.Evidence)
		}
	}
	expect.Equal(t, gaps, map[string]string{"lifecycle.cold-start": "fail", "storage.io-speed": "fail"})
}
