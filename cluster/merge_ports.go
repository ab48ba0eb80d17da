package cluster

import (
	"cmp"
	"slices"

	"gpuctl/cluster/textfmt"
)

// mergePorts merges the report's ports into the stored ones. A port that was in use and that no source lists any more
// is kept without readings, so that a finding can name it.
func (m *merger) mergePorts(stored []KnownPort, r *Report) []KnownPort {
	ports := slices.Grow(slices.Clone(stored), max(0, len(r.Ports)-len(stored)))
	matched := make([]bool, len(stored))
	for i := range r.Ports {
		reported := &r.Ports[i]
		at := findPort(stored, reported, i)
		if at < 0 {
			at = len(ports)
			ports = append(ports, KnownPort{
				Device: latestInterned(reported.Device, ""), Number: reported.Number, AdapterInfo: new(AdapterInfo), Counters: new(Counters),
			})
		} else {
			matched[at] = true
		}
		m.mergePort(&ports[at], reported, r.Origin)
	}
	for at := range stored {
		if !matched[at] {
			m.mergePort(&ports[at], new(Port), r.Origin)
		}
	}
	if len(ports) > len(stored) {
		slices.SortFunc(ports, func(a, b KnownPort) int {
			return cmp.Or(textfmt.CompareNames(a.Device, b.Device), cmp.Compare(a.Number, b.Number))
		})
	}
	return deleteWhere(ports, func(p *KnownPort) bool { return p.Missing() && (p.BestRateGbps == 0 || len(r.Ports) >= len(stored)) })
}

// findPort returns the position of a reported port among the stored ones, or -1. It tries the likely position first.
func findPort(stored []KnownPort, reported *Port, likely int) int {
	same := func(at int) bool { return stored[at].Number == reported.Number && stored[at].Device == reported.Device }
	if likely < len(stored) && same(likely) {
		return likely
	}
	for at := range stored {
		if same(at) {
			return at
		}
	}
	return -1
}

// mergePort merges what one source reports of a port into p. It also works out what needs two readings:
// the traffic rates, and the increases of the error counters.
func (m *merger) mergePort(p *KnownPort, reported *Port, origin *Origin) {
	before, next := p.Readings, reported.Readings[:]
	if !origin.Monitored { // a monitoring system works out its own rates
		withRates := reported.Readings
		withRates[TxBytesPerSecond] = perSecond(before.Of(TxBytes), next[TxBytes])
		withRates[RxBytesPerSecond] = perSecond(before.Of(RxBytes), next[RxBytes])
		next = withRates[:]
	}
	p.Readings = m.ports.merge(&before, next, origin, m.now)
	p.Counters = m.ports.trackIncreases(p.Counters, &before, &p.Readings)
	if len(reported.Increases) > 0 && p.Increases == nil {
		p.Counters = &Counters{WatchedSince: p.WatchedSince, Increases: reported.Increases, Resumed: p.Resumed}
	}
	if changes(reported.LinkLayer, p.LinkLayer) || changes(reported.Adapter, p.Adapter) || changes(reported.Firmware, p.Firmware) {
		p.AdapterInfo = share(AdapterInfo{
			LinkLayer: latest(reported.LinkLayer, p.LinkLayer),
			Adapter:   latest(reported.Adapter, p.Adapter),
			Firmware:  latest(reported.Firmware, p.Firmware),
		}, &m.lastAdapter)
	}
	if p.Active() {
		p.BestRateGbps = max(p.BestRateGbps, p.Readings.Of(RateGbps).Value)
	}
}
