package present

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
	"gpuctl/internal/present/table"
	"gpuctl/scoring"
)

// A Derivation explains how a headline figure was computed.
type Derivation struct {
	Title    string
	Fields   []Field  // the figure, its formula, its inputs and their sources
	Commands []string // the full commands that read the inputs
}

// A Headline is one of the cluster's main figures.
type Headline uint8

// The headline figures, in the order of the Overview.
const (
	HeadlineGPUs Headline = iota
	HeadlineMFU
	HeadlineGoodput
	HeadlineWait
	HeadlineScore
)

// Headlines returns all headline figures, in order.
func Headlines() []Headline {
	return []Headline{HeadlineGPUs, HeadlineMFU, HeadlineGoodput, HeadlineWait, HeadlineScore}
}

// String returns the name that users type for the figure.
func (h Headline) String() string { return [...]string{"gpus", "mfu", "goodput", "wait", "score"}[h] }

// Derive explains the figure's value in an assessment.
func (h Headline) Derive(a *scoring.Assessment) Derivation {
	return [...]func(*scoring.Assessment) Derivation{deriveGPUs, deriveMFU, deriveGoodput, deriveWait, deriveScore}[h](a)
}

// newDerivation adds the source of each input to a figure's fields.
func newDerivation(a *scoring.Assessment, title string, f fields, origins ...*cluster.Origin) Derivation {
	d := Derivation{Title: title}
	for _, o := range origins {
		if o == nil {
			continue
		}
		tone, age := table.Plain, textfmt.Duration(a.Snapshot.Time.Sub(o.At))+" ago"
		if !o.Fresh(a.Snapshot.Time) {
			tone, age = table.Warning, age+", which is out of date"
		}
		f.addWithTone(tone, "Source", o.Source+": "+o.Via+", "+age)
		if o.Exact != "" && !slices.Contains(d.Commands, o.Exact) {
			d.Commands = append(d.Commands, o.Exact)
		}
	}
	d.Fields = f
	return d
}

func deriveGPUs(a *scoring.Assessment) Derivation {
	var f fields
	c, n := a.GPUs, textfmt.Thousands
	f.add("Figure", gpusLine(a))
	f.add("Formula", "in jobs + free + set aside + out of service = all GPUs, as the scheduler counts them. "+
		"A GPU that a job still holds on a draining node is in a job. Set aside means reserved, powered down or in no open partition.")
	if a.Snapshot.Site.Scheduler != "" && !c.Unsized && !c.UseUnknown {
		f.add("Inputs", fmt.Sprintf("%s + %s + %s + %s = %s, on %s",
			n(c.Allocated), n(c.Free), n(c.SetAside), n(c.OutOfService), n(c.Total), textfmt.Count(len(a.Nodes), "node")))
	}
	if c.HeldIdle > 0 {
		f.add("Idle", n(c.HeldIdle)+" of the GPUs in jobs are idle, according to the findings")
	}
	return newDerivation(a, "GPUs", f, a.Snapshot.Inventory)
}

