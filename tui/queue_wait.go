package tui

import (
	"gpuctl/cluster/textfmt"
	"gpuctl/internal/present"
	"gpuctl/internal/present/table"
	"gpuctl/scoring"
	"gpuctl/tui/internal/draw"
)

// writeQueueSummary writes each of a queue's figures in one line.
func (s *viewState) writeQueueSummary(t *draw.Text, q *scoring.Queue) {
	s.writeWaitHeadline(t, q)
	s.writeTarget(t, q)
	writeDelay(t, q)
	s.writeWaitCaveat(t)
}

func labelled(t *draw.Text, label string) *draw.Line {
	return t.Line().Left(draw.LabelWidth, t.Dim.Of(label))
}

func (s *viewState) writeWaitHeadline(t *draw.Text, q *scoring.Queue) {
	stale := !s.Snapshot.Queue.Origin.Fresh(s.now())
	l := labelled(t, "Wait").Add(t.Dim.Of("median "), s.boldFigure(present.Wait(q.P50), stale))
	t.Put(l.Add(t.Dim.Of(", 90th percentile "), s.boldFigure(present.Wait(q.P90), stale)))

	l = labelled(t, "Pending").Add(t.Text.Of(textfmt.Count(q.Pending, "job") + ", asking for " + textfmt.Count(q.PendingGPUs, "GPU")))
	if q.OldestID != "" {
		waited := textfmt.Duration(q.Oldest)
		l.Add(t.Dim.Of(draw.Fit(l.Room(), "; the oldest, "+q.OldestID+", has waited "+waited, "; oldest "+waited)))
	}
	t.Put(l)
}

func (s *viewState) writeWaitCaveat(t *draw.Text) {
	if caveat := present.WaitCaveat(s.Assessment); caveat != "" {
		t.Hang(t.Badge(table.Warning), t.Warning.Of(present.Capitalised(caveat)+"."))
	}
}

func (s *viewState) writeTarget(t *draw.Text, q *scoring.Queue) {
	if s.Wait.Target == 0 {
		return
	}
	a, share := q.Attainment, table.Dash
	if percent, known := a.MetPercent(); known {
		share = present.TargetShare(percent)
	}
	t.Put(labelled(t, "Target").Add(t.Bright.Of(share), t.Text.Of(" started within "+textfmt.Duration(s.Wait.Target)),
		t.Dim.Of(": "+textfmt.Thousands(a.Met)+" met, "+textfmt.Thousands(a.Missed)+" missed, "+textfmt.Thousands(a.Undecided)+" still waiting")))
}

func writeDelay(t *draw.Text, q *scoring.Queue) {
	if q.Delayed == 0 {
		return
	}
	held := textfmt.Count(q.Blocked, "job") + " now; " + textfmt.Thousands(q.Delayed) + " in this period, for a median of " + present.Wait(q.DelayP50)
	l := labelled(t, "Held").Add(t.Text.Of(held))
	t.Put(l.Add(t.Dim.Of(draw.Fit(l.Room(), "; time held, deferred or blocked by a dependency is not counted as waiting", "; not counted as waiting", ""))))
}
