package prometheus

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/prometheus/common/model"

	"gpuctl/internal/cluster"
)

const mebibyte = 1 << 20

type dcgmField struct {
	metric cluster.GPUMetric
	scale  float64
	// perSlice is set for a field that under MIG describes one slice, not the GPU.
	perSlice bool
}

// dcgmFields maps dcgm-exporter's series to readings. A default install lacks
// clock reasons, ECC and pending remaps, which then stay unknown.
var dcgmFields = map[string]dcgmField{
	utilSeries:                                {cluster.UtilPercent, 1, true},
	"DCGM_FI_DEV_FB_USED":                     {cluster.MemoryUsedBytes, mebibyte, true},
	"DCGM_FI_DEV_FB_FREE":                     {cluster.MemoryTotalBytes, mebibyte, true}, // see addMemory
	"DCGM_FI_DEV_FB_RESERVED":                 {cluster.MemoryTotalBytes, mebibyte, true},
	"DCGM_FI_DEV_GPU_TEMP":                    {cluster.TempCelsius, 1, false},
	"DCGM_FI_DEV_MEMORY_TEMP":                 {cluster.MemoryTempCelsius, 1, false},
	"DCGM_FI_DEV_POWER_USAGE":                 {cluster.PowerWatts, 1, false},
	"DCGM_FI_DEV_ENFORCED_POWER_LIMIT":        {cluster.PowerLimitWatts, 1, false},
	"DCGM_FI_DEV_SM_CLOCK":                    {cluster.ClockMHz, 1, false},
	"DCGM_FI_DEV_MAX_SM_CLOCK":                {cluster.MaxClockMHz, 1, false},
	"DCGM_FI_DEV_CLOCKS_EVENT_REASONS":        {cluster.ClockReasons, 1, false},
	"DCGM_FI_DEV_CLOCK_THROTTLE_REASONS":      {cluster.ClockReasons, 1, false},
	"DCGM_FI_PROF_PIPE_TENSOR_ACTIVE":         {cluster.TensorRatio, 1, true},
	"DCGM_FI_PROF_TENSOR_UTIL_RATIO":          {cluster.TensorRatio, 1, true},
	"DCGM_FI_PROF_SM_ACTIVE":                  {cluster.SMActiveRatio, 1, true},
	"DCGM_FI_PROF_SM_OCCUPANCY":               {cluster.SMOccupancyRatio, 1, true},
	"DCGM_FI_PROF_PCIE_TX_BYTES":              {cluster.PCIeTxBytesPerSecond, 1, false},        // a rate, even where typed as a counter
	"DCGM_FI_DEV_NVLINK_BANDWIDTH_TOTAL":      {cluster.NVLinkBytesPerSecond, mebibyte, false}, // likewise
	"DCGM_FI_DEV_PCIE_LINK_WIDTH":             {cluster.PCIeWidth, 1, false},
	"DCGM_FI_DEV_PCIE_REPLAY_COUNTER":         {cluster.PCIeReplays, 1, false},
	"DCGM_FI_DEV_ECC_SBE_VOL_TOTAL":           {cluster.ECCCorrected, 1, false},
	"DCGM_FI_DEV_ECC_DBE_VOL_TOTAL":           {cluster.ECCUncorrected, 1, false},
	"DCGM_FI_DEV_UNCORRECTABLE_REMAPPED_ROWS": {cluster.RemappedRows, 1, false},
	"DCGM_FI_DEV_ROW_REMAP_PENDING":           {cluster.RemapPending, 1, false},
	"DCGM_FI_DEV_ROW_REMAP_FAILURE":           {cluster.RemapFailed, 1, false},
	"DCGM_FI_DEV_GET_GPU_RECOVERY_ACTION":     {cluster.NeedsReset, 1, false},
}

const utilSeries = "DCGM_FI_DEV_GPU_UTIL"

func (s *Source) gpuQuery() string {
	return s.by("__name__", "gpu", "UUID", "uuid", "modelName", "pci_bus_id", "DCGM_FI_DRIVER_VERSION", "GPU_I_ID") +
		" (" + anyOf(slices.Sorted(maps.Keys(dcgmFields))) + ")"
}

// peakQuery answers only for GPUs whose samples reach back over the whole window.
func (s *Source) peakQuery() string {
	return fmt.Sprintf("%[1]s (max_over_time(%[2]s[%[3]s])) and %[1]s (%[2]s offset %[3]s)",
		s.by("gpu"), utilSeries, model.Duration(cluster.PeakWindow))
}

// blank reports whether v is one of DCGM's markers for no value, which old exporters pass on.
func blank(v float64) bool {
	const int32Blank, float64Blank, int64Blank = 2147483632, 140737488355328, 9.2e18
	return math.IsNaN(v) || math.Abs(v) >= int64Blank || v >= int32Blank && v <= int32Blank+3 || v >= float64Blank && v <= float64Blank+3
}

func gpuReports(a *answers, names *names, origins *origins) []cluster.Report {
	all := reports{subsystem: cluster.GPUSubsystem, origins: origins}
	gpuOf := func(labels model.Metric) (*cluster.GPU, *cluster.Origin) {
		node := names.node(labels)
		index, err := strconv.Atoi(string(labels["gpu"]))
		if node == "" || err != nil {
			return nil, nil
		}
		r := all.of(node)
		at := slices.IndexFunc(r.GPUs, func(g cluster.GPU) bool { return g.Index == index })
		if at < 0 {
			at, r.GPUs = len(r.GPUs), append(r.GPUs, cluster.GPU{Index: index})
		}
		return &r.GPUs[at], r.Origin
	}

	for _, sample := range a.gpus {
		labels := sample.Metric
		field, known := dcgmFields[string(labels[model.MetricNameLabel])]
		g, origin := gpuOf(labels)
		if g == nil || !known {
			continue
		}
		if g.UUID == "" {
			g.UUID, g.Model = string(cmp.Or(labels["UUID"], labels["uuid"])), string(labels["modelName"])
			g.BusID, g.Driver = cluster.BusID(string(labels["pci_bus_id"])), string(labels["DCGM_FI_DRIVER_VERSION"])
		}
		sliced := labels["GPU_I_ID"] != ""
		g.Readings[cluster.MIGEnabled] = origin.Flag(sliced || g.Readings[cluster.MIGEnabled].Set())
		if v := float64(sample.Value); !blank(v) && (!sliced || !field.perSlice) {
			if field.metric == cluster.MemoryTotalBytes {
				v += g.Readings[field.metric].Value / field.scale
			}
			g.Readings[field.metric] = origin.Read(v * field.scale)
		}
	}
	for i := range all.list {
		addMemory(all.list[i].GPUs)
	}
	for _, sample := range a.peaks {
		if at, ok := all.index[names.node(sample.Metric)]; ok {
			addPeak(&all.list[at], sample)
		}
	}
	return all.list
}

// addMemory completes the total, for which there is no series: it is free plus reserved plus used.
func addMemory(gpus []cluster.GPU) {
	for i := range gpus {
		used, total := gpus[i].Readings[cluster.MemoryUsedBytes], &gpus[i].Readings[cluster.MemoryTotalBytes]
		if total.Value += used.Value; !used.Known() || !total.Known() {
			*total = cluster.Reading{}
		}
	}
}

func addPeak(r *cluster.Report, sample *model.Sample) {
	for i := range r.GPUs {
		if g := &r.GPUs[i]; strconv.Itoa(g.Index) == string(sample.Metric["gpu"]) && !blank(float64(sample.Value)) {
			g.Readings[cluster.PeakUtilPercent] = r.Origin.Read(float64(sample.Value))
		}
	}
}
