package tui

import (
	"slices"
	"strings"
	"time"

	"gpuctl/cluster"
	"gpuctl/internal/present"
	"gpuctl/internal/present/plot"
	"gpuctl/internal/present/table"
	"gpuctl/scoring"
	"gpuctl/tui/internal/draw"
)

// jobPage shows a job, also after it is requeued or ends. If the scheduler forgets the job, the page keeps the last known state.
func jobPage(s *viewState, id string) *page {
	current := derive(s, wholeAssessment, func(d *derivedCache) *jobDetail { return d.newJobDetail(d.Dossier(id, "", scoring.JobDescription{})) })
	last := &scoring.Dossier{Job: scoring.NewJob(&cluster.Job{ID: id})}
	job := func() *jobDetail {
		if j := current(); j != nil {
			last = j.Forgotten()
			return j
		}
		return s.newJobDetail(last)
	}
	text := func(title string, write func(*draw.Text, *jobDetail)) block {
		return s.text(title, func(t *draw.Text) { write(t, job()) })
	}

	attempts := s.attempts("Attempts", func() []*scoring.Attempt { return job().Run }, "NAME", "USER")
	attempts.minRows, attempts.maxRows = 2, 5
	attempts.open = func(a *scoring.Attempt) *page { return s.nodeListPage("nodes of job "+a.ID, a.Nodes) }
	faulty := s.gpus(func() []*scoring.GPU {
		return table.Keep(job().Devices, func(g *scoring.GPU) bool { return g.Health > scoring.HealthOK })
	}, "JOB", "MODEL")
	faulty.title, faulty.minRows, faulty.maxRows = "GPUs with a fault", 1, 8
	gpus := s.gpus(func() []*scoring.GPU { return job().Devices }, "JOB", "MODEL")
	gpus.grows = true
	nodes := s.nodes("Nodes, faults first", func() []*scoring.Node {
		if !job().Queued {
			return nil
		}
		return faultsFirst(job().On, func(n *scoring.Node) scoring.Health { return n.Health })
	})
	nodes.minRows, nodes.maxRows = 1, 8

	title := "job " + id
	return &page{
		id: pageID{kindJob, id}, title: title, help: jobHelp, job: id,
		subject: func() selection { return selection{job: job().queued} },
		blocks: []block{
			text(title, s.writeJob),
			&chartsBlock{state: s, charts: func() []plot.Chart { return s.jobCharts(job().Dossier) }},
			s.findingsBlock(func() []*scoring.Finding { return job().Findings }),
			newTable(s, faulty),
			text("Advice", writeAdvice),
			text("Where its GPU-hours went", writeRun),
			text("Hardware", writeHardware),
			newTable(s, gpus), newTable(s, nodes), newTable(s, attempts),
			text("Log", writeLog),
		},
	}
}

// A jobDetail is a job report, with the values that are too slow to compute in each frame for a job of thousands of nodes.
type jobDetail struct {
	*scoring.Dossier
	queued           *scoring.Job // the job in the assessment; nil if it has left the queue
	fields, hardware []present.Field

	mapCapacity int // the number of nodes that mapNodes and mapCaption were computed for
	mapNodes    []present.MapNode
	mapCaption  string
}

// newJobDetail returns nil for a nil report.
func (d *derivedCache) newJobDetail(report *scoring.Dossier) *jobDetail {
	if report == nil {
		return nil
	}
	j := &jobDetail{Dossier: report, fields: present.JobFields(d.Assessment, report), hardware: present.HardwareFields(report)}
	if at := slices.IndexFunc(d.Jobs, func(other *scoring.Job) bool { return other.Key == report.Key }); at >= 0 {
		j.queued = d.Jobs[at]
	}
	return j
}

func writeFields(t *draw.Text, fields []present.Field) {
	for _, f := range fields {
		t.Field(f.Label, t.Tone(f.Tone).Of(f.Text))
	}
}

