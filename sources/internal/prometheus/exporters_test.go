package prometheus

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/model"

	"gpuctl/cluster"
	"gpuctl/test/clustertest"
	"gpuctl/test/expect"
)

func gpusOf(t *testing.T, opts Options, series model.Vector) cluster.Report {
	t.Helper()
	opts.URL, opts.TTL = "http://127.0.0.1:1", time.Minute
	s, err := New(opts)
	expect.OK(t, err)
	for _, sample := range series {
		sample.Metric[instanceLabel] = "n1:9400"
	}
	u := update(t, s, &replies{gpus: series}, requestFor())
	return u.Reports[0]
}

func TestEveryExporterGivesTheSameGPU(t *testing.T) {
	for exporter, text := range map[string]string{
		"dcgm-exporter": `DCGM_FI_DEV_GPU_UTIL{gpu="3",UUID="GPU-a",modelName="M"} 80
DCGM_FI_DEV_POWER_USAGE{gpu="3",UUID="GPU-a",modelName="M"} 500`,
		"dcgm-exporter, new names": `DCGM_FI_DEV_GPU_UTIL_RATIO{gpu="3",UUID="GPU-a",modelName="M"} 80
DCGM_FI_DEV_BOARD_POWER_WATTS{gpu="3",UUID="GPU-a",modelName="M"} 500`,
		"dcgm-exporter, version 1": `dcgm_gpu_utilization{gpu="3",uuid="GPU-a",modelName="M"} 80
dcgm_power_usage{gpu="3",uuid="GPU-a"} 500`,
		"dcgm-exporter, a site's names": `our_load{gpu="3",UUID="GPU-a",modelName="M"} 80
DCGM_FI_DEV_POWER_USAGE{gpu="3",UUID="GPU-a",modelName="M"} 500`,
		"nvidia_gpu_exporter": `nvidia_smi_utilization_gpu_ratio{uuid="a"} 0.8
nvidia_smi_gpu_info{uuid="a",index="3",name="M"} 1
nvidia_smi_power_draw_watts{uuid="a"} 500`,
		"Jobstats": `nvidia_gpu_duty_cycle{ordinal="3",minor_number="0",uuid="GPU-a",name="M"} 80
nvidia_gpu_power_usage_milliwatts{ordinal="3",minor_number="0",uuid="GPU-a",name="M"} 500000`,
		"AMD": `amd_gpu_gfx_activity{gpu_id="3",gpu_uuid="GPU-a",card_model="M"} 80
amd_gpu_average_package_power{gpu_id="3",gpu_uuid="GPU-a",card_model="M"} 0
amd_gpu_package_power{gpu_id="3",gpu_uuid="GPU-a",card_model="M"} 500`,
		"the agent, beside another": `gpuctl_agent_gpu_utilization_ratio{gpu="3",uuid="GPU-a"} 0.8
gpuctl_agent_gpu_info{gpu="3",uuid="GPU-a",model="M"} 1
gpuctl_agent_gpu_power_watts{gpu="3",uuid="GPU-a"} 500
DCGM_FI_DEV_POWER_USAGE{gpu="3",UUID="GPU-a",modelName="M"} 600`,
	} {
		t.Run(exporter, func(t *testing.T) {
			gpus := gpusOf(t, Options{Aliases: map[string]string{"our_load": "DCGM_FI_DEV_GPU_UTIL"}}, parseExposition(t, text+"\n")).GPUs
			g := gpus[0]
			expect.Equal(t, len(gpus), 1)
			expect.Equal(t, []any{g.Index, g.UUID, g.Model}, []any{3, "GPU-a", "M"})
			expect.Equal(t, g.Readings[cluster.UtilPercent].Value, 80)
			expect.Equal(t, g.Readings[cluster.PowerWatts].Value, 500)
			expect.Equal(t, g.Readings[cluster.ClockMHz].Known(), false)
		})
	}
}

func TestJobstatsUnits(t *testing.T) {
	r := gpusOf(t, Options{}, parseExposition(t, `nvidia_gpu_any_tensor_util_percent{ordinal="0"} 0.45
nvidia_gpu_sm_util_percent{ordinal="0"} 0.9
nvidia_gpu_sm_occupancy_percent{ordinal="0"} 0.67
nvidia_gpu_duty_cycle{ordinal="0"} 98
nvidia_gpu_clock{ordinal="0",type="sm"} 1980
nvidia_gpu_memory_used_bytes{ordinal="0"} 1e9
`)).GPUs[0].Readings
	for m, want := range map[cluster.GPUMetric]float64{
		cluster.TensorRatio: 0.45, cluster.SMActiveRatio: 0.9, cluster.SMOccupancyRatio: 0.67,
		cluster.UtilPercent: 98, cluster.ClockMHz: 1980, cluster.MemoryUsedBytes: 1e9,
	} {
		expect.Equal(t, r[m].Value, want)
	}
}

