package store

import (
	"maps"
	"slices"
	"time"

	"gpuctl/cluster"
	"gpuctl/scoring"
)

const (
	// saveEvery is how often the things that change all the time are saved. A finding, an Xid or an outage is saved at once.
	saveEvery = time.Minute
	// refreshEvery is how often running jobs, the scorecard, and counters that do not rise are saved.
	refreshEvery = 5 * time.Minute
)

// A Tracker follows one run's assessments, and works out what to save. The zero Tracker is ready to use.
// What it has not been able to save stays with it, and is in the next batch.
type Tracker struct {
	// Thorough makes it save every GPU job that accounting lists. Otherwise it saves only those of which something was measured,
	// so that a report stays quick.
	Thorough bool

	samples        samples
	saved          saved
	unsavedOutages []cluster.OutageRecord // those of the last batch, until it has been saved
}

// saved is what the file has from this run.
type saved struct {
	at, refreshedAt time.Time
	findings        map[occurrence]*cluster.FindingRecord
	outages         map[string]time.Time // when each node that is out of service was last saved as such
	xids            map[string][]cluster.Xid
	gpus            map[string]slot // by UUID
	jobs            map[cluster.JobKey]evidence
}

// An occurrence identifies a finding's record within one run.
type occurrence struct {
	id         string
	detectedAt int64
}

func occurrenceOf(r *cluster.FindingRecord) occurrence {
	return occurrence{r.ID, r.DetectedAt.UnixMilli()}
}

// Observe samples an assessment's figures. Call it every few seconds.
func (t *Tracker) Observe(a *scoring.Assessment) { t.samples.add(a) }

// Restart makes the tracker save everything again, to a new file.
func (t *Tracker) Restart() { t.saved = saved{} }

// Due returns what should be saved now, or nil if there is nothing. If final is set, the run is ending, and everything is due.
// The assessment must have the history in its snapshot, since the batch continues that. Call saved once the batch has been saved.
func (t *Tracker) Due(a *scoring.Assessment, final bool) (b *Batch, saved func()) {
	s, next := a.Snapshot, t.saved
	regular := final || s.Time.Sub(t.saved.at) >= saveEvery
	refresh := final || s.Time.Sub(t.saved.refreshedAt) >= refreshEvery
	b = &Batch{At: s.Time}
	b.Findings, next.findings = t.changedFindings(a, regular)
	b.Xids, next.xids = t.newXids(s)
	b.Outages, next.outages = t.changedOutages(s, regular)
	b.Outages = t.withUnsavedOutages(b.Outages, s)
	if !regular {
		if len(b.Findings)+len(b.Xids)+len(b.Outages) == 0 {
			return nil, nil
		}
		return b, func() { t.saved, t.unsavedOutages = next, nil }
	}

	next.at = s.Time
	if refresh {
		next.refreshedAt = s.Time
		b.Score = completeScore(a)
	}
	b.Baselines = baselines(s, refresh)
	b.GPUs, next.gpus = t.movedGPUs(s)
	b.Minutes, b.Watched = t.samples.minutesUpTo(s.Time, final), slices.Clone(t.samples.watched)
	b.Jobs, next.jobs = t.changedJobs(a, refresh)
	if b.empty() {
		t.saved = next
		return nil, nil
	}
	return b, func() {
		t.saved, t.unsavedOutages = next, nil
		t.samples.forget(b)
	}
}

func (b *Batch) empty() bool {
	return b.Score == nil && len(b.Findings)+len(b.Outages)+len(b.Xids)+len(b.Baselines)+len(b.GPUs)+len(b.Jobs)+len(b.Minutes)+len(b.Watched) == 0
}

// changedFindings returns the records that are new, worse or ended. With regular, it adds those that have only been seen again.
func (t *Tracker) changedFindings(a *scoring.Assessment, regular bool) (changed []*cluster.FindingRecord, next map[occurrence]*cluster.FindingRecord) {
	records := a.FindingRecords()
	stored := make(map[occurrence]*cluster.FindingRecord, len(records))
	for _, r := range a.Snapshot.Past.Findings {
		stored[occurrenceOf(r)] = r
	}
	maps.Copy(stored, t.saved.findings)
	next = map[occurrence]*cluster.FindingRecord{}
	for _, r := range records {
		key := occurrenceOf(r)
		old := stored[key]
		switch {
		case old == nil || old.Open() != r.Open() || r.DescribedAt.After(old.DescribedAt) || regular && r.LastSeen.After(old.LastSeen):
			changed, next[key] = append(changed, r), r
		case t.saved.findings[key] != nil:
			next[key] = old
		}
	}
	return changed, next
}
