package tui

import (
	"cmp"
	"strings"

	"gpuctl/internal/present/table"
	"gpuctl/tui/internal/draw"
)

// The help text of each page.
const (
	overviewHelp = "The problems that need someone now, and the next step for the selected one. Below are the nodes that are out of service, " +
		"and the cluster's main figures. Move down to a figure and press Enter to see how it is calculated."
	findingsHelp = "A finding is a problem that gpuctl has found. This view lists all of them, including those that are snoozed " +
		"or whose nodes are already out of service. Critical ones come first, and then those with the most impact."
	nodesHelp = "HEALTH is gpuctl's opinion of a node: a faulty node should be drained, a suspect one should be watched, " +
		"and an unknown one has not been read. STATE comes from the scheduler. Each small bar shows the utilisation of one GPU."
	jobsHelp = "Running jobs come first, from the largest, then pending jobs, and then those that have ended. " +
		"MFU comes from a job's log if gpuctl has read it, and otherwise from the GPUs' counters."
	queueHelp  = "How long jobs wait, by partition, QOS and size. This view also says why each pending job waits, and where GPUs are free now."
	fabricHelp = "Each row is a node, and each column at the right is a rail: the same port on every node. " +
		"Faults along a row point to the node, and faults down a column point to a switch. LINK DOWNS counts the times that a link went down in 12 hours. " +
		"FULL COUNTERS counts the ports with an error counter at its maximum, which can count no more errors until it is cleared."
	goodputHelp = "Goodput is the share of allocated GPU time that made progress which was kept. " +
		"This view shows where the rest went, and which nodes' failures cost the most."
	scorecardHelp = "An unofficial check of the cluster against the public ClusterMAX criteria. " +
		"Open a category to see its checks, and a check to see its evidence and its fix."
	eventsHelp   = "Faults, drains and failed jobs on one timeline, so that you can see what happened at the same time."
	sourcesHelp  = "Where the figures come from, and how old they are. If a source fails, this view says why. The other sources keep working."
	lastLookHelp = "What has happened since you last opened this cluster, up to a week ago. Faults may be missing for times when gpuctl was not running."
	lemonsHelp   = "A lemon is a node that keeps failing. This view ranks nodes by their past faults. A recent fault counts for more than an old one."
	repairsHelp  = "Every node that is out of service. Those that need a person come first. " +
		"The last rows are the nodes that a repair has returned in the past day."
	repairHelp     = "The steps of one repair, from the journal. If a step has no result, it is still running, or the gpuctl that ran it was stopped."
	nodeHelp       = "One node, with its findings, GPUs, jobs, ports, file systems and events. Keys such as drain and reboot act on this node."
	deviceHelp     = "Every reading of one device, with its source and its age."
	jobHelp        = "One job: its progress, its MFU and what would raise it, where its time went, and its hardware, attempts and log."
	arrayHelp      = "The tasks of one job array: how many are in each state, which failed, and how long they ran."
	comparisonHelp = "Two jobs side by side. The change is from the first to the second. Each pair of charts has the same axes."
	mapHelp        = "Each cell is a node. Faults show whatever the colouring, and also on the scroll bar. A filter hides the nodes that do not match. " +
		"Move down into the jobs to highlight the nodes of each."
	plotHelp = "Choose a figure in the table to chart it. Past values come from Prometheus if it has them, and otherwise from gpuctl's own readings. " +
		"A gap is a time with no reading. Type :range 6h to set any period."
	clustersHelp = "Every cluster in your config. Enter opens one, and asks for a login if it needs one. " +
		"CHECKS PASS is from the ClusterMAX scorecard. More checks are made once you open it."
	explainHelp = "How each figure is calculated, with the values that are on the screen now."
)

// toggleHelp opens or closes the help. The help lists the keys that were available when it was opened.
func (m *model) toggleHelp() {
	of := m.page()
	if m.on(kindHelp) {
		m.back()
		return
	}
	var here, others []binding
	for _, b := range m.bindings {
		if b.hint != "" && b.isAvailable(m) {
			here = append(here, b)
		} else if len(b.keys) > 0 {
			others = append(others, b)
		}
	}
	help := cmp.Or(of.help, m.stack[0].help)
	about := m.state.text(of.title, func(t *draw.Text) {
		t.Wrap(t.Text.Of(help))
		t.Row()
		writeKeys(t, here)
	})
	l, filters := of.focusedBlock().(filterable)
	filter := m.state.text("Filter", func(t *draw.Text) {
		if filters {
			t.Wrap(t.Text.Of("A filter has words, hostlists and comparisons (= != < <= > >=). A row must match all of them. Here you can compare: "),
				t.Accent.Of(strings.Join(l.filterNames(), " ")))
		}
	})
	m.openPage(&page{id: pageID{kind: kindHelp}, title: "Help", blocks: []block{
		about, filter, m.state.text("Other keys", func(t *draw.Text) { writeKeys(t, others) }), m.state.text("Symbols", legend),
	}})
}

func writeKeys(t *draw.Text, keys []binding) {
	for _, b := range keys {
		t.Hang(t.Accent.Of(b.label+strings.Repeat(" ", max(1, 13-draw.Width(t.Accent.Of(b.label))))), t.Text.Of(b.help))
	}
}

func legend(t *draw.Text) {
	for _, symbol := range []struct {
		draw.Span
		meaning string
	}{
		{t.Badge(table.Broken), "critical, faulty or failed"},
		{t.Badge(table.Warning), "a warning, or suspect"},
		{t.Badge(table.Good), "ok"},
		{t.Badge(table.Quiet), "health is unknown"},
		{t.Bright.Of("~ "), "an estimate"},
		{t.Bright.Of(table.Dash + " "), "the value is unknown; this is not zero"},
		{t.Bright.Of(draw.StaleMark + " "), "stale: the source has not sent a new value in time"},
	} {
		t.Hang(symbol.Span, t.Text.Of(symbol.meaning))
	}
}