func deriveMFU(a *scoring.Assessment) Derivation {
	var f fields
	f.add("Figure", mfuLine(a))
	f.add("Formula", "MFU is the share of the GPUs' peak FLOP/s that does useful work. "+
		"For each GPU in a job, it is tensor activity × SM clock ÷ the clock at which its peak is rated. "+
		"The figure is the mean of the latest readings, weighted by peak. For GPUs without counters, gpuctl uses the job's log.")
	type sums struct{ gpus, tensor, clock, mfu float64 }
	models, oldest := map[[3]string]sums{}, map[string]*cluster.Origin{}
	for _, n := range a.Nodes {
		for _, g := range n.Devices {
			if !g.MFUPercent.Known || g.MFUPercent.Stale != a.MFU.Percent.Stale || n.Scheduled && !g.Allocated {
				continue
			}
			tensor, clock := g.Readings.Of(cluster.TensorRatio), g.Readings.Of(cluster.ClockMHz)
			key := [3]string{shortModel(g.Model), megahertz(g.RatedMHz), Whole(g.PeakTFLOPS)}
			s := models[key]
			models[key] = sums{s.gpus + 1, s.tensor + tensor.Value, s.clock + clock.Value, s.mfu + g.MFUPercent.Value}
			for _, o := range []*cluster.Origin{tensor.Origin, clock.Origin} {
				if o != nil && (oldest[o.Via] == nil || o.At.Before(oldest[o.Via].At)) {
					oldest[o.Via] = o
				}
			}
		}
	}
	for _, key := range slices.SortedFunc(maps.Keys(models), func(a, b [3]string) int { return strings.Compare(a[0], b[0]) }) {
		s := models[key]
		f.add("Inputs", fmt.Sprintf("%s × %s, rated %s TFLOP/s at %s: on average tensor activity %s, clock %s, MFU %s",
			Whole(s.gpus), key[0], key[2], key[1], ratio(s.tensor/s.gpus), megahertz(s.clock/s.gpus), Estimate(s.mfu/s.gpus)))
	}
	f.add("Covers", textfmt.Thousands(a.MFU.Covered)+" of "+textfmt.Count(a.MFU.Busy, "busy GPU"))
	f.add("Limits", "This is an estimate. It counts recomputation and padding as work, and misses work outside the tensor cores. "+
		"It does not use GPU utilisation.")
	f.add("In lists", listedMFUMeaning())
	var origins []*cluster.Origin
	for _, via := range slices.Sorted(maps.Keys(oldest)) {
		origins = append(origins, oldest[via])
	}
	return newDerivation(a, "MFU", f, origins...)
}

func deriveGoodput(a *scoring.Assessment) Derivation {
	var f fields
	f.add("Figure", goodputLine(a))
	f.add("Formula", "productive GPU-hours ÷ the GPU-hours that jobs held. The rest went to start-up, saving checkpoints, lost work, or idle or stalled GPUs.")
	if WhyNoGoodput(a) != "" {
		return newDerivation(a, "Goodput", f)
	}
	t := a.Goodput.Tallies[0]
	f.add("Inputs", fmt.Sprintf("%s ÷ %s GPU-hours, of %s, %s interrupted",
		Hours(t.Hours[0]), Hours(t.Allocated()), textfmt.Count(t.Attempts, "attempt"), textfmt.Thousands(t.Interruptions)))
	var losses []string
	for class, hours := range t.Hours {
		if class > 0 && hours > 0 {
			loss := scoring.Class(class).String() + " " + Hours(hours)
			if assumed := t.Assumed[class]; assumed > 0 {
				loss += " (" + Hours(assumed) + " assumed)"
			}
			losses = append(losses, loss)
		}
	}
	f.add("Wasted", strings.Join(losses, ", "))
	f.add("Worst case", Percent(t.FloorPercent())+", if the interrupted attempts had no checkpoint")
	f.add("With queue", Estimate(t.ETTRPercent())+", if time in the queue counts as wasted too. This is also called ETTR.")
	f.add("Limits", GoodputBasis(a))
	origins := []*cluster.Origin{a.Snapshot.Accounting.Origin}
	if a.Snapshot.Activity != nil {
		origins = append(origins, a.Snapshot.Activity.Origin)
	}
	return newDerivation(a, "Goodput", f, origins...)
}

func deriveWait(a *scoring.Assessment) Derivation {
	var f fields
	f.add("Figure", waitLine(a))
	f.add("Formula", "A job waits from when it becomes eligible until it starts. Half of the jobs start within p50, and 90% within p90. "+
		"Jobs that are still waiting count too (Kaplan–Meier). If too many still wait, only a lower bound is known, and it is shown as >1h.")
	if a.Wait == nil {
		return newDerivation(a, "Queue wait", f)
	}
	q := a.Wait.Groups[0]
	f.add("Inputs", fmt.Sprintf("%s started in the last %s, and %s still waiting",
		textfmt.Count(q.Started, "job"), textfmt.Duration(a.Wait.To.Sub(a.Wait.From)), textfmt.Thousands(q.Pending-q.Blocked)))
	f.add("Left out", "the time that a job is held or blocked by a dependency ("+textfmt.Count(q.Blocked, "job")+" now)")
	origins := []*cluster.Origin{a.Snapshot.Queue.Origin}
	if a.Snapshot.Accounting != nil {
		origins = append(origins, a.Snapshot.Accounting.Origin)
	}
	return newDerivation(a, "Queue wait", f, origins...)
}
