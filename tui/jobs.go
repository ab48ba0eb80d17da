package tui

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"gpuctl/internal/cluster"
	"gpuctl/internal/table"
	"gpuctl/scoring"
	"gpuctl/tui/internal/draw"
)

func jobsView(s *scene) *page {
	jobs := s.jobs("Jobs", func() []*scoring.Job { return table.JobRows(s.Assessment) })
	jobs.fills, jobs.empty = true, s.whyNone(cluster.Scheduling, "The queue is empty.")
	list := newList(s, jobs)
	return &page{title: "Jobs", blocks: []block{list, detail(list, "Selected", 2, s.writeJobBrief)}}
}

func (s *scene) jobs(title string, rows func() []*scoring.Job, without ...string) listing[*scoring.Job] {
	return listing[*scoring.Job]{
		title: title, columns: table.Without(table.Jobs(s.now), without...), rows: rows,
		key:  func(j *scoring.Job) string { return j.Key.ID + "@" + strconv.FormatInt(j.Key.Submit, 10) },
		open: func(j *scoring.Job) *page { return jobPage(s, j) },
	}
}

func (s *scene) findingsOf(j *scoring.Job) []*scoring.Finding {
	return s.findingsWhere(func(f *scoring.Finding) bool { return slices.Contains(f.Jobs, j) })
}

func (s *scene) writeJobBrief(t *draw.Text, j *scoring.Job) {
	l := t.Line().Add(t.Bright.Of(j.ID+" "), t.Text.Of(j.Name))
	if j.MFUPercent.Known {
		s.writeMFU(l.Add(t.Dim.Of("   MFU ")), j.MFUPercent, cluster.MFUSeries("", j.Key.ID))
	}
	t.Put(l)
	switch found := s.findingsOf(j); {
	case found != nil:
		tone := table.HealthTone(found[0].Verdict)
		t.Row(t.Badge(tone), t.Tone(tone).Of(found[0].Subject()+", "+found[0].Summary))
	case j.State == cluster.Pending:
		t.Row(t.Dim.Of("waits for: "), t.Text.Of(cmp.Or(j.Reason, table.Dash)))
	default:
		t.Row(t.Dim.Of("on "), t.Text.Of(cluster.FoldHosts(j.Nodes)))
	}
}

// jobPage follows a job through its requeues, and keeps what it last knew once the job has left the queue.
func jobPage(s *scene, j *scoring.Job) *page {
	var seenIn *scoring.Assessment
	queued := true
	job := func() *scoring.Job {
		if seenIn != s.Assessment {
			at := slices.IndexFunc(s.Jobs, func(other *scoring.Job) bool { return other.Key.ID == j.Key.ID })
			if seenIn, queued = s.Assessment, at >= 0; queued {
				j = s.Jobs[at]
			} else {
				j = &scoring.Job{Job: j.Job}
			}
		}
		return j
	}
	gpus := s.gpus(func() []*scoring.GPU {
		return faultsFirst(job().Devices, func(g *scoring.GPU) scoring.Health { return g.Health })
	}, "JOB", "MODEL")
	gpus.title, gpus.fills = "GPUs, faults first", true
	nodes := s.nodes("Nodes, faults first", func() []*scoring.Node {
		return faultsFirst(job().On, func(n *scoring.Node) scoring.Health { return n.Health })
	})
	nodes.least, nodes.most = 1, 8
	title := "job " + j.ID
	return &page{title: title, about: func() selection { return selection{job: job()} }, blocks: []block{
		s.text(title, func(t *draw.Text) {
			if job(); !queued {
				t.Row(t.Badge(table.Quiet), t.Dim.Of("The job has left the queue. This is what was last known of it."))
			}
			s.writeJob(t, j)
		}),
		s.findingsBlock(func() []*scoring.Finding { return s.findingsOf(job()) }),
		newList(s, gpus), newList(s, nodes),
	}}
}

func (s *scene) writeJob(t *draw.Text, j *scoring.Job) {
	t.Field("Name", t.Bright.Of(j.Name), t.Dim.Of(" of "), t.Text.Of(j.User),
		t.Dim.Of(fmt.Sprintf(", account %s, partition %s, QOS %s", cmp.Or(j.Account, table.Dash), j.Partition, cmp.Or(j.QOS, table.Dash))))

	state := table.JobState(j)
	spans := []draw.Span{t.Tone(state.Tone).Of(state.Text)}
	if !j.Start.IsZero() {
		spans = append(spans, t.Text.Of(" for "+cluster.Brief(s.now().Sub(j.Start))))
	} else if !j.Eligible.IsZero() && j.Eligible.Before(s.now()) {
		spans = append(spans, t.Text.Of(" for "+cluster.Brief(s.now().Sub(j.Eligible))))
	}
	if j.TimeLimit > 0 {
		spans = append(spans, t.Dim.Of(", limit "+cluster.Brief(j.TimeLimit)))
	}
	if j.Restarts > 0 {
		spans = append(spans, t.Dim.Of(", after "+cluster.Count(j.Restarts, "restart")))
	}
	t.Field("State", spans...)

	if j.State == cluster.Pending {
		t.Field("Waits for", t.Text.Of(cmp.Or(j.Reason, table.Dash)))
		wants := cluster.Count(j.GPUs, "GPU")
		if j.Tasks > 1 {
			wants += " for each of " + cluster.Count(j.Tasks, "task")
		}
		t.Field("Wants", t.Text.Of(wants))
		return
	}
	holds := []draw.Span{t.Text.Of(cluster.Count(j.GPUs, "GPU") + " on " + cluster.FoldHosts(j.Nodes))}
	if j.MFUPercent.Known {
		holds = append(holds, t.Dim.Of("; MFU is estimated from the counters of "+cluster.Thousands(j.MFUGPUs)))
	} else if len(j.Devices) < j.GPUs {
		holds = append(holds, t.Dim.Of("; "+cluster.Thousands(j.GPUs-len(j.Devices))+" not read, or not told apart from other jobs'"))
	}
	t.Field("Holds", holds...)
	s.writeMFUField(t, j.MFUPercent, cluster.MFUSeries("", j.Key.ID))
}
