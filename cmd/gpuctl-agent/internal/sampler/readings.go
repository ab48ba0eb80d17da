//go:build linux && cgo

package sampler

import (
	"encoding/binary"
	"fmt"
	"math"
	"strconv"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"gpuctl/internal/cluster"
)

func (d *device) readLoad() {
	const milli = 1000
	h := d.handle
	if rates, ok := ask(d, "GetUtilizationRates", h.GetUtilizationRates); ok {
		d.set(cluster.UtilPercent, float64(rates.Gpu))
	}
	if memory, ok := ask(d, "GetMemoryInfo_v2", h.GetMemoryInfo_v2); ok {
		d.set(cluster.MemoryUsedBytes, float64(memory.Used))
		d.set(cluster.MemoryTotalBytes, float64(memory.Total))
	} else if memory, ok := ask(d, "GetMemoryInfo", h.GetMemoryInfo); ok {
		d.set(cluster.MemoryUsedBytes, float64(memory.Used))
		d.set(cluster.MemoryTotalBytes, float64(memory.Total))
	}
	gauge(d, cluster.PowerWatts, milli, "GetPowerUsage", h.GetPowerUsage)
	gauge(d, cluster.PowerLimitWatts, milli, "GetEnforcedPowerLimit", h.GetEnforcedPowerLimit)
	gauge(d, cluster.ClockMHz, 1, "GetClockInfo", of(h.GetClockInfo, nvml.CLOCK_SM))
	gauge(d, cluster.MaxClockMHz, 1, "GetMaxClockInfo", of(h.GetMaxClockInfo, nvml.CLOCK_SM))
	if !gauge(d, cluster.ClockReasons, 1, "GetCurrentClocksEventReasons", h.GetCurrentClocksEventReasons) {
		gauge(d, cluster.ClockReasons, 1, "GetCurrentClocksThrottleReasons", h.GetCurrentClocksThrottleReasons)
	}
	warm := gauge(d, cluster.TempCelsius, 1, "GetTemperature", of(h.GetTemperature, nvml.TEMPERATURE_GPU))
	if margin, ok := ask(d, "GetMarginTemperature", h.GetMarginTemperature); ok {
		d.set(cluster.HeadroomCelsius, float64(margin.MarginTemperature))
	} else if limit, ok := ask(d, "GetTemperatureThreshold", of(h.GetTemperatureThreshold, nvml.TEMPERATURE_THRESHOLD_SLOWDOWN)); ok && warm {
		d.set(cluster.HeadroomCelsius, float64(limit)-d.readings[cluster.TempCelsius].Value)
	}
}

func (d *device) readMemoryHealth() {
	h := d.handle
	for m, kind := range map[cluster.GPUMetric]nvml.MemoryErrorType{
		cluster.ECCCorrected: nvml.MEMORY_ERROR_TYPE_CORRECTED, cluster.ECCUncorrected: nvml.MEMORY_ERROR_TYPE_UNCORRECTED,
	} {
		gauge(d, m, 1, "GetTotalEccErrors", func() (uint64, nvml.Return) { return h.GetTotalEccErrors(kind, nvml.VOLATILE_ECC) })
	}
	var pending, failed bool
	if gauge(d, cluster.RemappedRows, 1, "GetRemappedRows", func() (rows int, ret nvml.Return) {
		_, rows, pending, failed, ret = h.GetRemappedRows()
		return rows, ret
	}) {
		d.flag(cluster.RemapPending, pending)
		d.flag(cluster.RemapFailed, failed)
	}
	if sram, ok := ask(d, "GetSramEccErrorStatus", h.GetSramEccErrorStatus); ok {
		d.flag(cluster.SRAMWornOut, sram.BThresholdExceeded != 0)
	}
}

func (d *device) readLinks() {
	h := d.handle
	gauge(d, cluster.PCIeWidth, 1, "GetCurrPcieLinkWidth", h.GetCurrPcieLinkWidth)
	gauge(d, cluster.PCIeGen, 1, "GetCurrPcieLinkGeneration", h.GetCurrPcieLinkGeneration)
	gauge(d, cluster.PCIeMaxGen, 1, "GetMaxPcieLinkGeneration", h.GetMaxPcieLinkGeneration)
	gauge(d, cluster.PCIeReplays, 1, "GetPcieReplayCounter", h.GetPcieReplayCounter)
	d.readNVLinks()

	fabric, ok := ask(d, "GetGpuFabricInfoV", func() (nvml.GpuFabricInfo_v3, nvml.Return) { return h.GetGpuFabricInfoV().V3() })
	if !ok {
		old, _ := ask(d, "GetGpuFabricInfo", h.GetGpuFabricInfo)
		fabric = nvml.GpuFabricInfo_v3{ClusterUuid: old.ClusterUuid, Status: old.Status, CliqueId: old.CliqueId, State: old.State}
	}
	switch state := cluster.FabricState(fabric.State); {
	case fabric.State == nvml.GPU_FABRIC_STATE_NOT_SUPPORTED:
	case state != cluster.FabricJoined:
		d.set(cluster.SwitchFabric, float64(state))
	case nvml.Return(fabric.Status) != nvml.SUCCESS:
		d.set(cluster.SwitchFabric, float64(cluster.FabricFailed))
	default:
		if fabric.HealthSummary == nvml.GPU_FABRIC_HEALTH_SUMMARY_UNHEALTHY {
			state = cluster.FabricUnhealthy
		}
		d.set(cluster.SwitchFabric, float64(state))
		u := fabric.ClusterUuid
		d.who.Domain = cluster.NVLinkDomain(fmt.Sprintf("%x-%x-%x-%x-%x", u[:4], u[4:6], u[6:8], u[8:10], u[10:]), strconv.Itoa(int(fabric.CliqueId)))
	}
}

