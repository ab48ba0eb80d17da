package cluster

// A PortMetric identifies one of a fabric port's readings.
type PortMetric uint8

// The metrics of a port. Each has one entry in the table below, which says what it means.
const (
	PortState PortMetric = iota
	PhysState
	RateGbps // meaningless unless the port is active
	TxBytes
	RxBytes
	TxBytesPerSecond
	RxBytesPerSecond

	// LinkDowned and all that follow it are error counters.

	LinkDowned
	LinkRecoveries
	SymbolErrors
	ReceiveErrors
	TransmitDiscards
	IntegrityErrors
	BufferOverruns
	AckTimeouts
	NotReadyRetries // caused by the program at the far end, not by the link

	// Only EFA has the next three. An EFA port is always active, so only its counters can show a fault.

	Retransmits // these also happen under ordinary load
	UnresponsivePeers
	ImpairedConnections

	NumPortMetrics
)

// PortMetrics returns the declaration of every port metric, in the order in which they are shown. The caller must not modify it.
func PortMetrics() []MetricInfo[PortMetric] { return portMetrics }

var portMetrics = []MetricInfo[PortMetric]{
	{
		Metric: PortState, Unit: UnitCount, StoredName: "port_state",
		Help:   "1 down, 2 init, 3 armed, 4 active.",
		Agent:  Field{Name: "state"},
		Sysfs:  []SysfsFile{{Path: "state"}},
		Series: []Series{nodeExporter("node_infiniband_state_id")},
	},
	{
		Metric: PhysState, Unit: UnitCount, StoredName: "phys_state",
		Help:   "2 polling, 3 disabled, 5 link up.",
		Agent:  Field{Name: "physical_state"},
		Sysfs:  []SysfsFile{{Path: "phys_state"}},
		Series: []Series{nodeExporter("node_infiniband_physical_state_id")},
	},
	{
		Metric: RateGbps, Unit: UnitGbps, StoredName: "rate_gbps", Label: "Rate",
		Help:   "Rate of the link.",
		Column: Column{Key: "rate_gbps", Title: "RATE", Doc: "the link's rate, while it is active"},
		Agent:  Field{Name: "rate_bytes_per_second", Scale: 8e-9},
		Sysfs:  []SysfsFile{{Path: "rate"}},
		Series: []Series{nodeExporter("node_infiniband_rate_bytes_per_second").times(8e-9)},
	},
	{
		Metric: TxBytesPerSecond, Unit: UnitLinkBytesPerSecond, StoredName: "tx_bytes_per_second", Label: "Sending",
		Help:   "Data sent per second.",
		Column: Column{Key: "tx_bytes_per_second", Title: "TX", HideOrder: 1, Doc: "what it sends, which over SSH takes two readings"},
	},
	{
		Metric: RxBytesPerSecond, Unit: UnitLinkBytesPerSecond, StoredName: "rx_bytes_per_second", Label: "Receiving",
		Help:   "Data received per second.",
		Column: Column{Key: "rx_bytes_per_second", Title: "RX", HideOrder: 3, Doc: "what it receives, likewise"},
	},
	{
		Metric: TxBytes, Unit: UnitBytes, StoredName: "tx_bytes", Label: "Sent",
		Help:   "Data sent.",
		Column: Column{Key: "tx_bytes_total", Doc: "what it has sent"},
		Agent:  Field{Name: "tx_bytes_total"},
		Sysfs: []SysfsFile{
			{Path: "counters/port_xmit_data", InWords: true},
			{Path: "counters_ext/port_xmit_data_64", InWords: true}, // old kernels
			{Path: "hw_counters/tx_bytes"},                          // EFA
		},
		Series: []Series{nodeExporter("node_infiniband_port_data_transmitted_bytes_total")},
	},
	{
		Metric: RxBytes, Unit: UnitBytes, StoredName: "rx_bytes", Label: "Received",
		Help:   "Data received.",
		Column: Column{Key: "rx_bytes_total", Doc: "what it has received"},
		Agent:  Field{Name: "rx_bytes_total"},
		Sysfs: []SysfsFile{
			{Path: "counters/port_rcv_data", InWords: true},
			{Path: "counters_ext/port_rcv_data_64", InWords: true}, // old kernels
			{Path: "hw_counters/rx_bytes"},                         // EFA
		},
		Series: []Series{nodeExporter("node_infiniband_port_data_received_bytes_total")},
	},
	{
		Metric: LinkDowned, Unit: UnitCount, StoredName: "link_downed", Label: "Link downs", CounterBits: 8,
		Help:   "Times that the link dropped.",
		Column: Column{Key: "link_downed_total", Title: "LINK DOWNS", HideOrder: 2},
		Agent:  Field{Name: "link_downed_total"},
		Sysfs:  []SysfsFile{{Path: "counters/link_downed"}},
		Series: []Series{nodeExporter("node_infiniband_link_downed_total")},
	},
	{
		Metric: LinkRecoveries, Unit: UnitCount, StoredName: "link_recoveries", Label: "Link recoveries", CounterBits: 8,
		Help:   "Times that the link retrained.",
		Column: Column{Key: "link_recoveries_total"},
		Agent:  Field{Name: "link_recoveries_total"},
		Sysfs:  []SysfsFile{{Path: "counters/link_error_recovery"}},
		Series: []Series{nodeExporter("node_infiniband_link_error_recovery_total")},
	},
	{
		Metric: SymbolErrors, Unit: UnitCount, StoredName: "symbol_errors", Label: "Symbol errors", CounterBits: 16,
		Help:   "Symbol errors.",
		Column: Column{Key: "symbol_errors_total", Title: "SYMBOL ERR", HideOrder: 4},
		Agent:  Field{Name: "symbol_errors_total"},
		Sysfs:  []SysfsFile{{Path: "counters/symbol_error"}},
		Series: []Series{nodeExporter("node_infiniband_symbol_error_total")},
	},
	{
		Metric: ReceiveErrors, Unit: UnitCount, StoredName: "receive_errors", Label: "Receive errors", CounterBits: 16,
		Help:   "Packets received with errors.",
		Column: Column{Key: "rx_errors_total", Title: "RX ERR", HideOrder: 5},
		Agent:  Field{Name: "rx_errors_total"},
		Sysfs: []SysfsFile{
			{Path: "counters/port_rcv_errors"},
			{Path: "hw_counters/rx_drops"}, // EFA
		},
		Series: []Series{nodeExporter("node_infiniband_port_errors_received_total")},
	},
	{
		Metric: TransmitDiscards, Unit: UnitCount, StoredName: "transmit_discards", Label: "Discards", CounterBits: 16,
		Help:   "Packets discarded before sending.",
		Column: Column{Key: "tx_discards_total", Title: "DISCARDS", HideOrder: 6},
		Agent:  Field{Name: "tx_discards_total"},
		Sysfs:  []SysfsFile{{Path: "counters/port_xmit_discards"}},
		Series: []Series{nodeExporter("node_infiniband_port_discards_transmitted_total")},
	},
	{
		Metric: IntegrityErrors, Unit: UnitCount, StoredName: "integrity_errors", Label: "Link integrity errors", CounterBits: 4,
		Help:   "Local link integrity errors.",
		Column: Column{Key: "link_integrity_errors_total"},
		Agent:  Field{Name: "link_integrity_errors_total"},
		Sysfs:  []SysfsFile{{Path: "counters/local_link_integrity_errors"}},
		Series: []Series{nodeExporter("node_infiniband_local_link_integrity_errors_total")},
	},
	{
		Metric: BufferOverruns, Unit: UnitCount, StoredName: "buffer_overruns", Label: "Buffer overruns", CounterBits: 4,
		Help:   "Excessive buffer overruns.",
		Column: Column{Key: "buffer_overruns_total"},
		Agent:  Field{Name: "buffer_overruns_total"},
		Sysfs:  []SysfsFile{{Path: "counters/excessive_buffer_overrun_errors"}},
		Series: []Series{nodeExporter("node_infiniband_excessive_buffer_overrun_errors_total")},
	},
	{
		Metric: AckTimeouts, Unit: UnitCount, StoredName: "ack_timeouts", Label: "Acknowledgement timeouts",
		Help:  "Acknowledgements that timed out.",
		Agent: Field{Name: "ack_timeouts_total"},
		Sysfs: []SysfsFile{
			{Path: "hw_counters/local_ack_timeout_err"},
			{Path: "hw_counters/retrans_timeout_events"}, // EFA
		},
		Series: []Series{nodeExporter("node_infiniband_local_ack_timeout_errors_total")},
	},
	{
		Metric: NotReadyRetries, Unit: UnitCount, StoredName: "not_ready_retries", Label: "Receiver not ready",
		Help:   "Sends repeated because the receiver was not ready.",
		Agent:  Field{Name: "rnr_retries_total"},
		Sysfs:  []SysfsFile{{Path: "hw_counters/rnr_nak_retry_err"}},
		Series: []Series{nodeExporter("node_infiniband_rnr_nak_retry_packets_received_total")},
	},
	{
		Metric: Retransmits, Unit: UnitCount, StoredName: "retransmits", Label: "Retransmits",
		Help:  "Packets that EFA sent again.",
		Agent: Field{Name: "retransmits_total"},
		Sysfs: []SysfsFile{{Path: "hw_counters/retrans_pkts"}},
	},
	{
		Metric: UnresponsivePeers, Unit: UnitCount, StoredName: "unresponsive_peers", Label: "Unresponsive peers",
		Help:  "Times that the far end of an EFA connection did not answer.",
		Agent: Field{Name: "unresponsive_peers_total"},
		Sysfs: []SysfsFile{{Path: "hw_counters/unresponsive_remote_events"}},
	},
	{
		Metric: ImpairedConnections, Unit: UnitCount, StoredName: "impaired_connections", Label: "Impaired connections",
		Help:  "Times that EFA limited a connection's rate.",
		Agent: Field{Name: "impaired_connections_total"},
		Sysfs: []SysfsFile{{Path: "hw_counters/impaired_remote_conn_events"}},
	},
}