func (s *viewState) writeJob(t *draw.Text, d *jobDetail) {
	if r := s.Snapshot.Record; r != nil && r.ID == d.ID && len(r.Parts) > 0 { // an array that is too old for the cockpit's accounting
		t.Field("Array", t.Dim.Of("This id names a whole array. "), t.Accent.Of(s.keys[bindingArray]), t.Dim.Of(" shows its tasks."))
		return
	}
	for _, f := range d.fields {
		if first, rest, _ := strings.Cut(f.Text, " "); f.LeadsWithMFU {
			t.Field(f.Label, s.boldFigure(first, d.MFUPercent.Stale), t.Dim.Of(" "+rest))
		} else {
			writeFields(t, []present.Field{f})
		}
	}
	if len(d.Findings) > 0 { // on a small screen, the charts push the findings out of view
		f := d.Findings[0]
		tone := present.FindingTone(f)
		t.Field("Problem", t.Badge(tone), t.Tone(tone).Of(f.Subject()+": "+f.Summary))
	}
	if s.stepJobID != d.ID && !s.readOnly && d.Queued && present.NeedsJobStep(s.Assessment, d.Job) {
		t.Field("GPUs", t.Dim.Of("gpuctl cannot read its nodes. "),
			t.Accent.Of(s.keys[bindingStep]), t.Dim.Of(" reads them from inside the job, with one step of srun."))
	}
}

// writeAdvice skips the first items of advice, which repeat the findings shown above.
func writeAdvice(t *draw.Text, d *jobDetail) {
	for _, advice := range d.Advice[min(len(d.Findings), len(d.Advice)):] {
		t.Hang(t.Badge(table.Warning), t.Text.Of(present.Capitalised(advice.Evidence)+". "), t.Dim.Of(advice.Do))
	}
}

// jobCharts returns a job's charts. If the job has no history of MFU, it charts the values that the cockpit has seen.
func (s *viewState) jobCharts(d *scoring.Dossier) []plot.Chart {
	const points = 90
	charts := present.JobCharts(d)
	if d.Past.MFU != nil || !d.MFUPercent.Known || !d.Queued {
		return charts
	}
	seen := *d
	seen.Past = scoring.Dossier{}.Past
	for i, v := range s.jobTrend(d.Job)(points) {
		seen.Past.MFU = append(seen.Past.MFU, scoring.JobPoint{At: s.now().Add(-s.timeRange * time.Duration(points-1-i) / points), Value: v})
	}
	return append(present.JobCharts(&seen), charts...)
}

func writeRun(t *draw.Text, d *jobDetail) {
	if d.Goodput == nil {
		return
	}
	writeFields(t, present.RunFields(d.Dossier))
	writeBreakdown(t, d.Goodput)
	from, to := present.RunEnds(d.Dossier)
	l := t.Line().Left(draw.LabelWidth, t.Dim.Of("Timeline")).Add(t.Dim.Of(from + " "))
	t.Put(l.Add(classSpans(t.Palette, present.TimelineClasses(d.Timeline(l.Room()-len(to)-1))...)...).Add(t.Dim.Of(" " + to)))
}

func writeHardware(t *draw.Text, d *jobDetail) {
	const maxLines = 6
	writeFields(t, d.hardware)
	if len(d.Devices) == 0 {
		return
	}
	each := draw.Width(t.Dim.Of(d.Devices[0].Node.Name)) + len(d.Devices[0].Node.Devices) + 3
	across := max(1, (t.Room()-draw.LabelWidth)/each)
	if d.mapCapacity != across*maxLines {
		d.mapCapacity = across * maxLines
		d.mapNodes, d.mapCaption = present.JobMap(d.Dossier, d.mapCapacity)
	}
	t.Field("By node", t.Dim.Of(d.mapCaption))
	for row := range slices.Chunk(d.mapNodes, across) {
		l := t.Line().Space(draw.LabelWidth)
		for _, n := range row {
			room := l.Room()
			l.Add(t.Dim.Of(n.Name + " "))
			for _, cell := range n.Cells {
				if cell.Tone == table.Plain {
					l.Add(t.Sparkline([]float64{cell.Share}, 1)...)
				} else {
					l.Add(t.Tone(cell.Tone).Of(strings.TrimSpace(t.Badge(cell.Tone).Text)))
				}
			}
			l.Space(max(1, each-(room-l.Room())))
		}
		t.Put(l)
	}
}

func writeLog(t *draw.Text, d *jobDetail) {
	const lines = 10
	if d.Log == nil {
		return
	}
	for _, note := range present.FilesUsed(d.Log) {
		t.Wrap(t.Dim.Of(present.Capitalised(note) + "."))
	}
	for _, end := range present.LogEnds(d.Log, lines) {
		t.Wrap(t.Dim.Of(end.Title))
		for _, line := range end.Lines {
			t.Row(t.Text.Of(line))
		}
	}
}