// readNVLinks takes "not supported" for the end of the links. Any other failure leaves the count unknown, not short.
func (d *device) readNVLinks() {
	links, _ := ask(d, "GetNvLinkState", func() (links [2]int, ret nvml.Return) {
		for link := range nvml.NVLINK_MAX_LINKS {
			switch state, ret := d.handle.GetNvLinkState(link); {
			case ret == nvml.ERROR_NOT_SUPPORTED || ret == nvml.ERROR_INVALID_ARGUMENT:
			case ret != nvml.SUCCESS:
				return links, ret
			default:
				links[min(state, nvml.FEATURE_ENABLED)]++
			}
		}
		return links, nvml.SUCCESS
	})
	if d.links = links[nvml.FEATURE_ENABLED] + links[nvml.FEATURE_DISABLED]; d.links > 0 {
		d.set(cluster.NVLinksUp, float64(links[nvml.FEATURE_ENABLED]))
	}
}

// fields add up to their metrics. The NVLink counters are those of before Blackwell.
var fields = map[uint32]cluster.GPUMetric{
	nvml.FI_DEV_MEMORY_TEMP:                       cluster.MemoryTempCelsius,
	nvml.FI_DEV_GET_GPU_RECOVERY_ACTION:           cluster.NeedsReset,
	nvml.FI_DEV_NVLINK_CRC_FLIT_ERROR_COUNT_TOTAL: cluster.NVLinkCRCErrors,
	nvml.FI_DEV_NVLINK_REPLAY_ERROR_COUNT_TOTAL:   cluster.NVLinkRetries,
	nvml.FI_DEV_NVLINK_RECOVERY_ERROR_COUNT_TOTAL: cluster.NVLinkRetries,
}

func (d *device) readFields() {
	var values []nvml.FieldValue
	for id := range fields {
		values = append(values, nvml.FieldValue{FieldId: id})
	}
	d.eachField(values, func(id uint32, v float64) {
		if fields[id] == cluster.NeedsReset {
			d.flag(cluster.NeedsReset, v != 0)
		} else {
			d.add(fields[id], v)
		}
	})
	if d.links == 0 || d.readings[cluster.NVLinkRetries].Known() {
		return
	}
	values = values[:0]
	for link := range uint32(d.links) { // Blackwell counts by link
		values = append(values, nvml.FieldValue{FieldId: nvml.FI_DEV_NVLINK_COUNT_LINK_RECOVERY_EVENTS, ScopeId: link})
	}
	d.eachField(values, func(_ uint32, v float64) { d.add(cluster.NVLinkRetries, v) })
}

func (d *device) eachField(values []nvml.FieldValue, read func(id uint32, v float64)) {
	values, _ = ask(d, "GetFieldValues", func() ([]nvml.FieldValue, nvml.Return) { return values, d.handle.GetFieldValues(values) })
	for _, value := range values {
		if v, ok := decode(value); ok { // the call succeeds even where a field fails
			read(value.FieldId, v)
		}
	}
}

func decode(f nvml.FieldValue) (v float64, ok bool) {
	narrow, wide := binary.NativeEndian.Uint32(f.Value[:]), binary.NativeEndian.Uint64(f.Value[:])
	switch nvml.ValueType(f.ValueType) {
	case nvml.VALUE_TYPE_DOUBLE:
		v = math.Float64frombits(wide)
	case nvml.VALUE_TYPE_UNSIGNED_INT:
		v = float64(narrow)
	case nvml.VALUE_TYPE_UNSIGNED_LONG, nvml.VALUE_TYPE_UNSIGNED_LONG_LONG:
		v = float64(wide)
	case nvml.VALUE_TYPE_SIGNED_LONG_LONG:
		v = float64(int64(wide))
	case nvml.VALUE_TYPE_SIGNED_INT:
		v = float64(int32(narrow))
	default:
		return 0, false
	}
	return v, nvml.Return(f.NvmlReturn) == nvml.SUCCESS
}
