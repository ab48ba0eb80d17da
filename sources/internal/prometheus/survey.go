package prometheus

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"gpuctl/internal/cluster"
	"gpuctl/internal/stream"
)

// A sign is one number for each node, which the server works out from all its
// devices. It is never shown: when it changes, the node is read. So a recovery
// is noticed like a fault, and an old Xid or an unused port costs nothing.
type sign int

// The signs, gravest first.
const (
	gpuCount sign = iota
	gpuFaults
	portStates
	stalledMounts
	slowdowns
	linkErrors
	hostCount
	load
	clocks
	minorErrors // counters that also rise on healthy hardware

	numSigns
)

type signs [numSigns]float64

// firstChange returns the gravest sign that differs between the two, or numSigns.
func (s *signs) firstChange(from *signs) sign {
	tolerances := signs{load: 20, clocks: 60} // in percent and MHz
	for i := range numSigns {
		if math.Abs(s[i]-from[i]) > tolerances[i] {
			return i
		}
	}
	return numSigns
}

func (s *Source) signQuery(of sign) string {
	// DCGM's larger markers for no value would drown the rest of a sum.
	sum := func(names []string, more ...string) string {
		return s.aggregate("sum") + " (" + s.selector(names, more...) + " > 0 < 1e14)"
	}
	mean := func(m cluster.GPUMetric) string {
		var terms []string
		for _, name := range s.seriesOf(m) {
			terms = append(terms, fmt.Sprintf("round(%s (%s < 1e14) * %v)", s.aggregate("avg"), s.selector([]string{name}), s.series[name].scale))
		}
		return strings.Join(terms, " or ")
	}
	switch of {
	case gpuCount:
		return s.aggregate("count") + " (" + s.selector(s.vitalSeries()) + ")"
	case gpuFaults:
		return sum(append(s.seriesOf(lastXid, cluster.Lost, cluster.Hung, cluster.NeedsReset, cluster.ECCUncorrected, cluster.RemapPending, cluster.RemapFailed,
			cluster.SRAMWornOut, cluster.NVLinksUp, cluster.NVLinkRetries, cluster.SwitchFabric, cluster.PCIeWidth), stream.LastXid))
	case portStates:
		return s.aggregate("sum") + " (" + s.selector(portSeriesFor(cluster.PortState, cluster.RateGbps)) + " >= 0)"
	case stalledMounts:
		return sum([]string{deviceErrorSeries}, sharedMounts())
	case slowdowns: // the bits from 0x8 to 0x80; those below are normal
		return s.aggregate("sum") + " (" + s.each("floor((%s >= 8) %% 256 / 8)", s.seriesOf(cluster.ClockReasons)) + ")"
	case linkErrors:
		return sum(portSeriesFor(cluster.LinkDowned, cluster.LinkRecoveries, cluster.SymbolErrors, cluster.IntegrityErrors, cluster.BufferOverruns))
	case hostCount:
		return s.aggregate("count") + " (" + s.selector([]string{memorySeries}) + ")"
	case load:
		return mean(cluster.UtilPercent)
	case clocks:
		return mean(cluster.ClockMHz)
	default:
		return sum(slices.Concat(s.seriesOf(cluster.ECCCorrected, cluster.PCIeReplays, cluster.NVLinkCRCErrors),
			portSeriesFor(cluster.ReceiveErrors, cluster.TransmitDiscards, cluster.AckTimeouts)))
	}
}

// listingSigns are those that a node has whenever it has the subsystem's series at all.
var listingSigns = [...]sign{cluster.GPUSubsystem: gpuCount, cluster.FabricSubsystem: portStates, cluster.HostSubsystem: hostCount}

// A survey is the fleet by node, at one instant.
type survey struct {
	at    time.Time // by the server's clock; zero if it has no GPU series
	names *names
	nodes map[string]*surveyed

	gpuTargets int          // of this cluster or not
	example    model.Metric // of one of those
}

// A surveyed node has series in the server.
type surveyed struct {
	name    string
	signs   signs
	targets [len(listingSigns)][]target // by subsystem
}

// A target is the label and value by which some series name their node.
type target struct {
	label model.LabelName
	value model.LabelValue
}

// survey lists the nodes, with only their listingSigns.
func (s *Source) survey(ctx context.Context, known *cluster.Snapshot) (*survey, error) {
	v := &survey{nodes: map[string]*surveyed{}}
	for subsystem, of := range listingSigns {
		samples, err := s.queryAt(ctx, s.signQuery(of), v.at)
		if err != nil {
			return nil, err
		}
		if of == gpuCount {
			if v.names, v.gpuTargets = newNames(known, s.nodeLabels, samples), len(samples); len(samples) > 0 {
				v.at, v.example = samples[0].Timestamp.Time(), samples[0].Metric
			}
		}
		for _, sample := range samples {
			name, by := v.names.find(sample.Metric)
			if name == "" {
				continue
			}
			if v.nodes[name] == nil {
				v.nodes[name] = &surveyed{name: name}
			}
			n := v.nodes[name]
			n.signs[of] += float64(sample.Value)
			n.targets[subsystem] = append(n.targets[subsystem], target{by, sample.Metric[by]})
		}
	}
	return v, nil
}

// addSigns asks for the rest of the signs.
func (s *Source) addSigns(ctx context.Context, v *survey) error {
	for of := range numSigns {
		if slices.Contains(listingSigns[:], of) {
			continue
		}
		samples, err := s.queryAt(ctx, s.signQuery(of), v.at)
		if err != nil {
			return err
		}
		for _, sample := range samples {
			if n := v.nodes[v.names.node(sample.Metric)]; n != nil {
				n.signs[of] += float64(sample.Value)
			}
		}
	}
	return nil
}

// hasGPUs reports whether the server has the node's GPUs. n may be nil.
func (n *surveyed) hasGPUs() bool { return n != nil && len(n.targets[cluster.GPUSubsystem]) > 0 }

// usual returns each sign's most common value.
func (v *survey) usual() (usual signs) {
	for of := range numSigns {
		counts := map[float64]int{}
		for _, n := range v.nodes {
			value := n.signs[of]
			if counts[value]++; counts[value] > counts[usual[of]] {
				usual[of] = value
			}
		}
	}
	return usual
}
