package nvsmi

import (
	"slices"
	"strings"
	"testing"

	"gpuctl/internal/cluster"
	"gpuctl/internal/clustertest"
	"gpuctl/internal/expect"
)

func TestSampleXML(t *testing.T) {
	// Both files also show a failed row remap on GPU 0, which outranks an ECC error on the same GPU.
	faults := map[string][]string{"gb200-ecc.xml": {"remap-failed"}, "gb200-lost.xml": {"gpu-lost", "remap-failed"}}
	clustertest.EachSample(t, "telemetry/nvidia-smi-xml*/*", func(t *testing.T, s clustertest.Sample) {
		gpus, err := parseXML(s.Text, origin)
		expect.OK(t, err)
		expect.Equal(t, len(gpus), strings.Count(s.Text, "</gpu>"))
		expect.Equal(t, faults[s.Name] != nil, s.Fault)
		expect.Equal(t, clustertest.Rules(cluster.Report{Origin: origin, GPUs: gpus}), faults[s.Name])
		if s.Name == "gb200-ecc.xml" {
			gpus[0].Readings[cluster.RemapFailed] = origin.Flag(false)
			expect.Contains(t, strings.Join(clustertest.Rules(cluster.Report{Origin: origin, GPUs: gpus}), " "), "ecc-uncorrectable")
		}
	})
}

// The samples have every field. This picks those that gpuctl asks for.
func TestSampleCSV(t *testing.T) {
	clustertest.EachSample(t, "telemetry/nvidia-smi-csv/*-[li][od]*.csv", func(t *testing.T, s clustertest.Sample) {
		lines := strings.Split(strings.TrimSpace(s.Text), "\n")
		header, cells := strings.Split(lines[0], ", "), strings.Split(lines[1], ", ")
		var picked []string
		for _, field := range csvFields() {
			field = strings.Replace(field, "throttle", "event", 1)
			at := slices.IndexFunc(header, func(name string) bool { return name == field || strings.HasPrefix(name, field+" [") })
			if at < 0 {
				t.Fatalf("the driver has no field %s", field)
			}
			picked = append(picked, cells[at])
		}
		gpus, err := parseCSV(strings.Join(picked, ", "), origin)
		expect.OK(t, err)
		r := gpus[0].Readings
		expect.Equal(t, []bool{r[cluster.TempCelsius].Set(), r[cluster.PowerWatts].Set(), r[cluster.UtilPercent].Known()}, []bool{true, true, !r[cluster.MIGEnabled].Set()})
		expect.Equal(t, clustertest.Rules(cluster.Report{Origin: origin, GPUs: gpus}), nil)
	})
}

func TestSampleListWithMIG(t *testing.T) {
	clustertest.EachSample(t, "telemetry/nvidia-smi-text/*-list.txt", func(t *testing.T, s clustertest.Sample) {
		expect.Equal(t, len(parseList(s.Text, origin)), 1)
	})
}

func TestSampleDmonWithoutGPM(t *testing.T) {
	clustertest.EachSample(t, "telemetry/nvidia-smi-text/*-dmon.txt", func(t *testing.T, s clustertest.Sample) {
		expect.Equal(t, addActivity(make([]cluster.GPU, 1), s.Text, origin), false)
	})
}
