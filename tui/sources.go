package tui

import (
	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
	"gpuctl/internal/present"
	"gpuctl/internal/present/table"
	"gpuctl/scoring"
	"gpuctl/tui/internal/draw"
)

func sourcesView(s *viewState) *page {
	sources := tableSpec[cluster.SourceStatus]{
		title: "Sources", columns: present.Sources(s.now), minRows: 6,
		rows: func() []cluster.SourceStatus { return s.Snapshot.Sources },
		key:  func(source cluster.SourceStatus) string { return source.Name },
	}
	unread := s.nodes("Nodes whose last reading failed", derive(s, onlyNodes, func(d *derivedCache) []*scoring.Node {
		return table.Keep(d.Nodes, func(n *scoring.Node) bool { return readProblem(n) != "" })
	}))
	unread.columns = append(unread.columns[:1:1], table.Column[*scoring.Node]{
		Title: "WHY", Flexible: true,
		Get: func(n *scoring.Node) table.Value { return table.Value{Kind: table.Text, Text: readProblem(n)} },
	})
	return &page{id: pageID{kind: kindSources}, title: "Sources", help: sourcesHelp, blocks: []block{
		newTable(s, sources), s.text("What is wrong", s.sourceErrors(false)), s.text("Cluster", s.writeSite), newTable(s, unread),
		s.text("Sources that this cluster lacks", s.sourceErrors(true)),
	}}
}

// sourceErrors writes the errors of the absent sources, or of all other sources. An absent source is not a fault.
func (s *viewState) sourceErrors(absent bool) func(*draw.Text) {
	return func(t *draw.Text) {
		for _, source := range s.Snapshot.Sources {
			if tone := present.SourceTone(source.State); source.Error != "" && (source.State == cluster.SourceAbsent) == absent {
				t.Hang(t.Badge(tone), t.Bright.Of(source.Name+": "), t.Tone(tone).Of(source.Error))
			}
		}
	}
}

func (s *viewState) writeSite(t *draw.Text) {
	site := s.Snapshot.Site
	if s.Snapshot.Mode == cluster.Demo {
		t.Field("Mode", t.Warning.Of("a simulation. gpuctl checks its readings as it would on a real cluster"))
	}
	if site.Scheduler == "" {
		t.Field("Scheduler", t.Text.Of("not read yet, or none"))
	} else {
		scheduler := site.Scheduler + " " + site.Version
		if s.Snapshot.Mode == cluster.Demo {
			scheduler = "a simulation of " + site.Scheduler
		}
		t.Field("Scheduler", t.Text.Of(scheduler))
		rights := ", an ordinary user"
		if site.Operator {
			rights = ", an operator of the cluster"
		} else if site.OwnJobsOnly {
			rights += ", who sees only their own jobs"
		}
		t.Field("User", t.Text.Of(site.User), t.Dim.Of(rights))
	}
	if site.Skew != 0 {
		t.Field("Clock", t.Warning.Of(site.SkewNote()))
	}
	if site.Hidden != "" {
		t.Field("Hidden", t.Warning.Of(site.Hidden))
	}
	read := textfmt.Thousands(s.GPUs.Read)
	if !s.GPUs.Unsized {
		read += " of " + textfmt.Thousands(s.GPUs.Total)
	}
	t.Field("GPUs read", t.Text.Of(read), t.Dim.Of(" have a current reading"))
	t.Field("MFU", t.Text.Of(present.MFUBasis(s.Assessment)))
}
