package prometheus

import (
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/prometheus/common/model"

	"gpuctl/internal/cluster"
)

const (
	portStateSeries = "node_infiniband_state_id"
	adapterSeries   = "node_infiniband_info"
	// node_exporter has already turned these two from words into bytes.
	sentSeries     = "node_infiniband_port_data_transmitted_bytes_total"
	receivedSeries = "node_infiniband_port_data_received_bytes_total"
	rateSeries     = "node_infiniband_rate_bytes_per_second"

	// hostSeries stands for node_exporter's CPU and memory series.
	hostSeries = "node_memory_MemTotal_bytes"
)

var portFields = map[string]cluster.PortMetric{
	portStateSeries:                     cluster.PortState,
	"node_infiniband_physical_state_id": cluster.PhysState,
	rateSeries:                          cluster.RateGbps,
	sentSeries:                          cluster.TxBytes,
	receivedSeries:                      cluster.RxBytes,
	"node_infiniband_link_downed_total": cluster.LinkDowned,
	"node_infiniband_link_error_recovery_total":             cluster.LinkRecoveries,
	"node_infiniband_symbol_error_total":                    cluster.SymbolErrors,
	"node_infiniband_port_errors_received_total":            cluster.ReceiveErrors,
	"node_infiniband_port_discards_transmitted_total":       cluster.TransmitDiscards,
	"node_infiniband_local_link_integrity_errors_total":     cluster.IntegrityErrors,
	"node_infiniband_excessive_buffer_overrun_errors_total": cluster.BufferOverruns,
}

func (s *Source) portQuery() string {
	return s.by("__name__", "device", "port", "board_id") + " (" + anyOf(append(slices.Sorted(maps.Keys(portFields)), adapterSeries)) + ")"
}

// rateQuery takes the rate between the last two scrapes, whatever their interval.
func (s *Source) rateQuery(series string) string {
	return s.by("device", "port") + " (irate(" + series + "[5m]))"
}

func portReports(a *answers, names *names, origins *origins) []cluster.Report {
	all := reports{subsystem: cluster.FabricSubsystem, origins: origins}
	set := func(sample *model.Sample, metric cluster.PortMetric, create bool) {
		node, device, v := names.node(sample.Metric), string(sample.Metric["device"]), float64(sample.Value)
		number, err := strconv.Atoi(string(sample.Metric["port"]))
		if _, listed := all.index[node]; node == "" || err != nil || math.IsNaN(v) || math.IsInf(v, 0) || !create && !listed {
			return
		}
		r := all.of(node)
		at := slices.IndexFunc(r.Ports, func(p cluster.Port) bool { return p.Device == device && p.Number == number })
		if at < 0 && create {
			at, r.Ports = len(r.Ports), append(r.Ports, cluster.Port{Device: device, Number: number})
		}
		if metric == cluster.RateGbps {
			v = v * 8 / 1e9
		}
		if at >= 0 {
			r.Ports[at].Readings[metric] = r.Origin.Read(v)
		}
	}

	adapters := map[[2]string]string{}
	for _, sample := range a.ports {
		if metric, ok := portFields[string(sample.Metric[model.MetricNameLabel])]; ok {
			set(sample, metric, true)
		} else if board := sample.Metric["board_id"]; board != "" {
			adapters[[2]string{names.node(sample.Metric), string(sample.Metric["device"])}] = string(board)
		}
	}
	// A rate outlives its series by minutes, so it must not bring a port back.
	for _, sample := range a.sent {
		set(sample, cluster.TxBytesPerSecond, false)
	}
	for _, sample := range a.received {
		set(sample, cluster.RxBytesPerSecond, false)
	}
	for _, r := range all.list {
		for i := range r.Ports {
			r.Ports[i].Adapter = adapters[[2]string{r.Node, r.Ports[i].Device}]
		}
	}
	return all.list
}
