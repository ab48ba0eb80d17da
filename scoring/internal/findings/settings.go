package findings

import "time"

// Settings are the rules' thresholds, under their keys in the config. docs/findings.md says where each comes from.
type Settings struct {
	ClearAfter     time.Duration `yaml:"clear_after"`     // a wavering finding stands this long after it was last seen
	BootGrace      time.Duration `yaml:"boot_grace"`      // for a driver and a fabric to come up
	TogetherNodes  int           `yaml:"together_nodes"`  // that must fail alike for a shared cause
	RepeatFailures int           `yaml:"repeat_failures"` // in 30 days

	HangsToDrain         int           `yaml:"hangs_to_drain"`
	SlowdownDrainAfter   time.Duration `yaml:"slowdown_drain_after"`
	HotHeadroomCelsius   float64       `yaml:"hot_headroom_celsius"`
	CorrectedPerHour     float64       `yaml:"ecc_corrected_per_hour"`
	PCIeReplaysPerMinute float64       `yaml:"pcie_replays_per_minute"` // at generation 5, and half that for each before
	NVLinkCRCPerSecond   float64       `yaml:"nvlink_crc_per_second"`
	NVLinkBoutsToDrain   int           `yaml:"nvlink_bouts_to_drain"` // minutes with errors, of the last ten
	XidRecent            time.Duration `yaml:"xid_recent"`            // a minor Xid is shown this long, and a grave one outweighs healthy readings
	XidWindow            time.Duration `yaml:"xid_window"`            // a grave Xid counts this long
	XidRepeats           int           `yaml:"xid_repeats"`           // jobs that must fail on one GPU

	PortDownAfter          time.Duration `yaml:"port_down_after"`
	FlapsToDrain           int           `yaml:"flaps_to_drain"` // in 12 hours
	SymbolErrorsPerHour    float64       `yaml:"symbol_errors_per_hour"`
	RecoveriesPerMinute    float64       `yaml:"link_recoveries_per_minute"`
	ReceiveErrorsPerSecond float64       `yaml:"rx_errors_per_second"`
	AckTimeoutsPerSecond   float64       `yaml:"ack_timeouts_per_second"`
	DiscardsPerSecond      float64       `yaml:"tx_discards_per_second"`

	FullPercent     float64       `yaml:"full_percent"`
	StallDrainAfter time.Duration `yaml:"stall_drain_after"`

	IdleAfter            time.Duration `yaml:"idle_after"`
	StragglerPercent     float64       `yaml:"straggler_percent"` // of clock under the median
	StragglerAfter       time.Duration `yaml:"straggler_after"`
	StartupGrace         time.Duration `yaml:"startup_grace"`
	HangAfter            time.Duration `yaml:"hang_after"`
	HangPowerPercent     float64       `yaml:"hang_power_percent"` // of the limit
	NeverHung            []string      `yaml:"never_hung"`         // words in the name of a job, or of its processes
	StarvedAfter         time.Duration `yaml:"starved_after"`
	StarvedUtilPercent   float64       `yaml:"starved_util_percent"`
	StarvedIOWaitPercent float64       `yaml:"starved_iowait_percent"`
	StarvedCPUPercent    float64       `yaml:"starved_cpu_percent"`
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
		DiscardsPerSecond:      100,

		FullPercent:     98,
		StallDrainAfter: 5 * time.Minute,

		IdleAfter:            15 * time.Minute,
		StragglerPercent:     10,
		StragglerAfter:       2 * time.Minute,
		StartupGrace:         10 * time.Minute,
		HangAfter:            5 * time.Minute,
		HangPowerPercent:     35,
		NeverHung:            []string{"jupyter", "notebook", "interactive", "vllm", "sglang", "tritonserver", "tgi", "ollama", "serve", "serving", "inference"},
		StarvedAfter:         5 * time.Minute,
		StarvedUtilPercent:   50,
		StarvedIOWaitPercent: 10,
		StarvedCPUPercent:    90,
	}
}

// rateWindow is the span over which a counter's rate is judged.
const rateWindow = 10 * time.Minute
