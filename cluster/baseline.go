package cluster

import (
	"cmp"
	"slices"
	"time"
)

// A Baseline holds the error counters of a node's GPUs, or of its ports, as they were last read. With it, the next run sees what
// rose in between. It names metrics by their stored names. The history store holds its JSON.
type Baseline struct {
	Subsystem    Subsystem                 `json:"-"` // [GPUSubsystem] or [FabricSubsystem]
	Source       string                    `json:"source"`
	At           time.Time                 `json:"at"`
	WatchedSince time.Time                 `json:"watched_since"`
	Metrics      []string                  `json:"metrics"` // the counters that every device had
	Devices      map[string]DeviceBaseline `json:"devices"` // by a GPU's UUID or a port's name
}

// A DeviceBaseline holds the counters of one device.
type DeviceBaseline struct {
	Totals    map[string]float64 `json:"totals,omitempty"` // only those that are not zero
	Increases []NamedIncrease    `json:"increases,omitempty"`
}

// A NamedIncrease is an [Increase] that names its metric.
type NamedIncrease struct {
	Metric string    `json:"metric"`
	From   time.Time `json:"from"`
	To     time.Time `json:"to"`
	By     float64   `json:"by"`
}

// A counterSet is a device's error counters, whether it is a GPU or a port.
type counterSet struct {
	name     string
	counters **Counters
	read     func(metric uint8) Reading
}

// counterNames has the stored name of each error counter of a subsystem, by metric.
var counterNames = map[Subsystem]map[uint8]string{
	GPUSubsystem:    namesOf(gpuMetrics, func(m GPUMetric) bool { return slices.Contains(gpuCounters, m) }),
	FabricSubsystem: namesOf(portMetrics, func(m PortMetric) bool { return m >= LinkDowned }),
}

func namesOf[M GPUMetric | PortMetric](metrics []MetricInfo[M], keep func(M) bool) map[uint8]string {
	names := map[uint8]string{}
	for _, info := range metrics {
		if keep(info.Metric) {
			names[uint8(info.Metric)] = info.StoredName
		}
	}
	return names
}

func (n *Node) counterSets(sub Subsystem) (sets []counterSet) {
	if sub == GPUSubsystem {
		for i := range n.GPUs {
			if g := &n.GPUs[i]; g.UUID != "" && !g.Missing() {
				sets = append(sets, counterSet{g.UUID, &g.Counters, func(m uint8) Reading { return g.Readings.Of(GPUMetric(m)) }})
			}
		}
		return sets
	}
	for i := range n.Ports {
		if p := &n.Ports[i]; !p.Missing() {
			sets = append(sets, counterSet{p.Name(), &p.Counters, func(m uint8) Reading { return p.Readings.Of(PortMetric(m)) }})
		}
	}
	return sets
}

// Baseline returns the counters of a subsystem that gpuctl read directly, or nil if it read none. A monitoring system keeps its own past.
func (n *Node) Baseline(sub Subsystem) *Baseline {
	sets := n.counterSets(sub)
	if len(sets) == 0 {
		return nil
	}
	b := &Baseline{Subsystem: sub, Devices: make(map[string]DeviceBaseline, len(sets))}
	var metrics []uint8
	for metric, name := range counterNames[sub] {
		if !slices.ContainsFunc(sets, func(s counterSet) bool { return !s.read(metric).Known() || s.read(metric).Origin.Monitored }) {
			metrics, b.Metrics = append(metrics, metric), append(b.Metrics, name)
		}
	}
	if metrics == nil {
		return nil
	}
	slices.Sort(b.Metrics)
	origin := sets[0].read(slices.Min(metrics)).Origin
	b.Source, b.At = origin.Source, origin.At
	for _, s := range sets {
		b.Devices[s.name] = s.baseline(metrics, counterNames[sub])
		if since := (*s.counters).WatchedSince; since.After(b.WatchedSince) {
			b.WatchedSince = since
		}
	}
	return b
}

func (s counterSet) baseline(metrics []uint8, names map[uint8]string) (d DeviceBaseline) {
	for _, metric := range metrics {
		if total := s.read(metric).Value; total != 0 {
			if d.Totals == nil {
				d.Totals = map[string]float64{}
			}
			d.Totals[names[metric]] = total
		}
	}
	for _, r := range (*s.counters).Increases {
		d.Increases = append(d.Increases, NamedIncrease{names[r.Metric], r.From, r.To, r.By})
	}
	return d
}

// resume joins a baseline to the counters that have been watched since. It modifies the devices of n, so no snapshot may share them.
func (n *Node) resume(b *Baseline) {
	for _, s := range n.counterSets(b.Subsystem) {
		if d, ok := b.Devices[s.name]; ok && !(*s.counters).Resumed && (*s.counters).WatchedSince.After(b.At) {
			*s.counters = s.resumed(b, d, n.System.BootedAt.After(b.At))
		}
	}
}

// resumed returns the device's counters with the increases from before they were watched. A reboot resets the totals, and takes
// the links down, so nothing is concluded across one.
func (s counterSet) resumed(b *Baseline, d DeviceBaseline, rebooted bool) *Counters {
	own := *s.counters
	joined := &Counters{WatchedSince: b.WatchedSince, Resumed: true}
	for metric, name := range counterNames[b.Subsystem] {
		r := s.read(metric)
		if !r.Known() {
			continue
		}
		first, hasOwnPast := r.Value, false // the total when this run first read it
		for _, increase := range own.Increases {
			if increase.Metric == metric {
				first -= increase.By
				hasOwnPast = hasOwnPast || increase.From.Before(own.WatchedSince)
			}
		}
		if hasOwnPast {
			continue
		}
		for _, old := range d.Increases {
			if old.Metric == name && own.WatchedSince.Sub(old.To) <= IncreaseWindow {
				joined.Increases = append(joined.Increases, Increase{metric, old.From, old.To, old.By})
			}
		}
		switch by := first - d.Totals[name]; {
		case rebooted || r.Origin.Source != b.Source || !slices.Contains(b.Metrics, name):
			joined.WatchedSince = own.WatchedSince
		case by > 0:
			joined.Increases = append(joined.Increases, Increase{metric, b.At, own.WatchedSince, by})
		}
	}
	joined.Increases = append(joined.Increases, own.Increases...)
	slices.SortStableFunc(joined.Increases, func(x, y Increase) int { return cmp.Or(x.To.Compare(y.To), cmp.Compare(x.Metric, y.Metric)) })
	return joined
}
