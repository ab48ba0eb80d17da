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
	next.Xids = mergeXids(n.Xids, r.Xids, now)
	switch {
	case r.Problem != "":
	case r.System != nil:
		next.System = n.System.with(r.System, r.Origin, now)
	case r.Subsystem == GPUSubsystem:
		next.GPUs = mergeGPUs(n.GPUs, r, now)
	case r.Subsystem == FabricSubsystem:
		next.Ports = mergePorts(n.Ports, r, now)
	}
	return &next
}

func mergeListing(held []Listing, r *Report) []Listing {
	listings := slices.Clone(held)
	i := slices.IndexFunc(listings, func(l Listing) bool { return l.Subsystem == r.Subsystem && r.Origin.replaces(l.Tried) })
	if i < 0 {
		i = len(listings)
		listings = append(listings, Listing{Subsystem: r.Subsystem})
	}
	l := &listings[i]
	l.Source, l.Tried, l.Problem = r.Origin.Source, r.Origin, r.Problem
	l.DriverDown = r.DriverDown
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
	var strangers []*GPU
	for i := range r.GPUs {
		seen := &r.GPUs[i]
		at := matchGPU(held, matched, seen)
		if at < 0 {
			strangers = append(strangers, seen)
			continue
		}
		if matched[at] = true; !renumbered {
			gpus[at].Index = seen.Index
		}
		gpus[at].observe(seen, r.Origin, now)
	}
	for _, seen := range strangers {
		fresh := GPU{Index: seen.Index}
		fresh.observe(seen, r.Origin, now)
		// Another GPU in the same slot is a replacement, which one source sees before another.
		slot := GPU{Index: seen.Index, BusID: seen.BusID}
		switch at := matchGPU(held, matched, &slot); {
		case at < 0 || r.Partial:
			gpus = append(gpus, fresh)
		case !held[at].betterKnown(r.Origin, now):
			gpus[at], matched[at] = fresh, true
		}
	}
	for at := range held {
		if !matched[at] {
			mergeReadings(gpus[at].Readings[:], nil, r.Origin, now)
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

// betterKnown reports whether g has a reading that deserves more trust than any from o.
func (g *GPU) betterKnown(o *Origin, now time.Time) bool {
	return slices.ContainsFunc(g.Readings[:], func(r Reading) bool { return r.Known() && !o.replaces(r.Origin) && outranks(r.Origin, o, now) })
}

func (g *GPU) observe(seen *GPU, origin *Origin, now time.Time) {
	before := g.Readings
	mergeReadings(g.Readings[:], seen.Readings[:], origin, now)
	for _, m := range gpuCounters {
		g.note(uint8(m), before[m], g.Readings[m])
	}
	g.MostNVLinks = max(g.MostNVLinks, g.Readings[NVLinksUp].Value)
	g.Contents = cmp.Or(seen.Contents, g.Contents)
	g.Tenancy = cmp.Or(seen.Tenancy, g.Tenancy)
	g.VBIOS = cmp.Or(seen.VBIOS, g.VBIOS)
	g.Domain = cmp.Or(seen.Domain, g.Domain)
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
		if ports[at].observe(seen, r.Origin, now); ports[at].Rises == nil {
			ports[at].Rises = seen.Rises
		}
	}
	for at := range held {
		if !matched[at] {
			mergeReadings(ports[at].Readings[:], nil, r.Origin, now)
		}
	}
	// One that was in use stays, without readings, so that a finding can name it.
	ports = slices.DeleteFunc(ports, func(p Port) bool { return p.Vanished() && (p.BestRateGbps == 0 || len(r.Ports) >= len(held)) })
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
	mergeReadings(p.Readings[:], readings[:], origin, now)
	p.LinkLayer = cmp.Or(seen.LinkLayer, p.LinkLayer)
	p.Adapter = cmp.Or(seen.Adapter, p.Adapter)
	p.Firmware = cmp.Or(seen.Firmware, p.Firmware)
	if p.Active() {
		p.BestRateGbps = max(p.BestRateGbps, p.Readings[RateGbps].Value)
	}
	for m := LinkDowned; m < NumPortMetrics; m++ {
		p.note(uint8(m), before[m], p.Readings[m])
	}
}
