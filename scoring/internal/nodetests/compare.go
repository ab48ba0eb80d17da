package nodetests

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"gpuctl/cluster"
	"gpuctl/scoring/internal/fleet"
)

const (
	minPeers = 2                   // the fewest other nodes, or other GPUs, that show what is normal
	peerAge  = 30 * 24 * time.Hour // the age of the oldest stored result that counts as a peer's

	normalRatio     = 0.9  // a normal speed is at least this share of the expected one
	normalBurnRatio = 0.8  // healthy GPUs differ more, because each reaches its power limit at its own clock
	faultyRatio     = 0.75 // below this share of a published figure, a difference in software is not a likely cause
)

// A reference is an expected speed, and where it comes from.
type reference struct {
	value float64
	from  string
}

type setup struct{ test, setup string }

// speeds holds a speed for each node, by test and setup.
type speeds map[setup]map[string]float64

// speedsOf returns the speeds that show what is normal. A node's new speed replaces its stored one.
// A node that was in several pairs gets its best speed, because the other node may have slowed the others.
func speedsOf(f *fleet.Fleet, outcomes []*outcome) speeds {
	all := speeds{}
	add := func(r *cluster.TestResult, merge func(before float64) float64) {
		key := setup{r.Test, r.Setup}
		if r.Value <= 0 || r.Setup == "" {
			return
		}
		if all[key] == nil {
			all[key] = map[string]float64{}
		}
		all[key][r.Node] = merge(all[key][r.Node])
	}
	for _, o := range outcomes {
		add(&o.TestResult, func(before float64) float64 { return max(before, o.Value) })
	}
	for _, stored := range f.Snapshot.Past.TestResults() {
		for _, r := range stored {
			if r.Verdict != cluster.TestFail && f.Now.Sub(r.At) <= peerAge {
				add(&r, func(before float64) float64 { return cmp.Or(before, r.Value) })
			}
		}
	}
	return all
}

// peersOf returns the median speed of the other nodes with a result's setup. It is zero if there are too few.
func (s speeds) peersOf(r *cluster.TestResult) reference {
	var values []float64
	for node, value := range s[setup{r.Test, r.Setup}] {
		if node != r.Node && node != r.Peer {
			values = append(values, value)
		}
	}
	if len(values) < minPeers {
		return reference{}
	}
	return reference{median(values), fmt.Sprintf("the median of %d similar nodes", len(values))}
}

// median returns the higher of the two middle values if their number is even. A fault can only make a speed lower.
func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// compare judges the speed of a test that has passed so far.
//
// Peers run the same software, so they decide. A published figure was measured with other software. It fails only a speed that
// is far lower, which catches a fault that the peers share. A speed that is a little lower is unknown if there are no peers.
func (o *outcome) compare(all speeds) {
	if o.Verdict != cluster.TestPass || o.Unit == "" {
		return
	}
	ratio := normalRatio
	if o.Test == cluster.BurnTest {
		ratio = normalBurnRatio
	}
	peers := cmp.Or(all.peersOf(&o.TestResult), o.ownGPUs)
	expected := cmp.Or(peers, o.published)
	switch {
	case o.Value < ratio*peers.value:
		o.Verdict = cluster.TestFail
	case o.Value < faultyRatio*o.published.value:
		o.Verdict, expected = cluster.TestFail, o.published
	case expected.value == 0:
		o.Detail += "; the speed was not checked, because there is no similar node or published figure to compare with"
	case o.Value < ratio*expected.value:
		o.Verdict = cluster.TestUnknown
		o.Detail += "; test more nodes of this kind to see whether that is normal here"
	case o.Value < ratio*o.published.value:
		o.Detail += fmt.Sprintf("; similar nodes are also below %g %s (%s)", o.published.value, o.Unit, o.published.from)
	}
	o.Expected, o.ExpectedFrom = expected.value, expected.from
	if o.Verdict != cluster.TestPass {
		o.Detail = fmt.Sprintf("%d%% of the expected speed; %s", int(100*o.Value/o.Expected), o.Detail)
	}
}
