package tui

import (
	"cmp"
	"strings"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
	"gpuctl/internal/present"
	"gpuctl/internal/present/table"
	"gpuctl/scoring"
	"gpuctl/tui/internal/draw"
)

// pendingBlocks returns a table of the pending jobs, and a block that says why the selected job waits.
func (s *viewState) pendingBlocks(keep func(*cluster.Job) bool) []block {
	pending := jobsWhere(s, func(j *scoring.Job) bool { return j.State == cluster.Pending && keep(j.Job) })
	jobs := s.jobs("Pending, by priority", pending, "STATE", "MFU", "MFU FROM", "UTIL", "TEMP", "TIME", "NODES")
	jobs.grows, jobs.minRows = true, 2
	jobs.empty = s.whyEmpty(cluster.SchedulerRole, "No job is waiting.")
	list := newTable(s, jobs)
	return []block{list, s.text("", func(t *draw.Text) {
		if j, ok := list.Selected(); ok {
			s.writePendingReason(t, j)
		}
	})}
}

// writePendingReason always writes two lines, so that the page does not jump as the cursor moves.
func (s *viewState) writePendingReason(t *draw.Text, j *scoring.Job) {
	const lines, longestID = 2, 20
	e := s.Explain(j)
	if e == nil {
		return
	}
	outlook := []draw.Span{t.Dim.Of(" " + e.Until)}
	if e.Outlook == scoring.OutlookStuck {
		outlook = []draw.Span{t.Text.Of(" "), t.Badge(table.Warning), t.Warning.Of("It will not start by itself.")}
	}
	t.Hang(t.Bright.Of(" Job "+draw.Fit(longestID, j.ID, j.Key.ID)+": "), append([]draw.Span{t.Text.Of(e.Why)}, outlook...)...)
	t.Row()
	t.Truncate(lines)
}

func (s *viewState) vacanciesCard(rows func() []*scoring.Vacancy) card {
	free := tableSpec[*scoring.Vacancy]{
		title: "Free GPUs", columns: present.Vacancies(func() *cluster.Snapshot { return s.Snapshot }), rows: rows,
		key:  func(v *scoring.Vacancy) string { return v.Partition + " " + v.GPUType },
		open: func(v *scoring.Vacancy) *page { return s.nodeListPage("free in "+v.Partition, v.Nodes) },
		empty: func() draw.Span {
			why := cmp.Or(present.WhyNoVacancies(s.Assessment), present.VacancyCaveat(s.Assessment, 1))
			return s.palette.Dim.Of(present.Capitalised(why) + ".")
		},
	}
	summary := func(v *scoring.Vacancy) (string, string) {
		gpus := table.MarkStale(textfmt.Count(v.GPUs, strings.TrimSpace(v.GPUType+" GPU")), !s.Snapshot.Inventory.Fresh(s.now()))
		return v.Partition, gpus + ", " + textfmt.Count(v.WholeNodes, "whole node")
	}
	return tableCard(s, free, summary, func() string { return "Jobs that already wait get these GPUs first." })
}

// writeMostFree names the partition with the most free GPUs, because the card of free GPUs may be off the screen.
func (s *viewState) writeMostFree(t *draw.Text, all []*scoring.Vacancy) {
	if len(all) == 0 {
		return
	}
	v, l := all[0], labelled(t, "Most free")
	if v.GPUs == 0 {
		t.Put(l.Add(t.Text.Of("no partition has a free GPU")))
		return
	}
	l.Add(s.boldFigure(textfmt.Count(v.GPUs, strings.TrimSpace(v.GPUType+" GPU")), !s.Snapshot.Inventory.Fresh(s.now())),
		t.Text.Of(" in partition "+v.Partition+", with "+textfmt.Count(v.WholeNodes, "whole node")))
	t.Put(l.Add(t.Dim.Of(draw.Fit(l.Room(), "; jobs already waiting come first", "; waiting jobs come first", ""))))
}
