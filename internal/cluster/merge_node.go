package cluster

import (
	"cmp"
	"slices"
	"time"
)

// with returns a copy of n that includes the report.
func (n *Node) with(r *Report, now time.Time) *Node {
	next := *n
	next.Listings = mergeListing(n.Listings, r)
	switch {
	case r.Problem != "":
	case r.Subsystem == GPUSubsystem:
		next.GPUs = mergeGPUs(n.GPUs, r, now)
	case r.Subsystem == FabricSubsystem:
		next.Ports = mergePorts(n.Ports, r, now)
	}
	return &next
}

func mergeListing(held []Listing, r *Report) []Listing {
	listings := slices.Clone(held)
	i := slices.IndexFunc(listings, func(l Listing) bool { return l.Subsystem == r.Subsystem && l.Source == r.Origin.Source })
	if i < 0 {
		i = len(listings)
		listings = append(listings, Listing{Subsystem: r.Subsystem, Source: r.Origin.Source})
	}
	l := &listings[i]
	l.Tried, l.Problem = r.Origin, r.Problem
	if r.Hung {
		l.Hangs++
	} else {
		l.Hangs = 0
	}
	if r.Problem == "" {
		l.Origin, l.Count, l.Metrics = r.Origin, len(r.GPUs)+len(r.Ports), commonMetrics(r.GPUs)
		l.Partial, l.Job = r.Partial, r.Job
	}
	return listings
}

// mergeGPUs joins the report's GPUs to those held. A GPU that no source lists
// any more stays, without readings, so that a finding can name it. It goes once
// the node has as many GPUs as before, which is to say it was replaced.
func mergeGPUs(held []GPU, r *Report, now time.Time) []GPU {
	gpus := slices.Clone(held)
	matched := make([]bool, len(held))
	// Indices close up when a GPU disappears, and restart at 0 in a job's cgroup.
	renumbered := r.Partial || len(r.GPUs) < len(held)
	for i := range r.GPUs {
		seen := &r.GPUs[i]
		at := matchGPU(held, matched, seen)
		if at < 0 {
			gpus = append(gpus, *seen)
			continue
		}
		matched[at] = true
		g := &gpus[at]
		if !renumbered {
			g.Index = seen.Index
		}
		g.identify(seen)
		mergeReadings(g.Readings[:], seen.Readings[:], r.Origin.Source, now)
	}
	for at := range held {
		if !matched[at] {
			mergeReadings(gpus[at].Readings[:], nil, r.Origin.Source, now)
		}
	}
	if r.Partial || len(r.GPUs) >= len(held) {
		gpus = slices.DeleteFunc(gpus, func(g GPU) bool { return g.Vanished() })
	}
	slices.SortStableFunc(gpus, func(a, b GPU) int { return cmp.Compare(a.Index, b.Index) })
	return gpus
}

// matchGPU finds seen among the unmatched GPUs held. A lost GPU may not tell
// its UUID, so the bus address and then the index stand in for it.
func matchGPU(held []GPU, matched []bool, seen *GPU) int {
	for i := range held {
		g := &held[i]
		switch {
		case matched[i]:
		case g.UUID != "" && seen.UUID != "":
			if g.UUID == seen.UUID {
				return i
			}
		case g.BusID != "" && seen.BusID != "":
			if g.BusID == seen.BusID {
				return i
			}
		case g.Index == seen.Index:
			return i
		}
	}
	return -1
}

func (g *GPU) identify(seen *GPU) {
	g.UUID = cmp.Or(seen.UUID, g.UUID)
	g.Model = cmp.Or(seen.Model, g.Model)
	g.Serial = cmp.Or(seen.Serial, g.Serial)
	g.BusID = cmp.Or(seen.BusID, g.BusID)
	g.Driver = cmp.Or(seen.Driver, g.Driver)
	g.Minor = cmp.Or(seen.Minor, g.Minor)
}

func mergePorts(held []Port, r *Report, now time.Time) []Port {
	ports := slices.Clone(held)
	matched := make([]bool, len(held))
	for i := range r.Ports {
		seen := &r.Ports[i]
		at := slices.IndexFunc(held, func(p Port) bool { return p.Device == seen.Device && p.Number == seen.Number })
		if at < 0 {
			at = len(ports)
			ports = append(ports, Port{Device: seen.Device, Number: seen.Number})
		} else {
			matched[at] = true
		}
		ports[at].observe(seen, r.Origin, now)
	}
	for at := range held {
		if !matched[at] {
			mergeReadings(ports[at].Readings[:], nil, r.Origin.Source, now)
		}
	}
	ports = slices.DeleteFunc(ports, func(p Port) bool { return !anyKnown(p.Readings[:]) })
	slices.SortFunc(ports, func(a, b Port) int {
		return cmp.Or(CompareNames(a.Device, b.Device), cmp.Compare(a.Number, b.Number))
	})
	return ports
}

// observe merges seen into p, and notes what only two readings can show:
// traffic rates and the growth of error counters.
func (p *Port) observe(seen *Port, origin *Origin, now time.Time) {
	before, readings := p.Readings, seen.Readings
	if !origin.Monitored { // a monitoring system works out its own rates
		readings[TxBytesPerSecond] = perSecond(before[TxBytes], readings[TxBytes])
		readings[RxBytesPerSecond] = perSecond(before[RxBytes], readings[RxBytes])
	}
	mergeReadings(p.Readings[:], readings[:], origin.Source, now)
	p.LinkLayer = cmp.Or(seen.LinkLayer, p.LinkLayer)
	p.Adapter = cmp.Or(seen.Adapter, p.Adapter)
	if p.Active() {
		p.BestRateGbps = max(p.BestRateGbps, p.Readings[RateGbps].Value)
	}
	for m := LinkDowned; m < NumPortMetrics; m++ {
		was, is := before[m], p.Readings[m]
		switch {
		case !is.Known():
		case !was.Known() || was.Origin.Source != is.Origin.Source:
			p.WatchedSince = is.Origin.At // two sources' totals are not of the same moment
		case is.Value > was.Value:
			p.Rises = addRise(p.Rises, Rise{Metric: m, At: is.Origin.At, By: is.Value - was.Value})
		}
	}
}

// perSecond returns a counter's rate; unknown across a reset or a change of source.
func perSecond(was, is Reading) Reading {
	if !was.Known() || !is.Known() || was.Origin.Source != is.Origin.Source || is.Value < was.Value {
		return Reading{}
	}
	elapsed := is.Origin.At.Sub(was.Origin.At).Seconds()
	if elapsed <= 0 {
		return Reading{}
	}
	return is.Origin.Read((is.Value - was.Value) / elapsed)
}

// addRise returns a new list that includes rise. Rises close in time are
// pooled, which bounds the list for a port that errs all day.
func addRise(held []Rise, rise Rise) []Rise {
	const pool = 5 * time.Minute
	rises := slices.DeleteFunc(slices.Clone(held), func(r Rise) bool { return rise.At.Sub(r.At) > RiseWindow })
	for i, r := range rises {
		if r.Metric == rise.Metric && rise.At.Sub(r.At) < pool {
			rises[i].By += rise.By
			return rises
		}
	}
	return append(rises, rise)
}
