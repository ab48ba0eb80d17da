// Package goodput works out, from accounting, how much of the GPU time that jobs
// held made progress that was kept.
//
// Accounting sees interruptions but not checkpoints, so it follows the
// assumptions of Kokolis et al. (arXiv 2410.21680): an interruption loses half
// a checkpoint interval, and each restart takes a fixed time. The floor assumes
// no checkpoints at all.
package goodput

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"gpuctl/internal/cluster"
)

// Settings are the assumptions.
type Settings struct {
	CheckpointInterval time.Duration
	RestartTime        time.Duration
	InferLinks         bool // treat a resubmission as the same run
}

// A Cause is what an interruption is charged to.
type Cause uint8

// The causes.
const (
	NodeFailure Cause = iota
	Application
	Preemption
	TimeLimit
	Requeue
	Cancellation
	NumCauses

	uninterrupted = NumCauses
)

func (c Cause) String() string {
	return [...]string{"node failures", "job failures", "preemption", "time limits", "requeues", "cancellations"}[c]
}

// A Tally is the GPU-hours of one scope within the window.
type Tally struct {
	Scope, Name string // cluster, account, user or job
	User        string // of a job
	JobName     string

	Allocated float64
	Restart   float64 // starting up again
	Saves     float64 // blocked on checkpoints, where measured
	LostTo    [NumCauses]float64
	Floor     float64 // productive even if nothing was ever checkpointed
	Queued    float64 // eligible and waiting

	Attempts, Interruptions int
}

var scopes = []string{"cluster", "account", "user", "job"}

// namesOf returns a job's name in each of the scopes.
func namesOf(j *cluster.Job) []string { return []string{"", j.Account, j.User, j.ID} }

// Includes reports whether an attempt belongs to the tally's scope.
func (t *Tally) Includes(j *cluster.Job) bool {
	return heldGPUs(j) && namesOf(j)[slices.Index(scopes, t.Scope)] == t.Name
}

// Lost is the work done since the last checkpoint, at every interruption.
func (t *Tally) Lost() (hours float64) {
	for _, h := range t.LostTo {
		hours += h
	}
	return hours
}

// Productive is what is left when every loss is taken off.
func (t *Tally) Productive() float64 { return max(0, t.Allocated-t.Restart-t.Saves-t.Lost()) }

// RuntimePercent is the headline: the productive share of the time allocated.
func (t *Tally) RuntimePercent() float64 { return 100 * t.Productive() / t.Allocated }

// FloorPercent is RuntimePercent if interrupted attempts kept nothing.
func (t *Tally) FloorPercent() float64 { return 100 * t.Floor / t.Allocated }

// ETTRPercent is the effective training time ratio, which counts the queue too.
func (t *Tally) ETTRPercent() float64 { return 100 * t.Productive() / (t.Allocated + t.Queued) }

// Worst returns the cause of most loss, if there was any.
func (t *Tally) Worst() (Cause, bool) {
	most := slices.Max(t.LostTo[:])
	return Cause(slices.Index(t.LostTo[:], most)), most > 0
}

func (t *Tally) add(other *Tally) {
	t.Allocated += other.Allocated
	t.Restart += other.Restart
	t.Saves += other.Saves
	t.Floor += other.Floor
	t.Queued += other.Queued
	t.Attempts += other.Attempts
	t.Interruptions += other.Interruptions
	for c, hours := range other.LostTo {
		t.LostTo[c] += hours
	}
}

// A Report is the goodput of one window.
type Report struct {
	Settings
	From, To time.Time
	Tallies  []*Tally  // the cluster, then accounts, users and jobs, most lost first; none if no GPU job ran
	Trend    []float64 // RuntimePercent of equal parts of the window; NaN where nothing ran
	Inferred int       // attempts taken for resubmissions
}

// ClusterPercent is the productive share of all the GPU time there was, used or not.
func (r *Report) ClusterPercent(installedGPUs int) float64 {
	return 100 * r.Tallies[0].Productive() / (float64(installedGPUs) * r.To.Sub(r.From).Hours())
}

const trendPoints = 48

// Assess reports on the window from..to. attempts should reach back further,
// to show which of those in the window are restarts.
func Assess(attempts []*cluster.Job, from, to time.Time, settings Settings) *Report {
	r := &Report{Settings: settings, From: from, To: to}
	tallies := map[[2]string]*Tally{}
	var parts [trendPoints]Tally
	step := to.Sub(from) / trendPoints

	for _, a := range link(attempts, settings.InferLinks) {
		phases := a.phases(to, settings)
		share := phases.tally(from, to)
		if share.Allocated == 0 {
			continue
		}
		if a.inferred {
			r.Inferred++
		}
		for i, name := range namesOf(a.Job) {
			key := [2]string{scopes[i], name}
			if tallies[key] == nil {
				tallies[key] = &Tally{Scope: scopes[i], Name: name}
			}
			tallies[key].add(&share)
		}
		job := tallies[[2]string{"job", a.ID}]
		job.User, job.JobName = a.User, a.Name
		for i := range parts {
			part := phases.tally(from.Add(time.Duration(i)*step), from.Add(time.Duration(i+1)*step))
			parts[i].add(&part)
		}
	}

	r.Tallies = slices.SortedFunc(maps.Values(tallies), func(a, b *Tally) int {
		return cmp.Or(
			cmp.Compare(slices.Index(scopes, a.Scope), slices.Index(scopes, b.Scope)),
			cmp.Compare(b.Lost()+b.Restart, a.Lost()+a.Restart),
			cluster.CompareNames(a.Name, b.Name))
	})
	for i := range parts {
		percent := math.NaN()
		if parts[i].Allocated > 0 {
			percent = parts[i].RuntimePercent()
		}
		r.Trend = append(r.Trend, percent)
	}
	return r
}
