package findings

import "time"

// Settings holds the rules' thresholds. The tags give their keys in the config. docs/operate/findings.md gives the source of each default.
type Settings struct {
	ClearAfter     time.Duration `yaml:"clear_after" doc:"How long an intermittent finding stays listed after it was last seen."`
	BootGrace      time.Duration `yaml:"boot_grace" doc:"How long after a boot the driver and the fabric may still be starting."`
	TogetherNodes  int           `yaml:"together_nodes" doc:"How many nodes must fail in the same way to count as one shared fault."`
	RepeatFailures int           `yaml:"repeat_failures" doc:"How many failures of a node in 30 days raise repeat-offender."`

	HangsToDrain         int           `yaml:"hangs_to_drain" doc:"How many driver timeouts in a row call for a drain."`
	SlowdownDrainAfter   time.Duration `yaml:"slowdown_drain_after" doc:"How long a hardware slowdown may last before it calls for a drain."`
	HotHeadroomCelsius   float64       `yaml:"hot_headroom_celsius" doc:"A GPU is hot when it is within this many degrees of its slowdown temperature."`
	CorrectedPerHour     float64       `yaml:"ecc_corrected_per_hour" doc:"More corrected memory errors than this in an hour raise a warning."`
	PCIeReplaysPerMinute float64       `yaml:"pcie_replays_per_minute" doc:"More replays than this raise a warning. It halves for each generation below 5."`
	NVLinkCRCPerSecond   float64       `yaml:"nvlink_crc_per_second" doc:"More NVLink CRC errors than this in a second raise a warning."`
	NVLinkBoutsToDrain   int           `yaml:"nvlink_bouts_to_drain" doc:"NVLink errors in this many of the last ten minutes call for a drain."`
	XidRecent            time.Duration `yaml:"xid_recent" doc:"How long a minor Xid is shown, and how long a severe Xid overrides healthy readings."`
	XidWindow            time.Duration `yaml:"xid_window" doc:"How long a severe Xid counts, unless the node is rebooted."`
	XidRepeats           int           `yaml:"xid_repeats" doc:"How many jobs with an application error on the same GPU raise xid-repeats."`

	PortDownAfter          time.Duration `yaml:"port_down_after" doc:"How long a port that was up may be down before it calls for a drain."`
	FlapsToDrain           int           `yaml:"flaps_to_drain" doc:"How many link downs in 12 hours call for a drain."`
	SymbolErrorsPerHour    float64       `yaml:"symbol_errors_per_hour" doc:"More symbol errors than this call for a drain. A twelfth of it raises a warning."`
	RecoveriesPerMinute    float64       `yaml:"link_recoveries_per_minute" doc:"More link recoveries than this on a port raise a warning."`
	ReceiveErrorsPerSecond float64       `yaml:"rx_errors_per_second" doc:"More receive errors than this on a port raise a warning."`
	AckTimeoutsPerSecond   float64       `yaml:"ack_timeouts_per_second" doc:"More acknowledgement timeouts than this on a port raise a warning."`
	UnresponsivePerMinute  float64       `yaml:"unresponsive_peers_per_minute" doc:"More unanswered connections than this on an EFA port raise a warning."`
	DiscardsPerSecond      float64       `yaml:"tx_discards_per_second" doc:"More discarded packets than this on a port raise a warning."`

	FullPercent     float64       `yaml:"full_percent" doc:"A file system counts as full at this percentage."`
	StallDrainAfter time.Duration `yaml:"stall_drain_after" doc:"How long a mount may hang on a single node before it calls for a drain."`

	QueueStalledAfter   time.Duration `yaml:"queue_stalled_after" doc:"The queue is stalled if no job starts for this long while GPUs are idle and jobs wait."`
	DrainForgottenAfter time.Duration `yaml:"drain_forgotten_after" doc:"How long a healthy node may stay drained and empty before it is reported."`

	IdleAfter            time.Duration `yaml:"idle_after" doc:"How long an allocated GPU may be idle before it is reported."`
	StragglerPercent     float64       `yaml:"straggler_percent" doc:"A GPU is a straggler if its clock is this far below the median of its job."`
	StragglerAfter       time.Duration `yaml:"straggler_after" doc:"How long a GPU must be a straggler before it is reported."`
	StartupGrace         time.Duration `yaml:"startup_grace" doc:"How long after its start a job is exempt from job-hung and job-starved."`
	HangAfter            time.Duration `yaml:"hang_after" doc:"How long a job must look hung before it is reported."`
	HangPowerPercent     float64       `yaml:"hang_power_percent" doc:"A busy GPU that draws less than this share of its power limit counts as waiting."`
	NeverHung            []string      `yaml:"never_hung" doc:"Words in the name of a job or its processes that exempt it from job-hung and job-starved."`
	StarvedAfter         time.Duration `yaml:"starved_after" doc:"How long a job must wait for data before job-starved is raised."`
	StarvedUtilPercent   float64       `yaml:"starved_util_percent" doc:"job-starved needs a GPU utilisation below this."`
	StarvedIOWaitPercent float64       `yaml:"starved_iowait_percent" doc:"From this I/O wait, job-starved names storage as the cause."`
	StarvedCPUPercent    float64       `yaml:"starved_cpu_percent" doc:"From this CPU use, job-starved names data loading as the cause."`

	LossJumpPercent        float64 `yaml:"loss_jump_percent" doc:"How far a job's loss must rise, and stay, to count as a jump."`
	TimeLimitMarginPercent float64 `yaml:"time_limit_margin_percent" doc:"job-time-limit is raised if a job needs this much more time than it has left."`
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
