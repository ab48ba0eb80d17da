package tui

import (
	"fmt"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
	"gpuctl/internal/present"
	"gpuctl/internal/present/table"
	"gpuctl/scoring"
	"gpuctl/tui/internal/draw"
)

// overview shows what is wrong, then the nodes that are out, then the headline figures. The jobs show only if there is room.
func overview(s *viewState) *page {
	problems := s.findings("Problems", func() []*scoring.Finding { return problemsInOrder.of(s) })
	problems.minRows, problems.maxRows = 3, 8
	problems.dynamicTitle = func() string {
		if others := len(s.Findings) - problems.Total(); others > 0 {
			return fmt.Sprintf("Problems (press %s for %s more, snoozed or out of service)", s.keys[bindingFindings], textfmt.Thousands(others))
		}
		return "Problems"
	}

	out := s.absences("Out of service, and repairs", derive(s, wholeAssessment, func(d *derivedCache) []*scoring.Absence {
		return table.Keep(repairRows.in(d), func(a *scoring.Absence) bool { return a.Repair == nil || a.Repair.Stage != cluster.Returned })
	}))
	out.columns = table.Without(out.columns, "ATTEMPTS")
	out.minRows, out.maxRows = 2, 6

	jobs := s.jobs("Jobs, largest first", func() []*scoring.Job { return jobsInOrder.of(s) }, "ACCOUNT", "WAIT")
	jobs.minRows, jobs.grows, jobs.optional, jobs.yields = 5, true, true, true
	jobs.empty = s.whyEmpty(cluster.SchedulerRole, "The queue is empty.")

	p := &page{id: pageID{kind: kindOverview}, title: "Overview", help: overviewHelp, clusterWide: true}
	fleetAndScore := &cardRow{
		blockSize: blockSize{minHeight: 3, maxHeight: 13},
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
		s.text("", s.writeSourceProblems), s.text("", s.writeLastLook),
		problems, detail(problems, "", 1, s.writeNextStep), newTable(s, out), s.tiles(), fleetAndScore, newTable(s, jobs),
	}
	return p
}

var problemsInOrder = &derived[[]*scoring.Finding]{wholeAssessment, func(d *derivedCache) []*scoring.Finding {
	return table.Keep(findingsInOrder.in(d), isProblem)
}}

// isProblem reports whether the Overview lists a finding. It leaves out those that are snoozed, or whose nodes are out of service and empty.
func isProblem(f *scoring.Finding) bool { return f.Open() || f.Snooze == nil && len(f.Jobs) > 0 }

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
