package cluster

import "time"

// A GPUMetric identifies one of a GPU's readings.
type GPUMetric uint8

// The metrics of a GPU. Each has one entry in the table below, which says what it means. There can be up to 64.
const (
	UtilPercent GPUMetric = iota // not the same as MFU
	PeakUtilPercent
	MemoryUsedBytes
	MemoryTotalBytes
	TempCelsius
	MemoryTempCelsius
	HeadroomCelsius
	PowerWatts
	PowerLimitWatts
	ClockMHz
	MaxClockMHz
	ClockReasons
	TensorRatio
	SMActiveRatio
	SMOccupancyRatio
	PCIeTxBytesPerSecond
	NVLinkBytesPerSecond
	PCIeWidth
	PCIeGen
	PCIeMaxGen
	PCIeReplays
	NVLinksUp
	NVLinkRetries // the sum over all its links
	NVLinkCRCErrors
	SwitchFabric
	ECCCorrected
	ECCUncorrected
	RemappedRows // over the GPU's whole life
	RemapPending
	RemapFailed
	RepairPending
	Unrepairable
	SRAMThresholdExceeded // NVIDIA replaces such a GPU
	InfoROMValid
	Healthy
	MIGEnabled // also set for AMD's partitions
	NeedsReset
	Hung
	Lost

	NumGPUMetrics
)

// PeakWindow is the period that [PeakUtilPercent] covers.
const PeakWindow = 15 * time.Minute

// GPUMetrics returns the declaration of every GPU metric, in the order in which they are shown. The caller must not modify it.
func GPUMetrics() []MetricInfo[GPUMetric] { return gpuMetrics }

