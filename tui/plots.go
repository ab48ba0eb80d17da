package tui

import (
	"slices"
	"time"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
	"gpuctl/internal/present"
	"gpuctl/scoring"
	"gpuctl/tui/internal/draw"
)

// openPlot opens a chart of the page's subject, or else of the selection, or else of the cluster.
func (m *model) openPlot() {
	var of cluster.Subject
	switch p, s := m.page(), m.page().explicitSelection(); {
	case p.plot != nil:
		return
	case p.device != nil:
		of = cluster.Subject{Node: p.node, Part: p.device()}
	case p.node != "":
		of.Node = p.node
	case s.job != nil:
		of.Part = s.job.Key.ID
	case s.node != "":
		of.Node = s.node
	case s.finding != nil && len(s.finding.Jobs) > 0:
		of.Part = s.finding.Jobs[0].Key.ID
	}
	m.openPage(plotPage(m.state, of))
}

// chartSubject returns the hardware of a chart's subject, and the subject's name.
func (d *derivedCache) chartSubject(c Cluster, of cluster.Subject, span time.Duration) (p *present.ChartSubject, name string) {
	const points = 240
	p = &present.ChartSubject{Subject: of, Span: span, Observed: func(key cluster.SeriesKey) []float64 { return c.Trend(key, d.Snapshot.Time, span, points) }}
	switch n := d.Node(of.Node); {
	case of == cluster.Subject{}:
		p.Nodes = d.Nodes
		return p, d.Snapshot.Site.Name
	case n != nil:
		p.Nodes = []*scoring.Node{n}
		if at := slices.IndexFunc(n.Devices, func(g *scoring.GPU) bool { return g.UUID == of.Part }); at >= 0 && of.Part != "" {
			p.GPUs = n.Devices[at : at+1]
			return p, gpuKey(p.GPUs[0])
		}
		if at := slices.IndexFunc(n.Links, func(p *scoring.Port) bool { return p.Name() == of.Part }); at >= 0 {
			p.Port = n.Links[at]
			return p, portKey(p.Port)
		}
		if of.Part != "" { // the device has gone; do not show its node's history in its place
			p.GPUs = []*scoring.GPU{}
		}
	case of.Node == "":
		if at := slices.IndexFunc(d.Jobs, func(j *scoring.Job) bool { return j.Key.ID == of.Part }); at >= 0 {
			p.Job, p.Nodes = d.Jobs[at], d.Jobs[at].On
			if !p.Job.HoldsWholeNodes() {
				p.GPUs = append([]*scoring.GPU{}, p.Job.Devices...)
			}
			return p, "job " + p.Job.ID
		}
		return p, "job " + of.Part
	}
	return p, of.Node
}

func plotPage(s *viewState, of cluster.Subject) *page {
	type drawing struct {
		request *cluster.Plot
		marks   []present.Annotation
		traces  []*present.Series
	}
	current := &derivedFor[time.Duration, drawing]{wholeAssessment, func(d *derivedCache, span time.Duration) drawing {
		subject, _ := d.chartSubject(s.cluster, of, span)
		return drawing{subject.Request(), subject.Annotations(d.Assessment), subject.Series(d.Assessment)}
	}}
	subject, name := s.chartSubject(s.cluster, of, s.timeRange)
	chart := &seriesChart{state: s}
	chart.series = newTable(s, tableSpec[*present.Series]{
		columns: present.SeriesColumns(), key: func(t *present.Series) string { return t.Name }, minRows: 3, empty: s.whyNoPlot,
		dynamicTitle: func() string { return "History of " + name + ", last " + textfmt.Duration(s.timeRange) },
		rows: func() []*present.Series {
			drawn := current.of(s, s.timeRange)
			chart.annotations = drawn.marks
			return drawn.traces
		},
	})
	p := &page{
		id: pageID{kindChart, name}, title: "chart of " + name, help: plotHelp, node: of.Node, replaces: true,
		blocks: []block{chart, s.text("", chart.writeAnnotations), chart.series},
		plot:   func() *cluster.Plot { return current.of(s, s.timeRange).request },
		commands: func() []string {
			if t, ok := chart.series.Selected(); ok && t.Query != "" {
				return []string{t.Query}
			}
			return nil
		},
	}
	if subject.Job != nil {
		p.job = subject.Job.ID
	} else if n := s.Node(of.Node); n != nil && len(n.Jobs) == 1 {
		p.job = n.Jobs[0].ID // its log has the checkpoints
	}
	return p
}

func (s *viewState) whyNoPlot() draw.Span {
	if s.Snapshot.Source(cluster.PlotRole) == nil {
		return s.whyEmpty(cluster.TelemetryRole, "There are no readings in this period. Without Prometheus, only the cluster's chart has history.")()
	}
	return s.whyEmpty(cluster.PlotRole, "Neither gpuctl nor Prometheus has a reading in this period.")()
}
