// Package jobreport gathers everything that is known about one job, to answer "am I using these GPUs well, and if not, why?".
package jobreport

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"gpuctl/cluster"
	"gpuctl/scoring/internal/findings"
	"gpuctl/scoring/internal/fleet"
	"gpuctl/scoring/internal/goodput"
	"gpuctl/scoring/internal/logclock"
	"gpuctl/scoring/internal/mfu"
	"gpuctl/scoring/internal/progress"
)

// A Report describes one job that is running, waiting or ended.
type Report struct {
	*fleet.Job      // its latest attempt
	Queued     bool // the job is still in the scheduler's queue

	Log          *cluster.JobLog // nil until a source has looked for the log
	MFU          mfu.OfJob       // from its log or its description
	Disagreement string          // how MFU differs from the GPUs' counters; empty if they agree
	Past         Past
	// StoredMFUOver is how much of the attempt gpuctl measured, if its MFU comes from the history store. Otherwise it is 0.
	StoredMFUOver time.Duration

	Run []*goodput.Attempt // oldest first, including the attempts of earlier and later jobs of the same run
	// Goodput covers the whole run. It is nil if the run has used no GPU time, or if there is neither an accounting record nor a log.
	Goodput *goodput.Tally
	Saves   Saves

	Ranks  Ranks
	Odd    Odd
	Fabric Fabric
	Host   Host

	Findings []*findings.Finding
	Advice   []Advice // the most important first
}

// Inputs holds the data from which a report is built.
type Inputs struct {
	Fleet    *fleet.Fleet
	Models   fleet.Models
	Findings []*findings.Finding
	Rules    findings.Settings
	Settings goodput.Settings
	Evidence goodput.Evidence
	Report   *goodput.Report // for the cluster's failure rate; may be nil
}

// Build returns the report of the job with the given user-visible ID, or nil if there is no such job.
func Build(in Inputs, id, gpuModel string, given mfu.Description) *Report {
	f := in.Fleet
	record := f.Snapshot.Record
	if record == nil || record.ID != id {
		record = &cluster.JobDetail{}
	}
	attempts := allAttempts(f.Snapshot, record)
	r := find(f, id, record, attempts)
	if r == nil {
		return nil
	}
	for _, found := range in.Findings {
		if slices.Contains(found.Jobs, r.Job) {
			r.Findings = append(r.Findings, found)
		}
	}
	r.Job = r.Copy() // copy the job, because the report changes its MFU
	r.addRun(in, attempts)

	ran := r.Job.Job
	for _, a := range r.Run {
		if r.Start.IsZero() && a.Key.ID == r.Key.ID { // the job is waiting to run again
			ran = a.Job
		}
	}
	if ran.Start.IsZero() {
		r.MFU.Err = errors.New("it has not started")
		return r
	}
	r.Failure = in.Evidence.Failures.Of(ran)
	var intervals []logclock.Interval
	for _, a := range r.Run {
		if a.Key.ID == r.Key.ID && a.Start.Before(ran.Start) {
			intervals = append(intervals, logclock.Interval{From: a.Start, To: a.Ends()})
		}
	}
	r.Log = logclock.WrittenBy(f.Snapshot.Logs[r.Key.ID], append(intervals, logclock.Interval{From: ran.Start, To: cmp.Or(ran.End, f.Now)}))
	if f.Snapshot.Accounting == nil && len(record.Attempts) == 0 && (r.Log == nil || len(r.Log.Steps) == 0) {
		r.Goodput = nil // there is no source that could have shown a loss
	}
	r.MFU = mfu.JobMFU(ran, r.Log, cmp.Or(gpuModel, in.Models.Of(ran)), given, f.Now)
	r.Progress = progress.Of(r.Job.Job, f.Snapshot.Logs[r.Key.ID], given, f.Now)
	progress.DropRatesIfStalled(r.Job)
	r.addPast(f, ran)
	mfu.Prefer(r.Job, &r.MFU)
	if stored := f.Snapshot.Past.Job(ran.Key); stored != nil && !ran.End.IsZero() && !r.MFUPercent.Known {
		r.RecallMFU(stored)
		r.StoredMFUOver = min(stored.MFUOver, ran.End.Sub(ran.Start))
	}
	r.Disagreement = mfu.Disagreement(r.Job, r.MFU)
	r.Odd = findOutlier(r.Job, f.Now)
	r.Fabric = fabricOf(r.Job, f.Now)
	r.Host = hostOf(ran, record)
	r.addHang(in, ran)
	r.advise(f.Now)
	return r
}

// Forgotten returns the parts of the report that remain true after the cluster stops listing the job.
func (r *Report) Forgotten() *Report {
	kept := *r
	kept.Job = fleet.NewJob(r.Job.Job)
	kept.Queued, kept.Failure = false, r.Failure
	kept.Findings, kept.Advice = nil, nil
	kept.Odd, kept.Fabric = Odd{}, Fabric{}
	mfu.Prefer(kept.Job, &kept.MFU)
	return &kept
}

// allAttempts returns every known attempt, each from the source that knows the most about it.
func allAttempts(s *cluster.Snapshot, record *cluster.JobDetail) []*cluster.Job {
	var attempts []*cluster.Job
	if s.Accounting != nil {
		attempts = slices.Clone(s.Accounting.Attempts)
	}
	at := make(map[cluster.JobKey]int, len(attempts))
	for i, a := range attempts {
		at[a.Key] = i
	}
	for _, a := range slices.Concat(record.Attempts, s.Jobs()) {
		if i, held := at[a.Key]; !held && !a.Start.IsZero() {
			at[a.Key] = len(attempts)
			attempts = append(attempts, a)
		} else if held && attempts[i].End.IsZero() && !a.End.IsZero() {
			attempts[i] = a
		}
	}
	if s.Past != nil {
		for key, stored := range s.Past.Jobs {
			if _, held := at[key]; !held && stored.Job != nil {
				attempts = append(attempts, stored.Job)
			}
		}
	}
	return attempts
}

func find(f *fleet.Fleet, id string, record *cluster.JobDetail, attempts []*cluster.Job) *Report {
	var latest *cluster.Job
	// The accounting's attempts come first, because they may mark an attempt as a runaway job.
	for _, a := range slices.Concat(attempts, record.Attempts) {
		recorded := slices.ContainsFunc(record.Attempts, func(r *cluster.Job) bool { return r.Key == a.Key })
		if (a.HasID(id) || recorded) && (latest == nil || a.Submit.After(latest.Submit)) {
			latest = a
		}
	}
	for _, j := range f.Jobs {
		ended := latest != nil && latest.Key == j.Key && !latest.End.IsZero()
		if !ended && (j.HasID(id) || latest != nil && j.Key.ID == latest.Key.ID || j.HasTask(id)) {
			return &Report{Job: j, Queued: true}
		}
	}
	if latest == nil {
		return nil
	}
	return &Report{Job: f.EndedJob(latest)}
}
