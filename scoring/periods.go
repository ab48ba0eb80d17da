package scoring

import (
	"slices"
	"time"

	"gpuctl/internal/cluster"
	"gpuctl/scoring/internal/goodput"
	"gpuctl/scoring/internal/queuewait"
)

// periods keeps goodput and queue wait, whose inputs change far less often than readings do.
// Each is taken as of when its data was read, so that stale data does not go on accruing time.
type periods struct {
	goodput *goodput.Report
	wait    *queuewait.Report

	ofGoodput goodputInputs
	ofWait    waitInputs
}

type goodputInputs struct {
	records  *cluster.Accounting
	activity *cluster.Activity
	site     cluster.Site
	window   time.Duration
	assumed  goodput.Settings
	// A log that only grows changes nothing before accounting is next read, but a new log or a new Xid may.
	logs, xids int
}

type waitInputs struct {
	records        *cluster.Accounting
	queue          *cluster.Queue
	window, target time.Duration
}

func (s *Settings) assumed() goodput.Settings {
	return goodput.Settings{CheckpointInterval: s.CheckpointInterval, RestartTime: s.RestartTime, SaveTime: s.SaveTime, InferLinks: s.InferLinks}
}

func (p *periods) updateGoodput(a *Assessment) {
	s, window := a.Snapshot, a.Settings.Window
	ofGoodput := goodputInputs{records: s.Accounting, activity: s.Activity, site: s.Site, window: window, assumed: a.Settings.assumed(), logs: len(s.Logs)}
	for _, n := range s.Nodes {
		ofGoodput.xids += len(n.Xids)
	}
	if ofGoodput != p.ofGoodput && s.Accounting != nil {
		at := s.Accounting.Origin.At
		p.goodput, p.ofGoodput = goodput.Assess(attempts(s), at.Add(-window), at, ofGoodput.assumed, a.evidence()), ofGoodput
	}
}

func (p *periods) updateWait(s *cluster.Snapshot, settings *Settings) {
	window := settings.Window
	if ofWait := (waitInputs{s.Accounting, s.Queue, window, settings.QueueTarget}); ofWait != p.ofWait && s.Queue != nil {
		at := s.Queue.Origin.At
		p.wait, p.ofWait = queuewait.Assess(s.Queue.Jobs, attempts(s), at.Add(-window), at, ofWait.target), ofWait
	}
}

// attempts leaves out other users' where the scheduler hides their jobs. Accounting may
// show them all the same, and a total that says "your jobs only" must be that.
func attempts(s *cluster.Snapshot) []*cluster.Job {
	switch {
	case s.Accounting == nil:
		return nil
	case s.Site.OwnJobsOnly:
		return slices.DeleteFunc(slices.Clone(s.Accounting.Attempts), func(j *cluster.Job) bool { return j.User != s.Site.User })
	default:
		return s.Accounting.Attempts
	}
}
