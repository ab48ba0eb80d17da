package tui

import (
	"fmt"
	"slices"
	"strings"

	"gpuctl/cluster"
	"gpuctl/internal/present"
	"gpuctl/internal/present/table"
	"gpuctl/scoring"
	"gpuctl/tui/internal/draw"
)

func overview(s *viewState) *page {
	unmonitored := derive(s, wholeAssessment, func(d *derivedCache) []string {
		return append([]string{present.NoFindings(d.Assessment)}, present.UnmonitoredSignals(d.Assessment)...)
	})
	findings := tableSpec[*scoring.Finding]{
		title: "Needs attention, costliest first", columns: present.Findings(), maxRows: 8, minRows: 2,
		rows: func() []*scoring.Finding { return s.Findings },
		key:  func(f *scoring.Finding) string { return f.ID },
		node: func(f *scoring.Finding) string {
			if f.Node == nil {
				return ""
			}
			return f.Node.Name
		},
		open:  func(f *scoring.Finding) *page { return findingPage(s, f) },
		empty: func() draw.Span { return s.noFindings(unmonitored) },
	}
	jobs := s.jobs("Jobs, largest first", func() []*scoring.Job { return jobsInOrder.of(s) }, "ACCOUNT", "WAIT")
	jobs.minRows, jobs.grows = 1, true
	jobs.empty = s.whyEmpty(cluster.SchedulerRole, "The queue is empty.")

	attention, running := newTable(s, findings), newTable(s, jobs)
	p := &page{id: pageID{kind: kindOverview}, title: "Overview", help: overviewHelp, firstCursorBlock: 3, clusterWide: true}
	bottom := &cardRow{
		blockSize: blockSize{minHeight: 5, maxHeight: 12},
		edge:      func(width, i int) int { return [...]int{0, width - min(max(41, width/3), 56, width/2+2), width}[i] },
		cards: []card{
			{
				paint: func(width, height int, focused bool) []string {
					return s.fleetBox(width, height, focused, p.explicitSelection().job)
				},
				open: func() *page { return mapPage(s, selection{}) },
			},
			{paint: s.scoreBox, open: func() *page { return explainPage(s, present.HeadlineScore) }},
		},
	}
	p.blocks = []block{
		s.text("", s.writeSourceProblems), s.text("", s.writeLastLook), s.tiles(), attention, detail(attention, "", 1, s.writeNextStep), running, bottom,
	}
	return p
}

func (s *viewState) noFindings(unmonitored func() []string) draw.Span {
	if s.GPUs.Read == 0 {
		return s.whyEmpty(cluster.TelemetryRole, "Unknown: no GPU has a current reading.")()
	}
	sentences := slices.Clone(unmonitored())
	for i := range sentences {
		sentences[i] = present.Capitalised(sentences[i]) + "."
	}
	return s.palette.Good.Of(s.palette.Badge(table.Good).Text + strings.Join(sentences, " "))
}

// whyEmpty explains an empty table. It gives the state of the source that fills the table, or otherwise if that source works.
func (s *viewState) whyEmpty(role cluster.Role, otherwise string) func() draw.Span {
	return func() draw.Span {
		switch source, p := s.Snapshot.Source(role), s.palette; {
		case source == nil:
			return p.Dim.Of("No source provides this. The Sources view shows what is read.")
		case source.State == cluster.SourceLoading:
			return p.Dim.Of("Reading " + source.Name + "…")
		case source.Error != "":
			return p.Tone(present.SourceTone(source.State)).Of(source.Name + ": " + source.Error)
		default:
			return p.Dim.Of(otherwise)
		}
	}
}

// writeSourceProblems says what the scheduler hides from this user, and names the first source that has a problem.
func (s *viewState) writeSourceProblems(t *draw.Text) {
	if hidden := s.Snapshot.Site.Hidden; hidden != "" {
		t.Hang(t.Badge(table.Quiet), t.Dim.Of(present.Capitalised(hidden)))
	}
	var unhealthy []cluster.SourceStatus
	for _, source := range s.Snapshot.Sources {
		if present.SourceTone(source.State) >= table.Warning {
			unhealthy = append(unhealthy, source)
		}
	}
	if unhealthy == nil {
		return
	}
	more := t.Dim.Of("  see Sources")
	if len(unhealthy) > 1 {
		more.Text = fmt.Sprintf("  and %d more in Sources", len(unhealthy)-1)
	}
	tone := present.SourceTone(unhealthy[0].State)
	l := t.Line().Add(t.Badge(tone))
	t.Put(l.Left(l.Room()-draw.Width(more), t.Tone(tone).Of(unhealthy[0].Name+": "+unhealthy[0].Error)).Add(more))
}
