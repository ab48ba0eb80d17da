package tui

import (
	"cmp"
	"slices"
	"strconv"

	"gpuctl/cluster"
	"gpuctl/cluster/hostlist"
	"gpuctl/cluster/textfmt"
	"gpuctl/internal/present"
	"gpuctl/internal/present/table"
	"gpuctl/scoring"
	"gpuctl/tui/internal/draw"
)

var jobsInOrder = &derived[[]*scoring.Job]{onlyJobs, func(d *derivedCache) []*scoring.Job { return present.JobRows(d.Assessment) }}

var jobsOfUser = &derivedFor[string, []*scoring.Job]{onlyJobs, func(d *derivedCache, user string) []*scoring.Job {
	return table.Keep(jobsInOrder.in(d), func(j *scoring.Job) bool { return j.User == user })
}}

var endedJobs = &derived[[]*scoring.Job]{onlyEndedJobs, func(d *derivedCache) []*scoring.Job { return d.EndedJobs() }}

var endedJobsOfUser = &derivedFor[string, []*scoring.Job]{onlyEndedJobs, func(d *derivedCache, user string) []*scoring.Job {
	return table.Keep(endedJobs.in(d), func(j *scoring.Job) bool { return j.User == user })
}}

// jobsWhere returns a function that gives the jobs that keep accepts, in their usual order. keep must read only the job.
func jobsWhere(s *viewState, keep func(*scoring.Job) bool) func() []*scoring.Job {
	return derive(s, onlyJobs, func(d *derivedCache) []*scoring.Job {
		return table.Keep(jobsInOrder.in(d), keep)
	})
}

func jobsView(s *viewState) *page {
	own := func() bool { return s.ownJobsFirst() != s.jobsToggled }
	jobs := s.jobs("Jobs", func() []*scoring.Job {
		if own() {
			return jobsOfUser.of(s, s.Snapshot.Site.User)
		}
		return jobsInOrder.of(s)
	})
	jobs.dynamicTitle = func() string {
		switch {
		case s.Snapshot.Site.OwnJobsOnly:
			return "Your jobs only: the cluster hides the others"
		case own():
			return "Your jobs"
		default:
			return "Jobs"
		}
	}
	jobs.columns, jobs.grows, jobs.marksJobs = present.Jobs(s.now), true, true
	jobs.empty = func() draw.Span {
		if own() && len(s.Jobs) > 0 {
			return s.palette.Dim.Of("You have no job in the queue. Press " + s.keys[bindingAllJobs] + " to see everyone's jobs.")
		}
		return s.whyEmpty(cluster.SchedulerRole, "The queue is empty.")()
	}
	ended := s.jobs("", func() []*scoring.Job {
		if own() {
			return endedJobsOfUser.of(s, s.Snapshot.Site.User)
		}
		return endedJobs.of(s)
	})
	ended.dynamicTitle = func() string { return "Ended in the last " + textfmt.Duration(s.Settings.Window) }
	ended.columns = table.Without(present.JobsWithEnd(s.now), "UTIL", "TEMP", "ETA", "REASON")
	ended.minRows, ended.yields, ended.marksJobs = 2, true, true

	p := &page{id: pageID{kind: kindJobs}, title: "Jobs", help: jobsHelp, sharesFilter: true}
	p.blocks = []block{newTable(s, jobs), newTable(s, ended), s.selectedJobBlock(p)}
	return p
}

// selectedJobBlock describes the job under the page's cursor.
func (s *viewState) selectedJobBlock(p *page) block {
	b := s.text("Selected", func(t *draw.Text) {
		if l := p.focusedBlock(); l != nil && l.selection().job != nil {
			s.writeJobSummary(t, l.selection().job)
		}
	})
	b.minLines = 2
	return b
}

// ownJobsFirst reports whether the user is an ordinary user, who starts with their own jobs.
func (s *viewState) ownJobsFirst() bool {
	site := &s.Snapshot.Site
	return site.User != "" && !site.Operator && !site.Ownerless
}

func (m *model) toggleOwnJobs() {
	if m.on(kindJobs) {
		m.state.jobsToggled = !m.state.jobsToggled
		m.page().load()
	}
}

// jobs describes a table of jobs for a page about something else. It leaves out their progress.
func (s *viewState) jobs(title string, rows func() []*scoring.Job, without ...string) tableSpec[*scoring.Job] {
	return tableSpec[*scoring.Job]{
		title: title, columns: table.Without(present.Jobs(s.now), append(without, "STEP", "TOK/S", "ETA")...), rows: rows,
		key:  func(j *scoring.Job) string { return j.Key.ID + "@" + strconv.FormatInt(j.Key.Submit, 10) },
		open: func(j *scoring.Job) *page { return jobPage(s, j.ID) },
	}
}

func (s *viewState) findingsOf(j *scoring.Job) []*scoring.Finding {
	return s.findingsWhere(func(f *scoring.Finding) bool { return slices.Contains(f.Jobs, j) })
}

func (s *viewState) jobTrend(j *scoring.Job) func(n int) []float64 {
	return func(n int) []float64 {
		return s.cluster.Trend(cluster.MFUSeries("", j.Key.ID), s.now(), s.timeRange, n)
	}
}

func (s *viewState) writeJobSummary(t *draw.Text, j *scoring.Job) {
	l := t.Line().Add(t.Bright.Of(j.ID+" "), t.Text.Of(j.Name))
	if j.MFUPercent.Known {
		s.writeTrend(l.Add(t.Dim.Of("   MFU now ")), s.boldFigure(present.JobMFU(j), j.MFUPercent.Stale), present.GoodMFU, s.jobTrend(j))
	}
	t.Put(l)
	switch found := s.findingsOf(j); {
	case found != nil:
		tone := present.FindingTone(found[0])
		t.Row(t.Badge(tone), t.Tone(tone).Of(found[0].Subject()+", "+found[0].Summary))
	case j.Failure != nil:
		t.Row(t.Dim.Of(string(j.Failure.Kind)+": "), t.Text.Of(j.Failure.Cause))
	case j.State == cluster.Pending:
		t.Row(t.Dim.Of("waiting: "), t.Text.Of(cmp.Or(j.Reason, table.Dash)))
	case j.Start.IsZero():
		t.Row(t.Dim.Of("it ended before it started"))
	default:
		t.Row(t.Dim.Of("on "), t.Text.Of(hostlist.Fold(j.Nodes)))
	}
}

// jobBindings open the pages that cover several jobs.
func jobBindings() []binding {
	return []binding{
		{
			name: "compare", keys: []string{"C"}, label: "C", hint: "compare",
			help:      "compare the two marked jobs",
			available: func(m *model) bool { return len(m.state.markedJobs) > 0 && m.page().selection().markable },
			do:        noCmd((*model).openComparison),
		},
		{
			name: bindingArray, keys: []string{"A"}, label: "A", hint: "array",
			help:      "show the array that this job belongs to",
			available: func(m *model) bool { return m.selectedArray() != "" },
			do:        noCmd((*model).openArray),
		},
	}
}
