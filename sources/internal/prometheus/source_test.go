package prometheus

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"gpuctl/cluster"
	"gpuctl/test/clustertest"
	"gpuctl/test/expect"
)

func open(t testing.TB, url string) *Source {
	t.Helper()
	s, err := New(Options{URL: url, TTL: time.Minute})
	expect.OK(t, err)
	t.Cleanup(func() { expect.OK(t, s.Close()) })
	return s
}

func requestFor(machines ...cluster.Machine) cluster.PollRequest {
	known := new(cluster.Snapshot)
	if machines != nil {
		known = known.Merge(cluster.Update{Inventory: &cluster.Inventory{Origin: new(cluster.Origin), Machines: machines}})
	}
	return cluster.PollRequest{Now: time.Now(), Snapshot: known}
}

func parseExposition(t *testing.T, text string) (samples model.Vector) {
	t.Helper()
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(text))
	expect.OK(t, err)
	for _, family := range families {
		more, err := expfmt.ExtractSamples(new(expfmt.DecodeOptions), family)
		expect.OK(t, err)
		samples = append(samples, more...)
	}
	return samples
}

// update builds reports from series as an exporter writes them. Each such series has the labels that identify its GPU.
func update(t *testing.T, s *Source, a *replies, req cluster.PollRequest) cluster.Update {
	t.Helper()
	for _, sample := range a.gpus {
		if f, known := s.series[string(sample.Metric[model.MetricNameLabel])]; known {
			identity := sample.Metric.Clone()
			identity[exporterLabel] = model.LabelValue(f.exporter.name)
			a.identities = append(a.identities, &model.Sample{Metric: identity})
		}
	}
	return cluster.Update{Reports: s.newPoll(req, queryTime{}).reports(t.Context(), a, newNodeResolver(req.Snapshot, s.nodeLabels, a.gpus))}
}

func TestSeriesFindTheirNodes(t *testing.T) {
	u := update(t, open(t, "http://127.0.0.1:1"), &replies{gpus: parseExposition(t, `
DCGM_FI_DEV_GPU_TEMP{gpu="0",Hostname="n1.hpc.example"} 41
DCGM_FI_DEV_GPU_TEMP{gpu="0",hostname="west2"} 42
DCGM_FI_DEV_GPU_TEMP{gpu="0",Hostname="exporter-pod",instance="10.0.0.3:9400"} 43
DCGM_FI_DEV_GPU_TEMP{gpu="0",Hostname="another-cluster"} 44
`)}, requestFor(cluster.Machine{Name: "n1"}, cluster.Machine{Name: "n2", Host: "west2"}, cluster.Machine{Name: "n3", Addr: "10.0.0.3"}))
	got := map[string]float64{}
	for _, r := range u.Reports {
		got[r.Node] = r.GPUs[0].Readings[cluster.TempCelsius].Value
	}
	expect.Equal(t, got, map[string]float64{"n1": 41, "n2": 42, "n3": 43})
}

func TestBlanksAndSlicesAreNotReadings(t *testing.T) {
	u := update(t, open(t, "http://127.0.0.1:1"), &replies{gpus: parseExposition(t, `
DCGM_FI_DEV_ECC_DBE_VOL_TOTAL{gpu="0",Hostname="n1"} 9223372036854775794
DCGM_FI_DEV_ROW_REMAP_FAILURE{gpu="0",Hostname="n1"} 2147483634
DCGM_FI_PROF_PIPE_TENSOR_ACTIVE{gpu="0",Hostname="n1",GPU_I_ID="3"} 0.9
`)}, requestFor())
	expect.Equal(t, u.Reports[0].GPUs[0].Readings[cluster.TensorRatio].Known(), false)
	expect.Equal(t, clustertest.Rules(u.Reports...), nil)
}

func TestEachErrorNamesItsFix(t *testing.T) {
	_, err := New(Options{URL: "prometheus:9090"})
	expect.Fails(t, err, "http://")
	_, err = New(Options{URL: "http://127.0.0.1:1", NodeLabel: `a) or vector(1`})
	expect.Fails(t, err, "not a label name")

	other := httptest.NewServer(http.NotFoundHandler())
	s := open(t, strings.Replace(other.URL, "//", "//ana:secret@", 1))
	_, err = s.Poll(t.Context(), requestFor())
	expect.Fails(t, err, "does not look like Prometheus")
	other.Close()
	_, err = s.Poll(t.Context(), requestFor())
	expect.Fails(t, err, "cannot reach", "check that Prometheus is up")
	expect.Equal(t, strings.Contains(err.Error(), "secret"), false)

	expect.Fails(t, s.explainNoGPUs(new(nodeList)), "dcgm-exporter")
	unmatched := &nodeList{gpuTargets: 1, example: model.Metric{"Hostname": "pod"}, resolver: newNodeResolver(new(cluster.Snapshot), s.nodeLabels, nil)}
	expect.Fails(t, s.explainNoGPUs(unmatched), "prometheus.node_label", "pod")
}

func TestSamples(t *testing.T) {
	s := open(t, "http://127.0.0.1:1")
	check := func(t *testing.T, gpus model.Vector) {
		t.Helper()
		u := update(t, s, &replies{gpus: gpus}, requestFor())
		for _, r := range u.Reports {
			expect.Equal(t, []bool{len(r.GPUs) <= 8, strings.HasPrefix(r.GPUs[0].UUID, "GPU-")}, []bool{true, true})
			expect.Equal(t, clustertest.Rules(r), nil)
		}
	}
	clustertest.EachSample(t, "telemetry/exporters/dcgm-*.prom", func(t *testing.T, sample clustertest.Sample) { check(t, parseExposition(t, sample.Text)) })
	clustertest.EachSample(t, "telemetry/exporters/prometheus-query-*", func(t *testing.T, sample clustertest.Sample) {
		var reply struct{ Data struct{ Result model.Vector } }
		expect.OK(t, json.Unmarshal([]byte(sample.Text), &reply))
		check(t, reply.Data.Result)
	})
	clustertest.EachSample(t, "telemetry/exporters/node_exporter-*", func(t *testing.T, sample clustertest.Sample) {
		ports := parseExposition(t, sample.Text)
		for _, series := range ports {
			series.Metric[instanceLabel] = "n1:9100" // as a scrape would add
		}
		u := update(t, s, &replies{ports: ports}, requestFor())
		expect.Equal(t, len(u.Reports[0].Ports), strings.Count(sample.Text, "\n"+"node_infiniband_state_id"))
		expect.Equal(t, clustertest.Rules(u.Reports...), nil)
	})
}