func TestRatesAreTakenAsTheyAreAndAliasesCountOnce(t *testing.T) {
	r := gpusOf(t, Options{}, parseExposition(t, `# TYPE DCGM_FI_DEV_NVLINK_BANDWIDTH_TOTAL counter
DCGM_FI_DEV_NVLINK_BANDWIDTH_TOTAL{gpu="0"} 21
DCGM_FI_PROF_PCIE_TX_BYTES{gpu="0"} 5000
DCGM_FI_DEV_NVLINK_REPLAY_ERROR_COUNT_TOTAL{gpu="0"} 2
DCGM_FI_DEV_NVLINK_REPLAY_ERROR_TOTAL{gpu="0"} 2
DCGM_FI_DEV_NVLINK_RECOVERY_ERROR_TOTAL{gpu="0"} 1
`)).GPUs[0].Readings
	expect.Equal(t, r[cluster.NVLinkBytesPerSecond].Value, 21<<20)
	expect.Equal(t, r[cluster.PCIeTxBytesPerSecond].Value, 5000)
	expect.Equal(t, r[cluster.NVLinkRetries].Value, 3)
}

func TestTheDriverIsReadUnderEitherName(t *testing.T) {
	for _, label := range []string{"DCGM_FI_DRIVER_VERSION", "DCGM_FI_SYSTEM_DRIVER_VERSION"} {
		r := gpusOf(t, Options{}, parseExposition(t, `DCGM_FI_DEV_GPU_TEMP_CELSIUS{gpu="0",`+label+`="580.1"} 40`+"\n"))
		expect.Equal(t, r.GPUs[0].Driver, "580.1")
	}
}

func TestAGPUPastItsLimitHasNegativeHeadroom(t *testing.T) {
	r := gpusOf(t, Options{}, parseExposition(t, "DCGM_FI_DEV_GPU_TEMP_LIMIT{gpu=\"0\"} -3\n"))
	expect.Equal(t, r.GPUs[0].Readings[cluster.HeadroomCelsius].Value, -3.0)
}

func TestARecoveryActionIsAFaultWhateverTheLoad(t *testing.T) {
	r := gpusOf(t, Options{}, parseExposition(t, "nvidia_smi_gpu_recovery_action{uuid=\"a\"} 1\nnvidia_smi_utilization_gpu_ratio{uuid=\"a\"} 1\n"))
	expect.Equal(t, clustertest.Rules(r), []string{"gpu-needs-reset"})
}

func TestEachFaultSeriesGivesItsFinding(t *testing.T) {
	for series, rules := range map[string][]string{
		`gpu_health{gpu_id="1"} 0`:                        {"gpu-unhealthy"},
		`amd_gpu_health{gpu_id="1"} 1`:                    nil,
		`DCGM_FI_DEV_RETIRED_PENDING{gpu="1"} 1`:          {"remap-pending"},
		`DCGM_FI_DEV_THRESHOLD_SRM{gpu="1"} 1`:            {"sram-threshold"},
		`DCGM_FI_DEV_MEMORY_UNREPAIRABLE_FLAG{gpu="1"} 1`: {"memory-unrepairable"},
		`DCGM_FI_DEV_INFOROM_CONFIG_VALID{gpu="1"} 0`:     {"inforom-corrupt"},
		`DCGM_FI_DEV_INFOROM_CONFIG_VALID{gpu="1"} 1`:     nil,
		`DCGM_FI_DEV_GET_GPU_RECOVERY_ACTION{gpu="1"} 5`:  {"imex-domain"},
		`DCGM_FI_DEV_FABRIC_MANAGER_STATUS{gpu="1"} 4`:    {"nvswitch-fabric"},
		`DCGM_FI_DEV_FABRIC_MANAGER_STATUS{gpu="1"} 6`:    nil, // NVML is too old to tell
		`DCGM_FI_DEV_FABRIC_HEALTH_SUMMARY{gpu="1"} 1`:    nil,
		`DCGM_FI_DEV_FABRIC_HEALTH_SUMMARY{gpu="1"} 2`:    {"nvswitch-fabric"},
		`nvidia_smi_retired_pages_pending{uuid="a"} 1`:    {"remap-pending"},
		`nvidia_smi_fabric_state{uuid="a"} 2`:             {"nvswitch-fabric"},
		`nvidia_smi_fabric_state{uuid="a"} 0`:             nil,
		`gpuctl_agent_gpu_repair_pending{gpu="1"} 1`:      {"repair-pending"},
		`gpuctl_agent_gpu_needs_reset{gpu="1"} 1`:         {"gpu-needs-reset"},

		`gpuctl_agent_gpu_recovery_action{gpu="1"} 5` + "\n" + `gpuctl_agent_gpu_needs_reset{gpu="1"} 1`: {"imex-domain"},
	} {
		t.Run(series, func(t *testing.T) {
			expect.Equal(t, clustertest.Rules(gpusOf(t, Options{}, parseExposition(t, series+"\n"))), rules)
		})
	}
}

