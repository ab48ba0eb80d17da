package reliability

import (
	"cmp"
	"time"

	"gpuctl/cluster"
	"gpuctl/scoring/internal/fleet"
)

// A Period says how much service the nodes lost in a period. Its GPU-hours are those of the part in which every outage is known.
type Period struct {
	Covered                            time.Duration
	GPUHours                           float64         // of all GPUs, in service or not
	PlannedGPUHours, UnplannedGPUHours float64         // out of service
	Repairs                            []time.Duration // the length of each unplanned outage that was seen to end in the period
}

// Measure returns the service that the cluster's present nodes lost in a period.
func Measure(f *fleet.Fleet, records []*cluster.FindingRecord, period cluster.Span) (p Period) {
	known := Coverage(f.Snapshot)
	covered := Clip(known, period)
	p.Covered = Overlap(covered, period)
	for _, n := range f.Nodes {
		p.GPUHours += float64(n.GPUCount()) * p.Covered.Hours()
	}
	for name, h := range histories(f, records) {
		gpus := float64(f.Node(name).GPUCount())
		for _, o := range h.outages {
			lost := gpus * Overlap(covered, cluster.Span{From: o.Start, To: cmp.Or(o.End, f.Now)}).Hours()
			if o.cause == plannedWork {
				p.PlannedGPUHours += lost
				continue
			}
			p.UnplannedGPUHours += lost
			// An outage that ends where a gap begins was only last seen then.
			seenToEnd := Overlap(known, cluster.Span{From: o.End, To: o.End.Add(time.Second)}) > 0 || f.Now.Sub(o.End) < time.Second
			if o.End.After(period.From) && !o.End.After(period.To) && seenToEnd {
				p.Repairs = append(p.Repairs, o.End.Sub(o.Start))
			}
		}
	}
	return p
}

// Detections returns how long each fault went unseen, of those that gpuctl first saw in a period and whose start is known.
func Detections(records []*cluster.FindingRecord, period cluster.Span) (delays []time.Duration) {
	for _, r := range records {
		if r.Start.Before(r.DetectedAt) && r.DetectedAt.After(period.From) && !r.DetectedAt.After(period.To) {
			delays = append(delays, r.DetectedAt.Sub(r.Start))
		}
	}
	return delays
}
