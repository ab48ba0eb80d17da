package store

import (
	"slices"
	"time"

	"gpuctl/cluster"
	"gpuctl/internal/engine"
	"gpuctl/scoring"
)

const (
	sampleEvery = 15 * time.Second
	// longestSample is the most time that one sample of a job's MFU stands for. The first sample of a run stands for that much.
	longestSample = cluster.ShortestGap / 2
	// maxUnsaved is how long samples are kept while they cannot be saved.
	maxUnsaved = 24 * time.Hour
)

// samples holds the figures that have not been saved yet.
type samples struct {
	at      time.Time
	minutes []minuteSamples
	watched []cluster.Span
	jobs    map[cluster.JobKey]*jobSamples
}

type minuteSamples struct {
	start   time.Time
	figures map[string]*figureSamples
}

type figureSamples struct {
	Mean
	count float64
}

type jobSamples struct {
	job              *cluster.Job
	at               time.Time
	counters, logged Mean
	basis            string // of logged
}

func (s *samples) add(a *scoring.Assessment) {
	now := a.Snapshot.Time
	if now.Sub(s.at) < sampleEvery {
		return
	}
	s.addJobs(a, min(now.Sub(s.at), longestSample))
	s.addFleet(a)
	if a.GPUs.Read > 0 { // until then, sample as soon as there is a reading
		s.at = now
	}
}

func (s *samples) addJobs(a *scoring.Assessment, length time.Duration) {
	now := a.Snapshot.Time
	if s.jobs == nil {
		s.jobs = map[cluster.JobKey]*jobSamples{}
	}
	for _, j := range a.Placed {
		if j.State != cluster.Running || j.GPUs == 0 || j.Start.IsZero() || j.Outdated {
			continue
		}
		own := s.jobs[j.Key]
		if own == nil {
			own = &jobSamples{at: j.Start}
			s.jobs[j.Key] = own
		}
		seconds := min(length, now.Sub(own.at)).Seconds()
		own.job, own.at = j.Job, now
		if f := j.CountersMFU; f.Known && !f.Stale {
			own.counters.add(f.Value, seconds)
		}
		if f := j.MFUPercent; f.Known && !f.Stale && j.MFUBasis != scoring.MFUBasisCounters {
			own.logged.add(f.Value, seconds)
			own.basis = j.MFUBasis
		}
	}
	for key, own := range s.jobs {
		if now.Sub(own.at) > maxUnsaved {
			delete(s.jobs, key)
		}
	}
}

// addFleet samples the fleet's figures, if most of its GPUs in service have been read. A report on one node says nothing of the fleet.
func (s *samples) addFleet(a *scoring.Assessment) {
	now, c := a.Snapshot.Time, a.GPUs
	if c.Read == 0 || 2*c.Read <= c.Total-c.OutOfService-c.SetAside || c.Unsized || a.Snapshot.Site.OwnJobsOnly {
		return
	}
	if last := len(s.watched) - 1; last >= 0 && now.Sub(s.watched[last].To) <= cluster.ShortestGap {
		s.watched[last].To = now
	} else {
		s.watched = append(s.watched, cluster.Span{From: now, To: now})
	}

	if start := now.Truncate(time.Minute); len(s.minutes) == 0 || start.After(s.minutes[len(s.minutes)-1].start) {
		s.minutes = slices.DeleteFunc(s.minutes, func(m minuteSamples) bool { return now.Sub(m.start) > maxUnsaved })
		s.minutes = append(s.minutes, minuteSamples{start, map[string]*figureSamples{}})
	}
	figures := s.minutes[len(s.minutes)-1].figures
	add := func(key cluster.SeriesKey, v float64) {
		weight := 1
		if key == cluster.MFUSeries("", "") {
			weight = max(1, a.MFU.Covered)
		}
		if figures[key.Figure] == nil {
			figures[key.Figure] = new(figureSamples)
		}
		figures[key.Figure].add(v, float64(weight))
		figures[key.Figure].count++
	}
	engine.SampleFleet(a, add)
	add(cluster.TotalSeries, float64(c.Total))
}

// minutesUpTo returns the minutes that have ended, or with all the current one too.
func (s *samples) minutesUpTo(now time.Time, all bool) (minutes []Minute) {
	for _, m := range s.minutes {
		if !all && now.Sub(m.start) < time.Minute {
			break
		}
		figures := make(map[string]Mean, len(m.figures))
		for name, f := range m.figures {
			figures[name] = Mean{f.Value, f.Weight / f.count}
		}
		minutes = append(minutes, Minute{m.start, figures})
	}
	return minutes
}

// forget drops the samples that a batch has saved.
func (s *samples) forget(b *Batch) {
	s.minutes = s.minutes[len(b.Minutes):]
	s.watched = s.watched[max(0, len(s.watched)-1):]
	for _, c := range b.Jobs {
		if !c.SeenAt.IsZero() {
			delete(s.jobs, c.Job.Key)
		}
	}
}