var gpuMetrics = []MetricInfo[GPUMetric]{
	{
		Metric: UtilPercent, Unit: UnitPercent, StoredName: "util_percent", Label: "Utilisation",
		Help:   "Share of time in which any kernel ran.",
		Column: Column{Key: "util_percent", Title: "UTIL", Doc: "the share of time in which a kernel ran"},
		Agent:  Field{Name: "utilization_ratio", Scale: 100},
		SMI:    SMIField{Name: "utilization.gpu", Position: 1},
		Series: []Series{
			dcgm("DCGM_FI_DEV_GPU_UTIL", "DCGM_FI_DEV_GPU_UTIL_RATIO", "dcgm_gpu_utilization").perSlice(), // 0 to 100 under every name
			smiExporter("nvidia_smi_utilization_gpu_ratio").times(100),
			jobstats("nvidia_gpu_duty_cycle").perSlice(),
			amd("gpu_gfx_activity"),
		},
	},
	{
		Metric: TensorRatio, Unit: UnitRatio, StoredName: "tensor_ratio", Label: "Tensor activity",
		Help:   "Share of cycles in which a tensor pipe was active.",
		Column: Column{Key: "tensor_active_ratio", Doc: "the share of cycles in which the tensor cores worked, from 0 to 1"},
		Agent:  Field{Name: "tensor_active_ratio"},
		Series: []Series{
			dcgm("DCGM_FI_PROF_PIPE_TENSOR_ACTIVE", "DCGM_FI_PROF_TENSOR_UTIL_RATIO", "dcgm_fi_prof_pipe_tensor_active").perSlice(),
			jobstats("nvidia_gpu_any_tensor_util_percent").perSlice(),
		},
	},
	{
		Metric: SMActiveRatio, Unit: UnitRatio, StoredName: "sm_active_ratio", Label: "SM activity",
		Help:  "Share of SMs that were busy.",
		Agent: Field{Name: "sm_active_ratio"},
		Series: []Series{
			dcgm("DCGM_FI_PROF_SM_ACTIVE", "DCGM_FI_PROF_SM_UTIL_RATIO").perSlice(),
			jobstats("nvidia_gpu_sm_util_percent").perSlice(),
		},
	},
	{
		Metric: SMOccupancyRatio, Unit: UnitRatio, StoredName: "sm_occupancy_ratio", Label: "SM occupancy",
		Help:  "Share of warp slots in use.",
		Agent: Field{Name: "sm_occupancy_ratio"},
		Series: []Series{
			dcgm("DCGM_FI_PROF_SM_OCCUPANCY", "DCGM_FI_PROF_SM_OCCUPANCY_RATIO").perSlice(),
			jobstats("nvidia_gpu_sm_occupancy_percent").perSlice(),
		},
	},
	{
		Metric: MemoryUsedBytes, Unit: UnitMemoryBytes, StoredName: "memory_used_bytes", Label: "Memory used",
		Help:   "Memory in use.",
		Column: Column{Key: "memory_used_bytes", Title: "MEMORY", HideOrder: 4},
		Agent:  Field{Name: "memory_used_bytes"},
		SMI:    SMIField{Name: "memory.used", Scale: mebibyte, Position: 4},
		Series: []Series{
			dcgm("DCGM_FI_DEV_FB_USED", "dcgm_fb_used").times(mebibyte).perSlice(),
			smiExporter("nvidia_smi_memory_used_bytes"),
			jobstats("nvidia_gpu_memory_used_bytes").perSlice(),
			amd("gpu_used_vram").times(mebibyte).perSlice(),
		},
	},
	{
		Metric: MemoryTotalBytes, Unit: UnitMemoryBytes, StoredName: "memory_total_bytes", Label: "Memory size",
		Help:   "Memory installed.",
		Column: Column{Key: "memory_total_bytes"},
		Agent:  Field{Name: "memory_size_bytes"},
		SMI:    SMIField{Name: "memory.total", Scale: mebibyte, Position: 5},
		Series: []Series{
			dcgm("DCGM_FI_DEV_FB_FREE", "dcgm_fb_free").times(mebibyte).part(1).perSlice(),
			dcgm("DCGM_FI_DEV_FB_RESERVED").times(mebibyte).part(2).perSlice(),
			smiExporter("nvidia_smi_memory_total_bytes"),
			jobstats("nvidia_gpu_memory_total_bytes").perSlice(),
			amd("gpu_total_vram").times(mebibyte).perSlice(),
		},
	},
	{
		Metric: PowerWatts, Unit: UnitWatts, StoredName: "power_watts", Label: "Power",
		Help:   "Power drawn.",
		Column: Column{Key: "power_watts", Title: "POWER", HideOrder: 2},
		Agent:  Field{Name: "power_watts"},
		SMI:    SMIField{Name: "power.draw", Position: 3},
		Series: []Series{
			dcgm("DCGM_FI_DEV_POWER_USAGE", "DCGM_FI_DEV_BOARD_POWER_WATTS", "dcgm_power_usage"),
			smiExporter("nvidia_smi_power_draw_watts"),
			jobstats("nvidia_gpu_power_usage_milliwatts").times(0.001),
			amd("gpu_package_power", "gpu_average_package_power"),
		},
	},
	{
		Metric: PowerLimitWatts, Unit: UnitWatts, StoredName: "power_limit_watts", Label: "Power limit",
		Help:   "Power limit in force.",
		Column: Column{Key: "power_limit_watts"},
		Agent:  Field{Name: "power_limit_watts"},
		SMI:    SMIField{Name: "enforced.power.limit", Position: 7},
		Series: []Series{
			dcgm("DCGM_FI_DEV_ENFORCED_POWER_LIMIT", "DCGM_FI_DEV_BOARD_POWER_LIMIT_ENFORCED_WATTS"),
			smiExporter("nvidia_smi_enforced_power_limit_watts"),
		},
	},
	{
		Metric: TempCelsius, Unit: UnitCelsius, StoredName: "temp_celsius", Label: "Temperature",
		Help:   "Core temperature.",
		Column: Column{Key: "temp_celsius", Title: "TEMP"},
		Agent:  Field{Name: "temperature_celsius"},
		SMI:    SMIField{Name: "temperature.gpu", Position: 2},
		Series: []Series{
			dcgm("DCGM_FI_DEV_GPU_TEMP", "DCGM_FI_DEV_GPU_TEMP_CELSIUS", "dcgm_gpu_temp"),
			smiExporter("nvidia_smi_temperature_gpu"),
			jobstats("nvidia_gpu_temperature_celsius"),
			amd("gpu_junction_temperature", "gpu_edge_temperature"),
		},
	},
	{
		Metric: MemoryTempCelsius, Unit: UnitCelsius, StoredName: "memory_temp_celsius", Label: "Memory temperature",
		Help:  "Memory temperature.",
		Agent: Field{Name: "memory_temperature_celsius"},
		SMI:   SMIField{Name: "temperature.memory", Position: 6},
		Series: []Series{
			dcgm("DCGM_FI_DEV_MEMORY_TEMP", "DCGM_FI_DEV_MEMORY_TEMP_CELSIUS", "dcgm_memory_temp"),
			smiExporter("nvidia_smi_temperature_memory"),
			amd("gpu_memory_temperature"),
		},
	},
	{
		Metric: HeadroomCelsius, Unit: UnitCelsius, StoredName: "headroom_celsius", Label: "Thermal headroom",
		Help:   "Degrees left before the GPU slows itself.",
		Column: Column{Key: "thermal_headroom_celsius", Doc: "how far it is from slowing down for heat"},
		Agent:  Field{Name: "thermal_headroom_celsius"},
		Series: []Series{
			dcgm("DCGM_FI_DEV_GPU_TEMP_LIMIT", "DCGM_FI_DEV_GPU_TEMP_MARGIN_CELSIUS"),
			smiExporter("nvidia_smi_temperature_gpu_tlimit"),
		},
	},
	{
		Metric: ClockMHz, Unit: UnitMHz, StoredName: "clock_mhz", Label: "SM clock",
		Help:   "SM clock.",
		Column: Column{Key: "sm_clock_mhz", Title: "CLOCK", HideOrder: 3, Doc: "the SMs' clock"},
		Agent:  Field{Name: "sm_clock_hertz", Scale: 1e-6},
		SMI:    SMIField{Name: "clocks.current.sm", Position: 8},
		Series: []Series{
			dcgm("DCGM_FI_DEV_SM_CLOCK", "dcgm_sm_clock"),
			smiExporter("nvidia_smi_clocks_current_sm_clock_hz").times(1e-6),
			jobstats("nvidia_gpu_clock").where(`type="sm"`),
		},
	},
	{
		Metric: MaxClockMHz, Unit: UnitMHz, StoredName: "max_clock_mhz", Label: "Max SM clock",
		Help:  "Highest SM clock.",
		Agent: Field{Name: "max_sm_clock_hertz", Scale: 1e-6},
		SMI:   SMIField{Name: "clocks.max.sm", Position: 9},
		Series: []Series{
			dcgm("DCGM_FI_DEV_MAX_SM_CLOCK"),
			smiExporter("nvidia_smi_clocks_max_sm_clock_hz").times(1e-6),
		},
	},
	{
		Metric: ClockReasons, Unit: UnitClockReasons, StoredName: "clock_reasons", Label: "Throttled by", Fault: FaultByValue,
		Help:  "NVML's mask of the reasons that hold the clock down.",
		Agent: Field{Name: "clock_reasons"},
		SMI:   SMIField{Name: "clocks_throttle_reasons.active", Position: 10},
		Series: []Series{
			dcgm("DCGM_FI_DEV_CLOCKS_EVENT_REASONS", "DCGM_FI_DEV_CLOCK_THROTTLE_REASONS"),
			smiExporter("nvidia_smi_clocks_event_reasons_active", "nvidia_smi_clocks_throttle_reasons_active"),
			jobstats("nvidia_gpu_clock_event_reason"),
		},
	},
	{
		Metric: ECCUncorrected, Unit: UnitCount, StoredName: "ecc_uncorrected", Label: "Uncorrectable ECC errors", Fault: FaultIfSet,
		Help:   "Uncorrectable memory errors since the driver loaded.",
		Column: Column{Key: "ecc_uncorrected_total", Doc: "uncorrectable ECC errors"},
		Agent:  Field{Name: "ecc_uncorrected_total"},
		SMI:    SMIField{Name: "ecc.errors.uncorrected.volatile.total", Position: 11},
		Series: []Series{
			dcgm("DCGM_FI_DEV_ECC_DBE_VOL_TOTAL", "dcgm_ecc_dbe_volatile_total"),
			smiExporter("nvidia_smi_ecc_errors_uncorrected_volatile_total"),
			jobstats("nvidia_gpu_ecc_errors").where(`error="uncorrected",counter="volatile"`),
			amd("gpu_ecc_uncorrect_total"),
		},
	},
	{
		Metric: ECCCorrected, Unit: UnitCount, StoredName: "ecc_corrected", Label: "Corrected ECC errors", Fault: FaultIfRising,
		Help:  "Corrected memory errors since the driver loaded.",
		Agent: Field{Name: "ecc_corrected_total"},
		Series: []Series{
			dcgm("DCGM_FI_DEV_ECC_SBE_VOL_TOTAL", "dcgm_ecc_sbe_volatile_total"),
			smiExporter("nvidia_smi_ecc_errors_corrected_volatile_total"),
			amd("gpu_ecc_correct_total"),
		},
	},
	{
		Metric: RemappedRows, Unit: UnitCount, StoredName: "remapped_rows", Label: "Rows remapped",
		Help:  "Rows remapped after uncorrectable errors.",
		Agent: Field{Name: "remapped_rows_total"},
		Series: []Series{
			dcgm("DCGM_FI_DEV_UNCORRECTABLE_REMAPPED_ROWS", "DCGM_FI_DEV_ROW_REMAP_UNCORRECTABLE_TOTAL"),
			smiExporter("nvidia_smi_remapped_rows_uncorrectable"),
		},
	},
	{
		Metric: RemapPending, Unit: UnitFlag, StoredName: "remap_pending", Label: "Row remap pending", Fault: FaultIfSet,
		Help:  "1 if a row, a bank or a page will be replaced at the next reset.",
		Agent: Field{Name: "remap_pending"},
		Series: []Series{
			dcgm("DCGM_FI_DEV_ROW_REMAP_PENDING", "DCGM_FI_DEV_RETIRED_PENDING", "DCGM_FI_DEV_PAGE_RETIRED_PENDING"),
			smiExporter("nvidia_smi_remapped_rows_pending", "nvidia_smi_retired_pages_pending"),
		},
	},
	{
		Metric: RemapFailed, Unit: UnitFlag, StoredName: "remap_failed", Label: "Row remap failed", Fault: FaultIfSet,
		Help:  "1 if a row could not be remapped.",
		Agent: Field{Name: "remap_failed"},
		Series: []Series{
			dcgm("DCGM_FI_DEV_ROW_REMAP_FAILURE", "DCGM_FI_DEV_ROW_REMAP_FAILED"),
			smiExporter("nvidia_smi_remapped_rows_failure"),
		},
	},
	{
		Metric: SRAMThresholdExceeded, Unit: UnitFlag, StoredName: "sram_worn_out", Label: "SRAM errors over the limit", Fault: FaultIfSet,
		Help:  "1 if SRAM errors are over NVIDIA's limit.",
		Agent: Field{Name: "sram_threshold_exceeded"},
		Series: []Series{
			dcgm("DCGM_FI_DEV_THRESHOLD_SRM", "DCGM_FI_DEV_SRAM_EXCEEDED"),
			smiExporter("nvidia_smi_ecc_errors_uncorrected_aggregate_sram_threshold_exceeded"),
		},
	},
	{
		Metric: RepairPending, Unit: UnitFlag, StoredName: "repair_pending", Label: "Channel or TPC repair pending", Fault: FaultIfSet,
		Help:  "1 if a memory channel or a TPC will be replaced at the next reset.",
		Agent: Field{Name: "repair_pending"},
	},
	{
		Metric: Unrepairable, Unit: UnitFlag, StoredName: "unrepairable", Label: "Unrepairable memory", Fault: FaultIfSet,
		Help:   "1 if faulty memory cannot be repaired.",
		Agent:  Field{Name: "memory_unrepairable"},
		Series: []Series{dcgm("DCGM_FI_DEV_MEMORY_UNREPAIRABLE_FLAG", "DCGM_FI_DEV_MEMORY_UNREPAIRABLE")},
	},
	{
		Metric: InfoROMValid, Unit: UnitFlag, StoredName: "inforom_valid", Label: "InfoROM valid", Fault: FaultIfZero,
		Help:   "0 if the InfoROM is corrupt.",
		Agent:  Field{Name: "inforom_valid"},
		Series: []Series{dcgm("DCGM_FI_DEV_INFOROM_CONFIG_VALID", "DCGM_FI_DEV_INFOROM_VALID")},
	},
	{
		Metric: Healthy, Unit: UnitFlag, StoredName: "healthy", Label: "Passes exporter's check", Fault: FaultIfZero,
		Help:   "0 if the GPU fails the health check of its vendor's exporter.",
		Series: []Series{amd("gpu_health")},
	},
	{
		Metric: NeedsReset, Unit: UnitRecovery, StoredName: "needs_reset", Label: "Recovery action", Fault: FaultIfSet,
		Help:  "That action: 0 none, 1 reset, 2 reboot, 3 drain P2P, 4 drain and reset, 5 recover IMEX domain, 6 bus reset, 7 system reboot.",
		Agent: Field{Name: "recovery_action"},
		Series: []Series{
			dcgm("DCGM_FI_DEV_GET_GPU_RECOVERY_ACTION", "DCGM_FI_DEV_GPU_RECOVERY_ACTION"),
			smiExporter("nvidia_smi_gpu_recovery_action"),
		},
	},
	{
		Metric: Lost, Unit: UnitFlag, StoredName: "lost", Label: "Lost", Fault: FaultIfSet,
		Help:  "1 if the driver cannot reach the GPU.",
		Agent: Field{Name: "lost"},
	},
	{
		Metric: PCIeWidth, Unit: UnitCount, StoredName: "pcie_width", Label: "PCIe lanes", Fault: FaultByValue,
		Help:  "Width of the PCIe link.",
		Agent: Field{Name: "pcie_lanes"},
		Series: []Series{
			dcgm("DCGM_FI_DEV_PCIE_LINK_WIDTH"),
			smiExporter("nvidia_smi_pcie_link_width_current"),
		},
	},
	{
		Metric: PCIeGen, Unit: UnitCount, StoredName: "pcie_gen", Label: "PCIe generation",
		Help:  "Generation of the PCIe link.",
		Agent: Field{Name: "pcie_generation"},
		SMI:   SMIField{Name: "pcie.link.gen.current", Position: 12}, // it follows the load, so it is read as often as the load
		Series: []Series{
			dcgm("DCGM_FI_DEV_PCIE_LINK_GEN"),
			smiExporter("nvidia_smi_pcie_link_gen_current"),
		},
	},
	{
		Metric: PCIeMaxGen, Unit: UnitCount, StoredName: "pcie_max_gen", Label: "Highest PCIe generation",
		Help:  "Highest generation that the GPU and its slot share.",
		Agent: Field{Name: "pcie_max_generation"},
		SMI:   SMIField{Name: "pcie.link.gen.max", Position: 13},
		Series: []Series{
			dcgm("DCGM_FI_DEV_PCIE_MAX_LINK_GEN"),
			smiExporter("nvidia_smi_pcie_link_gen_max"),
		},
	},
	{
		Metric: PCIeReplays, Unit: UnitCount, StoredName: "pcie_replays", Label: "PCIe replays", Fault: FaultIfRising,
		Help:  "PCIe replays.",
		Agent: Field{Name: "pcie_replays_total"},
		Series: []Series{
			dcgm("DCGM_FI_DEV_PCIE_REPLAY_COUNTER", "DCGM_FI_DEV_PCIE_REPLAY_TOTAL", "dcgm_pcie_replay_counter"),
			amd("pcie_replay_count"),
		},
	},
	{
		Metric: PCIeTxBytesPerSecond, Unit: UnitBytesPerSecond, StoredName: "pcie_tx_bytes_per_second", Label: "PCIe traffic out",
		Help:   "PCIe traffic out.",
		Agent:  Field{Name: "pcie_tx_bytes_per_second"},
		Series: []Series{dcgm("DCGM_FI_PROF_PCIE_TX_BYTES")},
	},
	{
		Metric: NVLinksUp, Unit: UnitCount, StoredName: "nvlinks_up", Label: "NVLinks up", Fault: FaultByValue,
		Help:   "NVLinks that are up.",
		Column: Column{Key: "nvlinks_up", Doc: "how many NVLinks are up"},
		Agent:  Field{Name: "nvlinks_up"},
	},
	{
		Metric: NVLinkRetries, Unit: UnitCount, StoredName: "nvlink_retries", Label: "NVLink replays and recoveries", Fault: FaultIfRising,
		Help:  "NVLink replays and recoveries.",
		Agent: Field{Name: "nvlink_retries_total"},
		Series: []Series{
			dcgm("DCGM_FI_DEV_NVLINK_REPLAY_ERROR_COUNT_TOTAL", "DCGM_FI_DEV_NVLINK_REPLAY_ERROR_TOTAL").part(1),
			dcgm("DCGM_FI_DEV_NVLINK_RECOVERY_ERROR_COUNT_TOTAL", "DCGM_FI_DEV_NVLINK_RECOVERY_ERROR_TOTAL").part(2),
			// The two above are reported to stay zero on Hopper, which has the next two.
			dcgm("DCGM_FI_DEV_NVLINK_ERROR_DL_REPLAY", "DCGM_FI_DEV_NVLINK_REPLAY_TOTAL").part(1),
			dcgm("DCGM_FI_DEV_NVLINK_ERROR_DL_RECOVERY", "DCGM_FI_DEV_NVLINK_RECOVERY_TOTAL").part(2),
			// Blackwell counts only recoveries.
			dcgm("DCGM_FI_DEV_NVLINK_COUNT_LINK_RECOVERY_EVENTS", "DCGM_FI_DEV_NVLINK_RECOVERY_EVENT_TOTAL").part(2),
		},
	},
	{
		Metric: NVLinkCRCErrors, Unit: UnitCount, StoredName: "nvlink_crc_errors", Label: "NVLink CRC errors", Fault: FaultIfRising,
		Help:  "NVLink CRC errors.",
		Agent: Field{Name: "nvlink_crc_errors_total"},
		Series: []Series{
			dcgm("DCGM_FI_DEV_NVLINK_ERROR_DL_CRC", "DCGM_FI_DEV_NVLINK_CRC_ERROR_TOTAL"),
			dcgm("DCGM_FI_DEV_NVLINK_CRC_FLIT_ERROR_COUNT_TOTAL", "DCGM_FI_DEV_NVLINK_CRC_FLIT_ERROR_TOTAL"), // reported to stay zero on Hopper
		},
	},
	{
		Metric: SwitchFabric, Unit: UnitFabricState, Label: "NVSwitch fabric", Fault: FaultByValue, // recordings store the state by name
		Help:  "NVSwitch fabric: 1 not started, 2 in progress, 3 joined, 4 failed, 5 unhealthy, 7 degraded.",
		Agent: Field{Name: "fabric_state"},
		Series: []Series{
			dcgm("DCGM_FI_DEV_FABRIC_MANAGER_STATUS").states(map[float64]FabricState{
				1: FabricNotStarted, 2: FabricInProgress, 3: FabricJoined, 4: FabricFailed,
			}),
			dcgm("DCGM_FI_DEV_FABRIC_HEALTH_SUMMARY").states(map[float64]FabricState{2: FabricUnhealthy, 3: FabricDegraded}),
			smiExporter("nvidia_smi_fabric_state"),
		},
	},
	{
		Metric: NVLinkBytesPerSecond, Unit: UnitBytesPerSecond, StoredName: "nvlink_bytes_per_second", Label: "NVLink traffic",
		Help:   "NVLink traffic, in and out.",
		Agent:  Field{Name: "nvlink_bytes_per_second"},
		Series: []Series{dcgm("DCGM_FI_DEV_NVLINK_BANDWIDTH_TOTAL", "DCGM_FI_DEV_NVLINK_THROUGHPUT_TOTAL").times(mebibyte)},
	},
	{
		Metric: MIGEnabled, Unit: UnitFlag, StoredName: "mig_enabled", Label: "MIG or partitions",
		Help:   "1 if the GPU is split with MIG.",
		Agent:  Field{Name: "mig_enabled"},
		Series: []Series{smiExporter("nvidia_smi_mig_mode_current")},
	},
	{
		Metric: PeakUtilPercent, Unit: UnitPercent, StoredName: "peak_util_percent",
		Help: "Highest utilisation over the last 15 minutes.",
	},
	{
		Metric: Hung, Unit: UnitFlag, StoredName: "hung", Fault: FaultIfSet,
		Help:  "1 if the driver did not answer for this GPU in time.",
		Agent: Field{Name: "hung"},
	},
}
