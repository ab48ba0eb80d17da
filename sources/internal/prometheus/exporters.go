package prometheus

import (
	"cmp"
	"slices"
	"strings"

	"github.com/prometheus/common/model"

	"gpuctl/cluster"
	"gpuctl/formats/stream"
)

// These values of field.metric mark series that are not a GPU reading.
const (
	labelsOnly = cluster.NumGPUMetrics + iota
	minorNumber
	lastXid
	pausedForReset
)

// A field says what a series means.
type field struct {
	metric cluster.GPUMetric
	scale  float64 // multiplies the value; 0 means 1
	// part is above 0 if the reading is a sum of several series. Among series with the same part, only the highest value is added.
	part     uint8
	perSlice bool   // under MIG the series describes one slice, not the GPU
	only     string // label matchers that exclude series with the same name and another meaning

	states map[float64]cluster.FabricState // if set, it translates values, and any other value is ignored

	exporter *exporter
}

// An exporter is a program that exports GPU series, with the names of the labels that it uses.
type exporter struct {
	name string
	rank int // if a node has two exporters, the one with the lower rank is read

	key                                                           model.LabelName // identifies a GPU within its node; every series has it
	index, uuid, model, minor, serial, bus, driver, vbios, domain model.LabelName
}

func (e *exporter) labels() []model.LabelName {
	return []model.LabelName{e.key, e.index, e.uuid, e.model, e.minor, e.serial, e.bus, e.driver, e.vbios, e.domain}
}

// uuidOf returns the UUID of a series' GPU, or "". Jobstats labels a MIG slice with its own UUID, and nvidia_gpu_exporter drops the prefix.
func (e *exporter) uuidOf(labels model.Metric) string {
	uuid := string(cmp.Or(labels[e.uuid], labels["uuid"]))
	switch {
	case uuid == "" || strings.HasPrefix(uuid, "MIG-"):
		return ""
	case e.key == e.uuid && !strings.HasPrefix(uuid, "GPU-"):
		return "GPU-" + uuid
	default:
		return uuid
	}
}

// slotOf returns the position of a series' GPU in its machine, or "".
func (e *exporter) slotOf(labels model.Metric) model.LabelValue {
	return cmp.Or(labels[e.index], labels[e.minor], labels[e.bus])
}

// knownSeries returns the meaning of every series that gpuctl knows, by name.
func knownSeries() map[string]field {
	all := map[string]field{}
	for rank, describe := range []func() (*exporter, map[string]field){agentSeries, dcgmSeries, smiSeries, jobstatsSeries, amdSeries} {
		e, fields := describe()
		e.rank = rank
		for name, f := range fields {
			f.exporter = e
			f.scale = cmp.Or(f.scale, 1)
			all[name] = f
		}
	}
	return all
}

// seriesOf returns the names of the series that give any of the metrics.
func (s *Source) seriesOf(metrics ...cluster.GPUMetric) []string {
	var names []string
	for name, f := range s.series {
		if slices.Contains(metrics, f.metric) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func agentSeries() (*exporter, map[string]field) {
	fields := map[string]field{stream.GPUInfo: {metric: labelsOnly}, stream.Paused: {metric: pausedForReset}}
	for _, f := range stream.GPUFields {
		fields[stream.GPUPrefix+f.Name] = field{metric: f.Metric, scale: f.Scale}
	}
	return &exporter{
		name: "gpuctl-agent", key: "gpu", index: "gpu", uuid: "uuid", model: "model", minor: "minor", serial: "serial",
		bus: "pci_bus_id", driver: "driver_version", vbios: "vbios_version", domain: "nvlink_domain",
	}, fields
}

// declaredSeries returns the series that [cluster.GPUMetrics] declares for an exporter, by name.
func declaredSeries(e cluster.Exporter) map[string]field {
	fields := map[string]field{}
	for _, info := range cluster.GPUMetrics() {
		for _, s := range info.Series {
			if s.Exporter != e {
				continue
			}
			for _, name := range s.Names {
				fields[name] = field{metric: info.Metric, scale: s.Scale, part: s.Part, perSlice: s.PerSlice, only: s.Matchers, states: s.States}
			}
		}
	}
	return fields
}

// dcgmSeries are those of NVIDIA/dcgm-exporter. A default install lacks clock reasons, ECC and pending remaps, which then stay unknown.
// DCGM_EXP_GPU_HEALTH_STATUS is not used, because it is reported to fail healthy nodes that run no IMEX daemon.
func dcgmSeries() (*exporter, map[string]field) {
	fields := declaredSeries(cluster.DCGMExporter)
	for _, name := range []string{"DCGM_FI_DEV_MINOR_NUMBER", "DCGM_FI_DEV_GPU_MINOR_NUMBER"} {
		fields[name] = field{metric: minorNumber}
	}
	for _, name := range []string{"DCGM_FI_DEV_XID_ERRORS", "DCGM_FI_DEV_XID_ERROR", "dcgm_xid_errors"} {
		fields[name] = field{metric: lastXid}
	}
	return &exporter{
		name: "dcgm-exporter", key: "gpu", index: "gpu", uuid: "UUID", model: "modelName", bus: "pci_bus_id", driver: "DCGM_FI_DRIVER_VERSION",
	}, fields
}

// smiSeries are those of utkuozdemir/nvidia_gpu_exporter. Only its info series has the labels that describe a GPU.
func smiSeries() (*exporter, map[string]field) {
	fields := declaredSeries(cluster.SMIExporter)
	fields["nvidia_smi_gpu_info"] = field{metric: labelsOnly}
	return &exporter{
		name: "nvidia_gpu_exporter", key: "uuid", index: "index", uuid: "uuid", model: "name", serial: "serial",
		bus: "pci_bus_id", driver: "driver_version", vbios: "vbios_version",
	}, fields
}

// jobstatsSeries are those of plazonic/nvidia_gpu_prometheus_exporter.
func jobstatsSeries() (*exporter, map[string]field) {
	e := &exporter{name: "Jobstats' exporter", key: "ordinal", index: "ordinal", uuid: "uuid", model: "name", minor: "minor_number"}
	return e, declaredSeries(cluster.JobstatsExporter)
}

// amdSeries are those of ROCm/device-metrics-exporter, with and without its optional prefix. It reports 0 for a sensor that a model lacks.
// It lists each partition as a GPU, but only partition 0 has readings. All of those but memory describe the whole GPU.
func amdSeries() (*exporter, map[string]field) {
	fields := map[string]field{}
	for name, f := range declaredSeries(cluster.AMDExporter) {
		f.only = `gpu_partition_id!~"[1-9].*"`
		fields[name], fields["amd_"+name] = f, f
	}
	return &exporter{
		name: "AMD's exporter", key: "gpu_id", index: "gpu_id", uuid: "gpu_uuid", model: "card_model", serial: "serial_number",
		driver: "driver_version", vbios: "vbios_version",
	}, fields
}
