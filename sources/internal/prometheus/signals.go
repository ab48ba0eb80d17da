package prometheus

import (
	"context"
	"hash/maphash"
	"math"
	"slices"

	"github.com/prometheus/common/model"

	"gpuctl/cluster"
	"gpuctl/formats/stream"
)

// A signal is a query over the whole fleet that shows which nodes may have a fault. The server filters it, so its reply is small.
//
// A signal never becomes a reading, because a filter that returns nothing cannot tell a healthy device from one that has no series.
// It only decides which nodes are read: a node is read again when its part of the reply changes.
// So a recovery is noticed in the same way as a fault, and an old Xid or an unused port costs nothing.
type signal int

const (
	gpuCount signal = iota
	gpuFaults
	gpuErrors
	portList // how many ports are in each state, and their rates
	portFaults
	portErrors
	hostCount
	stalledMounts

	numSignals
)

var signals = [numSignals]struct {
	subsystem cluster.Subsystem
	topic     topic
	// A counter also rises on healthy hardware, and only its rate matters. It is checked half as often, and its node may have to wait.
	// A change in any other signal may be a fault or a recovery, so its node is read at once.
	isCounter bool
}{
	gpuCount:      {cluster.GPUSubsystem, gpuTopic, false},
	gpuFaults:     {cluster.GPUSubsystem, gpuFaultTopic, false},
	gpuErrors:     {cluster.GPUSubsystem, gpuErrorTopic, true},
	portList:      {cluster.FabricSubsystem, portTopic, false},
	portFaults:    {cluster.FabricSubsystem, portFaultTopic, false},
	portErrors:    {cluster.FabricSubsystem, portErrorTopic, true},
	hostCount:     {cluster.HostSubsystem, hostTopic, false},
	stalledMounts: {cluster.HostSubsystem, stallTopic, false},
}

// listingSignals are not filtered: each has a sample for every node that has the subsystem. They notice a device that disappears.
var listingSignals = [numSubsystems]signal{cluster.GPUSubsystem: gpuCount, cluster.FabricSubsystem: portList, cluster.HostSubsystem: hostCount}

// signalQueries returns the queries of a signal.
func (s *Source) signalQueries(sig signal) []string {
	// The upper bounds drop DCGM's blank values. See [isBlank].
	const isSet, hasCounted = "%s > 0 < 2147483632", "%s > 0 < 1e14"
	gpuSeries := func(how cluster.FaultSignal, except cluster.GPUMetric) []string {
		return s.seriesOf(slices.DeleteFunc(cluster.FaultMetrics(how), func(m cluster.GPUMetric) bool { return m == except })...)
	}
	// One event of these counters is already a finding.
	severePortErrors := []cluster.PortMetric{cluster.LinkDowned, cluster.IntegrityErrors, cluster.BufferOverruns}
	switch sig {
	case gpuCount:
		return s.perNode("count", "%s", s.seriesOf(cluster.TempCelsius, cluster.Lost, pausedForReset))
	case gpuFaults:
		return slices.Concat(
			s.perDevice(isSet, s.seriesOf(append(cluster.FaultMetrics(cluster.FaultIfSet), lastXid)...)),
			s.perDevice("%s == 0", s.seriesOf(cluster.FaultMetrics(cluster.FaultIfZero)...)),
			s.perDevice("floor((%s >= 8) %% 256 / 8) > 0", s.seriesOf(cluster.ClockReasons)), // bits 0x8 to 0x80; the lower bits are normal
			s.perDevice("%s", []string{stream.LastXid}),
			s.perNode("sum", hasCounted, append(gpuSeries(cluster.FaultByValue, cluster.ClockReasons), s.seriesOf(cluster.NVLinkRetries)...)))
	case gpuErrors:
		return s.perNode("sum", hasCounted, gpuSeries(cluster.FaultIfRising, cluster.NVLinkRetries))
	case portList: // one pass over the states counts the ports and finds those that are down
		states := s.eachNamed(s.aggregate("count_values")+` ("state", %s)`, portSeriesFor(cluster.PortState))
		return append(pack("%s", states), s.perNode("sum", "%s", portSeriesFor(cluster.RateGbps))...)
	case portFaults:
		return s.perNode("sum", hasCounted, portSeriesFor(severePortErrors...))
	case portErrors:
		return s.perNode("sum", hasCounted, portSeriesFor(
			cluster.SymbolErrors, cluster.LinkRecoveries, cluster.ReceiveErrors, cluster.TransmitDiscards, cluster.AckTimeouts, cluster.UnresponsivePeers))
	case hostCount:
		return s.perNode("count", "%s", []string{memorySeries})
	default:
		return s.perDevice(isSet, []string{deviceErrorSeries}, sharedMounts())
	}
}

// perNode returns queries with one sample for each node and name. The format is applied to each name's selector, and the operator to its result.
func (s *Source) perNode(operator, format string, names []string) []string {
	return pack("%s", s.eachNamed(s.aggregate(operator)+" ("+format+")", names))
}

// perDevice returns queries with one sample for each device and name that passes the filter in the format.
// Unlike a sum for each node, it still changes if one device recovers while another fails.
func (s *Source) perDevice(format string, names []string, more ...string) []string {
	return pack("%s", s.eachNamed(s.by("gpu", "uuid", "ordinal", "gpu_id", "xid", "mountpoint")+" ("+format+")", names, more...))
}

// A fingerprint is a hash of one node's samples of one signal. It is zero if there are none.
type fingerprint uint64

// unchecked is the fingerprint of a signal that was not read.
const unchecked = fingerprint(math.MaxUint64)

type fingerprints [numSignals]fingerprint

var fingerprintSeed = maphash.MakeSeed()

// add includes a sample. The order of the samples does not matter.
func (f *fingerprint) add(sample *model.Sample) {
	*f += fingerprint(maphash.Comparable(fingerprintSeed, [2]uint64{uint64(sample.Metric.Fingerprint()), math.Float64bits(float64(sample.Value))}))
}

// checkSignals fills in the fingerprints of a list that was made in this poll.
// If a query fails or its reply is incomplete, a node without samples is marked as unchecked, because it may still have a fault.
func (p *poll) checkSignals(ctx context.Context, list *nodeList, withCounters bool) {
	isDue := func(sig signal) bool { return withCounters || !signals[sig].isCounter }
	var samples [numSignals]model.Vector
	var groups []queryGroup
	for sig := range numSignals {
		if isDue(sig) && !slices.Contains(listingSignals[:], sig) {
			groups = append(groups, queryGroup{topic: signals[sig].topic, into: &samples[sig], queries: p.signalQueries(sig)})
		}
	}
	p.runAll(ctx, groups)
	for sig := range numSignals {
		for _, sample := range samples[sig] {
			if n := list.nodes[list.resolver.node(sample.Metric)]; n != nil {
				n.signals[sig].add(sample)
			}
		}
		if isDue(sig) && p.isComplete(signals[sig].topic) {
			continue
		}
		for _, n := range list.nodes {
			if n.signals[sig] == 0 {
				n.signals[sig] = unchecked
			}
		}
	}
}

// signalGap says why this poll may have missed a fault in a large fleet. It is "" if every signal that was due has been read.
func (p *poll) signalGap() string {
	for _, info := range signals {
		switch {
		case p.hasFailed(info.topic):
			return unreadProblem(info.topic)
		case !p.isComplete(info.topic):
			return incompleteProblem
		}
	}
	return ""
}