func TestNVLinkErrorsOfHopperAndBlackwell(t *testing.T) {
	gpus := gpusOf(t, Options{}, parseExposition(t, `DCGM_FI_DEV_NVLINK_REPLAY_ERROR_COUNT_TOTAL{gpu="0"} 0
DCGM_FI_DEV_NVLINK_CRC_FLIT_ERROR_COUNT_TOTAL{gpu="0"} 0
DCGM_FI_DEV_NVLINK_ERROR_DL_REPLAY{gpu="0"} 2
DCGM_FI_DEV_NVLINK_ERROR_DL_RECOVERY{gpu="0"} 1
DCGM_FI_DEV_NVLINK_RECOVERY_ERROR_COUNT_TOTAL{gpu="0"} 1
DCGM_FI_DEV_NVLINK_ERROR_DL_CRC{gpu="0"} 9
DCGM_FI_DEV_NVLINK_COUNT_LINK_RECOVERY_EVENTS{gpu="1"} 4
`)).GPUs
	expect.Equal(t, gpus[0].Readings[cluster.NVLinkRetries].Value, 3)
	expect.Equal(t, gpus[0].Readings[cluster.NVLinkCRCErrors].Value, 9)
	expect.Equal(t, gpus[1].Readings[cluster.NVLinkRetries].Value, 4)
}

func TestAnXidThatWasAlwaysThereHasNoDate(t *testing.T) {
	series := func(codes ...model.SampleValue) (values []model.SamplePair) {
		for i, code := range codes {
			values = append(values, model.SamplePair{Timestamp: model.TimeFromUnix(int64(100 * i)), Value: code})
		}
		return values
	}
	expect.Equal(t, xidStart(series(79, 0, 79, 79), 79, clustertest.Noon()), cluster.Xid{At: time.Unix(200, 0)})
	expect.Equal(t, xidStart(series(79, 79), 79, clustertest.Noon()).Undated, true)
}

func TestTheSampleOfNvidiaGPUExporter(t *testing.T) {
	clustertest.EachSample(t, "telemetry/exporters/nvidia_gpu_exporter-*", func(t *testing.T, s clustertest.Sample) {
		r := gpusOf(t, Options{}, parseExposition(t, s.Text))
		g := r.GPUs[0]
		expect.Equal(t, len(r.GPUs), 1)
		expect.Equal(t, g.Model, "NVIDIA H100 80GB HBM3")
		expect.Equal(t, g.Readings[cluster.ClockMHz].Value, 1980)
		expect.Equal(t, g.Readings[cluster.UtilPercent].Value, 100)
		expect.Equal(t, clustertest.Rules(r), nil)
	})
}

// gpusFromServer reads the GPUs of one node from a real server that holds the series.
func gpusFromServer(t *testing.T, series ...string) []cluster.GPU {
	t.Helper()
	var samples strings.Builder
	for _, line := range series {
		fmt.Fprintln(&samples, strings.Replace(line, "{", `{instance="n1:9400",`, 1), time.Now().Add(-45*time.Second).Unix())
	}
	u, err := open(t, serverWith(t, samples.String())).Poll(t.Context(), requestFor())
	expect.OK(t, err)
	return u.Reports[0].GPUs
}

func TestLabAMDPartitionsAreOneGPU(t *testing.T) {
	var series []string
	for id := range 16 {
		labels := fmt.Sprintf(`{gpu_id="%d",gpu_partition_id="%d",gpu_compute_partition_type="cpx",card_model="M"}`, id, id%8)
		watts := 0
		if id%8 == 0 {
			watts = 500
		}
		series = append(series, fmt.Sprint("gpu_package_power", labels, " ", watts), "gpu_gfx_activity"+labels+" 0", "gpu_total_vram"+labels+" 24576")
	}
	gpus := gpusFromServer(t, series...)
	expect.Equal(t, len(gpus), 2)
	for _, g := range gpus {
		expect.Equal(t, g.Readings[cluster.PowerWatts].Value, 500)
		expect.Equal(t, g.Readings[cluster.MIGEnabled].Set(), true)
		expect.Equal(t, g.Readings[cluster.MemoryTotalBytes].Known(), false)
	}
}

func TestLabJobstatsSeriesAreToldApartByTheirLabels(t *testing.T) {
	r := gpusFromServer(t, `nvidia_gpu_duty_cycle{ordinal="0"} 90`,
		`nvidia_gpu_clock{ordinal="0",type="sm"} 1980`, `nvidia_gpu_clock{ordinal="0",type="mem"} 2619`,
		`nvidia_gpu_ecc_errors{ordinal="0",error="uncorrected",counter="volatile"} 1`,
		`nvidia_gpu_ecc_errors{ordinal="0",error="uncorrected",counter="aggregate"} 7`,
		`nvidia_gpu_ecc_errors{ordinal="0",error="corrected",counter="volatile"} 30`)[0].Readings
	expect.Equal(t, r[cluster.ClockMHz].Value, 1980)
	expect.Equal(t, r[cluster.ECCUncorrected].Value, 1)
}

func TestAnAgentThatIsPausedForAResetSaysSo(t *testing.T) {
	r := gpusOf(t, Options{}, parseExposition(t, `gpuctl_agent_gpu_info{gpu="3",uuid="GPU-a",model="M"} 1
gpuctl_agent_gpu_paused{gpu="3",uuid="GPU-a"} 1
`))
	expect.Contains(t, r.Problem, "resetting a GPU")
	expect.Equal(t, clustertest.Rules(r), nil)
}
