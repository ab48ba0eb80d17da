package findings

import "time"

// Settings holds the rules' thresholds. The tags give their keys in the config. docs/operate/findings.md gives the source of each default.
type Settings struct {
	ClearAfter     time.Duration `yaml:"clear_after" doc:"How long a wavering finding stands after it was last seen."`
	BootGrace      time.Duration `yaml:"boot_grace" doc:"How long after a boot the driver and the fabric may still be starting."`
	TogetherNodes  int           `yaml:"together_nodes" doc:"How many nodes must fail alike to have one cause."`
	RepeatFailures int           `yaml:"repeat_failures" doc:"Failures in 30 days that make a repeat offender."`

	HangsToDrain         int           `yaml:"hangs_to_drain" doc:"Timeouts of the driver in a row, to drain."`
	SlowdownDrainAfter   time.Duration `yaml:"slowdown_drain_after" doc:"How long a hardware slowdown may last."`
	HotHeadroomCelsius   float64       `yaml:"hot_headroom_celsius" doc:"How near its slowdown a GPU counts as hot."`
	CorrectedPerHour     float64       `yaml:"ecc_corrected_per_hour" doc:"Corrected memory errors that raise a finding."`
	PCIeReplaysPerMinute float64       `yaml:"pcie_replays_per_minute" doc:"PCIe replays that do, at generation 5, and half that for each one before."`
	NVLinkCRCPerSecond   float64       `yaml:"nvlink_crc_per_second" doc:"NVLink CRC errors that do."`
	NVLinkBoutsToDrain   int           `yaml:"nvlink_bouts_to_drain" doc:"In how many of the last ten minutes NVLink errors must have come, to drain."`
	XidRecent            time.Duration `yaml:"xid_recent" doc:"How long a minor Xid is shown, and a grave one outweighs healthy readings."`
	XidWindow            time.Duration `yaml:"xid_window" doc:"How long a grave Xid counts, unless the node is rebooted."`
	XidRepeats           int           `yaml:"xid_repeats" doc:"Jobs that must have an application error on one GPU."`

	PortDownAfter          time.Duration `yaml:"port_down_after" doc:"How long a port that was up may be down before its verdict is drain."`
	FlapsToDrain           int           `yaml:"flaps_to_drain" doc:"Drops of a link in 12 hours, to drain."`
	SymbolErrorsPerHour    float64       `yaml:"symbol_errors_per_hour" doc:"A port's symbol errors, to drain. A twelfth of it is watched."`
	RecoveriesPerMinute    float64       `yaml:"link_recoveries_per_minute" doc:"Its link recoveries, to watch."`
	ReceiveErrorsPerSecond float64       `yaml:"rx_errors_per_second" doc:"Its receive errors, to watch."`
	AckTimeoutsPerSecond   float64       `yaml:"ack_timeouts_per_second" doc:"Its acknowledgement timeouts, to watch."`
	UnresponsivePerMinute  float64       `yaml:"unresponsive_peers_per_minute" doc:"How often its EFA peers may fail to answer before it is watched."`
	DiscardsPerSecond      float64       `yaml:"tx_discards_per_second" doc:"Its discards, to watch."`

	FullPercent     float64       `yaml:"full_percent" doc:"The use at which a file system counts as full."`
	StallDrainAfter time.Duration `yaml:"stall_drain_after" doc:"How long a mount may stall on one node alone."`

	QueueStalledAfter   time.Duration `yaml:"queue_stalled_after" doc:"How long jobs may wait beside idle GPUs while none starts."`
	DrainForgottenAfter time.Duration `yaml:"drain_forgotten_after" doc:"How long a healthy node may stand drained and empty."`

	IdleAfter            time.Duration `yaml:"idle_after" doc:"How long a held GPU may do nothing."`
	StragglerPercent     float64       `yaml:"straggler_percent" doc:"How far a GPU's clock may trail its job's median."`
	StragglerAfter       time.Duration `yaml:"straggler_after" doc:"For how long it may do so."`
	StartupGrace         time.Duration `yaml:"startup_grace" doc:"How long a job may take to start."`
	HangAfter            time.Duration `yaml:"hang_after" doc:"How long a job may look hung."`
	HangPowerPercent     float64       `yaml:"hang_power_percent" doc:"The share of its power limit under which a busy GPU is only waiting."`
	NeverHung            []string      `yaml:"never_hung" doc:"Words in the name of a job or its processes that exempt it from job-hung and job-starved."`
	StarvedAfter         time.Duration `yaml:"starved_after" doc:"How long a job may be starved."`
	StarvedUtilPercent   float64       `yaml:"starved_util_percent" doc:"The utilisation under which it may be."`
	StarvedIOWaitPercent float64       `yaml:"starved_iowait_percent" doc:"The I/O wait that blames storage."`
	StarvedCPUPercent    float64       `yaml:"starved_cpu_percent" doc:"The CPU use that blames data loading."`

	LossJumpPercent        float64 `yaml:"loss_jump_percent" doc:"How far a job's loss must rise, and stay, to count as a jump."`
	TimeLimitMarginPercent float64 `yaml:"time_limit_margin_percent" doc:"How much more time than it has left a job must need, to raise job-time-limit."`
}

// DefaultSettings returns the thresholds that apply where a user gives none.
func DefaultSettings() Settings {
	return Settings{
		ClearAfter:     2 * time.Minute,
		BootGrace:      10 * time.Minute,
		TogetherNodes:  3,
		RepeatFailures: 3,

		HangsToDrain:         3,
		SlowdownDrainAfter:   2 * time.Minute,
		HotHeadroomCelsius:   5,
		CorrectedPerHour:     100,
		PCIeReplaysPerMinute: 31,
		NVLinkCRCPerSecond:   100,
		NVLinkBoutsToDrain:   5,
		XidRecent:            time.Hour,
		XidWindow:            24 * time.Hour,
		XidRepeats:           3,

		PortDownAfter:          30 * time.Second,
		FlapsToDrain:           3,
		SymbolErrorsPerHour:    120,
		RecoveriesPerMinute:    5,
		ReceiveErrorsPerSecond: 10,
		AckTimeoutsPerSecond:   1,
		UnresponsivePerMinute:  10,
		DiscardsPerSecond:      100,

		FullPercent:     98,
		StallDrainAfter: 5 * time.Minute,

		QueueStalledAfter:   30 * time.Minute,
		DrainForgottenAfter: 72 * time.Hour,

		IdleAfter:        15 * time.Minute,
		StragglerPercent: 10,
		StragglerAfter:   2 * time.Minute,
		StartupGrace:     10 * time.Minute,
		HangAfter:        5 * time.Minute,
		HangPowerPercent: 35,
		NeverHung: []string{
			"jupyter", "notebook", "interactive", "vllm", "sglang", "tritonserver", "tgi", "ollama", "serve", "serving", "inference",
		},
		StarvedAfter:         5 * time.Minute,
		StarvedUtilPercent:   50,
		StarvedIOWaitPercent: 10,
		StarvedCPUPercent:    90,

		LossJumpPercent:        50,
		TimeLimitMarginPercent: 10,
	}
}

// rateWindow is the span over which a counter's rate is judged.
const rateWindow = 10 * time.Minute
