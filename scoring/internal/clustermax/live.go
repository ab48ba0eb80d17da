package clustermax

import "gpuctl/scoring/internal/judge"

// A liveRow judges a criterion from telemetry and the scheduler's history.
type liveRow struct {
	check  func(*assessor) judge.Outcome
	remedy string
}

const drainIt = "Drain and repair the failing nodes. "

var liveRows = map[string]liveRow{
	"storage.mount-stability": {
		(*assessor).mountStability,
		"Find why the mount hung: check its servers and the network. The check passes after seven days without a failure.",
	},
	"networking.link-rate": {(*assessor).linkRate, "Reseat or replace the cable or transceiver of each slow port."},
	"reliability.network-steady": {
		(*assessor).networkSteady,
		"Check the cable and switch port of the link that dropped. The check passes after seven days without a drop.",
	},
	"reliability.link-flaps":    {(*assessor).linkFlaps, drainIt + "Clean or replace the cable of each link that drops."},
	"reliability.ib-link-state": {(*assessor).linkState, drainIt + "Check the cable and switch port of each link that is down."},
	"reliability.fabric-errors": {(*assessor).fabricErrors, drainIt + "Clear counters that are stuck at their maximum, with perfquery -R."},
	"reliability.missing-gpu":   {(*assessor).missingGPU, drainIt + "Add a health check that counts GPUs, so that such a node is drained automatically."},
	"reliability.pcie-health": {
		(*assessor).pcieHealth,
		"Reseat GPUs on a narrow link, and export DCGM_FI_DEV_PCIE_REPLAY_COUNTER and DCGM_FI_DEV_PCIE_LINK_WIDTH.",
	},
	"reliability.thermals":      {(*assessor).thermals, "Fix the cooling of the hot GPUs, and export DCGM_FI_DEV_CLOCKS_EVENT_REASONS."},
	"reliability.idle-baseline": {(*assessor).idleBaseline, "Look for leftover processes on the warm GPUs. If there are none, check their cooling."},
	"reliability.memory-errors": {
		(*assessor).memoryErrors,
		drainIt + "Export DCGM_FI_DEV_ECC_SBE_VOL_TOTAL and DCGM_FI_DEV_ECC_DBE_VOL_TOTAL, and load the host's EDAC driver.",
	},
	"reliability.xid-capture": {
		(*assessor).xidCapture,
		drainIt + "If gpuctl cannot read the kernel log, add its account to the group adm or systemd-journal.",
	},
	"reliability.nvlink-health":   {(*assessor).nvlinkHealth, drainIt + "gpuctl reads NVLinks over SSH, or from gpuctl-agent's series."},
	"reliability.power-tracking":  {(*assessor).powerTracking, "Export DCGM_FI_DEV_POWER_USAGE from every node."},
	"reliability.chassis-sensors": {(*assessor).chassisSensors, "Run ipmi_exporter or redfish_exporter, with each node's name in the label instance."},
	"reliability.repair-time":     {(*assessor).repairTime, "Keep spare nodes, and automate the reboot, test and return of a failed one."},
	"reliability.detection-time":  {(*assessor).detectionTime, "Run a health check at least every two minutes, and let it drain a node that fails."},
	"reliability.measured-uptime": {(*assessor).measuredUptime, "`gpuctl nodes --out-of-service` shows which nodes were out of service longest."},
	"monitoring.auto-drain": {
		(*assessor).autoDrain,
		"Run a health check that drains a node on a hard fault. On Slurm, set HealthCheckProgram to a tool such as NHC.",
	},
	"monitoring.flops-estimate": {(*assessor).flopsEstimate, "Export DCGM_FI_PROF_PIPE_TENSOR_ACTIVE from every node."},
	"monitoring.fresh-metrics":  {(*assessor).freshMetrics, "Scrape a GPU exporter and node_exporter on every node, at least once a minute."},
	"monitoring.efficiency-metrics": {
		(*assessor).efficiencyMetrics,
		"Export DCGM's SM_ACTIVE, SM_OCCUPANCY, PCIE and NVLINK profiling series, and node_exporter's infiniband ones.",
	},
	"monitoring.usage-metrics":   {(*assessor).usageMetrics, "Export DCGM_FI_DEV_GPU_UTIL and DCGM_FI_DEV_FB_USED, and run node_exporter, on every node."},
	"availability.modern-gpus":   {(*assessor).modernGPUs, "Put GPUs of the H100's generation or later in service."},
	"availability.newest-gpus":   {(*assessor).newestGPUs, "Put GPUs of the B200's generation or later in service."},
	"availability.free-capacity": {(*assessor).freeCapacity, "`gpuctl queue` shows which partitions and job sizes wait longest."},
}
