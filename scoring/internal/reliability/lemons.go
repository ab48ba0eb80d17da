package reliability

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
	"gpuctl/scoring/internal/fleet"
)

// These parameters, and manyNodes, were chosen on the first half of a public trace of faults. docs/operate/lemons.md has the measurements.
const (
	halfLife    = 14 * 24 * time.Hour
	briefOutage = 5 * time.Minute
	briefWeight = 0.1 // the weight of a brief outage that no finding explains, which is often a mistake
)

// A Lemon is a node with a record of faults.
type Lemon struct {
	*fleet.Node
	Score    float64       // the number of its faults, where each counts half as much for every 14 days of its age
	Faults   int           // the number of its faults on record
	Downtime time.Duration // how long they have kept it out of service
	Latest   time.Time     // when the last one began
	Reasons  []string      // a line for each of the latest faults, newest first, and then one that counts the others
}

// Lemons returns the nodes that have had a fault of their own, worst first.
func Lemons(f *fleet.Fleet, records []*cluster.FindingRecord) []*Lemon {
	var lemons []*Lemon
	for name, h := range histories(f, records) {
		if len(h.faults) == 0 {
			continue
		}
		l := &Lemon{Node: f.Node(name), Faults: len(h.faults), Latest: h.faults[len(h.faults)-1].start, Reasons: reasons(h.faults, f.Now)}
		for i := range h.faults {
			l.Score += h.faults[i].weight(f.Now)
			l.Downtime += h.faults[i].downtime(f.Now)
		}
		lemons = append(lemons, l)
	}
	slices.SortFunc(lemons, func(a, b *Lemon) int {
		if order := cmp.Or(cmp.Compare(b.Score, a.Score), cmp.Compare(b.Downtime, a.Downtime)); order != 0 {
			return order
		}
		return textfmt.CompareNames(a.Name, b.Name)
	})
	return lemons
}

// weight returns what a fault adds to its node's score.
func (f *fault) weight(now time.Time) float64 {
	weight := math.Exp2(-float64(max(0, now.Sub(f.start))) / float64(halfLife))
	if f.finding == nil && !f.outage.End.IsZero() && f.downtime(now) < briefOutage {
		return briefWeight * weight
	}
	return weight
}

func reasons(faults []fault, now time.Time) []string {
	const listed = 5
	unlisted := max(0, len(faults)-listed)
	lines := make([]string, 0, len(faults)-unlisted+1)
	for _, f := range slices.Backward(faults[unlisted:]) {
		lines = append(lines, f.describe(now))
	}
	if unlisted > 0 {
		lines = append(lines, "and "+textfmt.Count(unlisted, "earlier fault"))
	}
	return lines
}

func (f *fault) describe(now time.Time) string {
	var what, effect string
	if f.finding != nil {
		what = f.finding.Summary
	} else {
		what = cmp.Or(f.outage.Reason, "down, with no reason given")
	}
	switch {
	case f.outage == nil:
	case f.outage.End.IsZero():
		effect = ", still out"
	default:
		effect = ", out for " + textfmt.Duration(f.downtime(now))
	}
	return fmt.Sprintf("%s (%s ago%s)", what, textfmt.Duration(now.Sub(f.start)), effect)
}
