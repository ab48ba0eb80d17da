package cluster

import (
	"math/bits"
	"slices"
)

// Readings are one device's readings, packed so that those of 100,000 GPUs fit
// in memory. Half of a healthy device's values are zero, and devices that were
// read together have the same origins, so neither is stored with each.
// The zero Readings know nothing.
type Readings[M GPUMetric | PortMetric] struct {
	origins *originTable
	nonzero uint64    // a bit for each metric that has a place in values
	values  []float64 // in the order of the metrics
}

// An originTable has each metric's origin, or nil if it is unknown. It is shared, and never modified.
type originTable [max(int(NumGPUMetrics), int(NumPortMetrics))]*Origin

// Of returns one reading.
func (r *Readings[M]) Of(m M) Reading {
	if r.origins == nil {
		return Reading{}
	}
	if bit := uint64(1) << m; r.nonzero&bit != 0 {
		return Reading{r.values[bits.OnesCount64(r.nonzero&(bit-1))], r.origins[m]}
	}
	return Reading{Origin: r.origins[m]}
}

// Any reports whether any reading is known.
func (r *Readings[M]) Any() bool { return r.origins != nil }

// ReadWith reports whether other is seen at a glance to know the same metrics, from the same origins.
func (r *Readings[M]) ReadWith(other *Readings[M]) bool { return r.origins == other.origins }

// unpack fills all, which must be zero, with a reading for each metric.
func (r *Readings[M]) unpack(all []Reading) {
	if r.origins == nil {
		return
	}
	for m := range all {
		all[m].Origin = r.origins[m]
	}
	for i, rest := 0, r.nonzero; rest != 0; i, rest = i+1, rest&(rest-1) {
		all[bits.TrailingZeros64(rest)].Value = r.values[i]
	}
}

// A packer packs the readings of one device after another. The zero packer is ready.
type packer[M GPUMetric | PortMetric] struct{ last *originTable }

func (p *packer[M]) pack(all []Reading) Readings[M] {
	var (
		r       Readings[M]
		origins originTable
		values  [len(origins)]float64
		n       int
	)
	for m, reading := range all {
		if origins[m] = reading.Origin; reading.Known() && reading.Value != 0 {
			r.nonzero, values[n], n = r.nonzero|1<<m, reading.Value, n+1
		}
	}
	switch {
	case p.last != nil && origins == *p.last:
	case origins == originTable{}:
		return r
	default:
		p.last = new(origins)
	}
	r.origins, r.values = p.last, slices.Clone(values[:n])
	return r
}
