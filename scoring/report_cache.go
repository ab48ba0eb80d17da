package scoring

import (
	"cmp"
	"slices"
	"time"

	"gpuctl/cluster"
	"gpuctl/scoring/internal/goodput"
	"gpuctl/scoring/internal/queuewait"
)

// A reportCache holds the goodput and queue wait reports, whose inputs change far less often than readings do.
// Each report ends at the time when its data was read, so that stale data does not add more hours.
type reportCache struct {
	goodput *goodput.Report
	wait    *queuewait.Report

	ofGoodput goodputInputs
	ofWait    waitInputs
}

type goodputInputs struct {
	records  *cluster.Accounting
	activity *cluster.Activity
	endings  *cluster.LogEndings
	past     *cluster.Past
	site     cluster.Site
	window   time.Duration
	assumed  goodput.Settings
	// logs and xids are counts. A log that only grows changes nothing until accounting is read again, but a new log or a new Xid may.
	logs, xids int
}

type waitInputs struct {
	records        *cluster.Accounting
	queue          *cluster.Queue
	window, target time.Duration
}

func (s *Settings) goodputSettings() goodput.Settings {
	return goodput.Settings{CheckpointInterval: s.CheckpointInterval, RestartTime: s.RestartTime, SaveTime: s.SaveTime, InferLinks: s.InferLinks}
}

func (c *reportCache) updateGoodput(a *Assessment) {
	s, window := a.Snapshot, a.Settings.Window
	ofGoodput := goodputInputs{
		records: s.Accounting, activity: s.Activity, endings: s.Endings, past: s.Past, site: s.Site,
		window: window, assumed: a.Settings.goodputSettings(), logs: len(s.Logs),
	}
	for _, n := range s.Nodes {
		ofGoodput.xids += len(n.Xids)
	}
	if ofGoodput != c.ofGoodput && s.Accounting != nil {
		at := s.Accounting.Origin.At
		c.goodput = goodput.Assess(visibleAttempts(s), coveredFrom(s.Accounting, at.Add(-window)), at, ofGoodput.assumed, a.goodputEvidence())
		c.ofGoodput = ofGoodput
	}
}

func (c *reportCache) updateWait(s *cluster.Snapshot, settings *Settings) {
	window := settings.Window
	if ofWait := (waitInputs{s.Accounting, s.Queue, window, settings.QueueTarget}); ofWait != c.ofWait && s.Queue != nil {
		at := s.Queue.Origin.At
		from := at.Add(-window)
		if s.Accounting != nil && s.Accounting.From.After(from) { // accounting has only the long jobs from before that time
			from = s.Accounting.From
		}
		c.wait, c.ofWait = queuewait.Assess(s.Queue.Jobs, visibleAttempts(s), from, at, ofWait.target), ofWait
	}
}

// coveredFrom returns from, or the start of the accounting records if that is later. A scheduler does not say when its
// records begin, so this uses the oldest job or event. The result is never before the start of the range that was read.
func coveredFrom(records *cluster.Accounting, from time.Time) time.Time {
	oldest := records.Origin.At
	if records.Outages != nil && records.Outages.From.Before(oldest) {
		oldest = records.Outages.From
	}
	for _, j := range records.Attempts {
		if at := cmp.Or(j.Submit, j.Start); !at.IsZero() && at.Before(oldest) {
			oldest = at
		}
	}
	if oldest.Equal(records.Origin.At) { // there are no records
		oldest = from
	}
	return slices.MaxFunc([]time.Time{from, records.From, oldest}, time.Time.Compare)
}

func (a *Assessment) goodputEvidence() goodput.Evidence {
	const minMFUPercent = 1 // the MFU, from the counters, at which a job counts as computing
	computing := map[cluster.JobKey]bool{}
	for _, j := range a.fleet.Placed {
		if counters := j.CountersMFU; counters.Known && !counters.Stale && counters.Value >= minMFUPercent {
			computing[j.Key] = true
		}
	}
	e := a.evidence()
	e.Computing = func(j *cluster.Job) bool { return computing[j.Key] }
	return e
}

// visibleAttempts returns the attempts in accounting. If the scheduler hides other users' jobs, it leaves those out.
// Accounting may still show them, but a total that says "your jobs only" must not include them.
func visibleAttempts(s *cluster.Snapshot) []*cluster.Job {
	switch {
	case s.Accounting == nil:
		return nil
	case s.Site.OwnJobsOnly:
		return slices.DeleteFunc(slices.Clone(s.Accounting.Attempts), func(j *cluster.Job) bool { return j.User != s.Site.User })
	default:
		return s.Accounting.Attempts
	}
}
