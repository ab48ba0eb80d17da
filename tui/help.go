package tui

import (
	"cmp"
	"strings"

	"gpuctl/internal/present/table"
	"gpuctl/tui/internal/draw"
)

// The help text of each page.
const (
	overviewHelp = "What is wrong, costliest first, and what to do about it. Go up to the figures, or down to the map and the score, " +
		"and open one to see how it was reached."
	nodesHelp = "Every node, with the scheduler's state beside gpuctl's verdict on its health. " +
		"Unknown means that it has not been read, not that it is well."
	jobsHelp = "Running jobs, largest first, then those that wait, and below them those that have ended. " +
		"MFU comes from a job's log where that has been read, and otherwise from counters."
	queueHelp      = "How long jobs wait, by partition, QOS and size; why each pending job waits; and where GPUs are free now."
	fabricHelp     = "Nodes against rails: a bad node is a row, and a bad switch or cable run a column. Below are the parts that nodes share."
	goodputHelp    = "How much of the GPU time that jobs held made progress that was kept, where the rest went, and which nodes' failures cost most."
	scorecardHelp  = "The public ClusterMAX criteria, judged unofficially. Open a category for its criteria, and a criterion for its evidence and remedy."
	eventsHelp     = "Faults, drains and failed jobs on one timeline, and the nodes that are out of service, with what that has cost."
	sourcesHelp    = "Where the figures come from, and how old they are. A source that fails says why here, and costs only its own columns."
	lastLookHelp   = "What has happened since you last had this cluster open, at most a week back. In time that was not watched, faults may be missing."
	lemonsHelp     = "The nodes that have had faults of their own, worst first. A recent fault counts for more than an old one."
	repairsHelp    = "Every node that is out of service, with those that need a person first, and then those that a repair has returned in the last day."
	repairHelp     = "The steps of one repair, from the journal. A step that has started and has no outcome is still running, or its gpuctl was stopped."
	nodeHelp       = "One node: its findings with their evidence, and its GPUs, jobs, ports, file systems and events. Keys that act on a node act on this one."
	deviceHelp     = "Every reading of one device, with where it came from and when."
	jobHelp        = "One job: its MFU and the sum behind it, what would raise it, where its time went, and its hardware, attempts and log."
	arrayHelp      = "The tasks of one array: how many are in each state, which failed, and how long they ran."
	comparisonHelp = "Two jobs side by side. The change is from the first to the second. Each pair of charts has the same axes."
	mapHelp        = "A cell for each node. Faults show in every colouring, and on the scroll bar. A filter leaves only the nodes that match. " +
		"Go down into the jobs to light up where each runs."
	plotHelp = "Choose a figure in the table. The past comes from Prometheus where it has it, and otherwise from what gpuctl has seen. " +
		"A gap is a time without a reading. :range 6h sets any range."
	clustersHelp = "Every cluster of the config. Enter goes to one, and logs in first if that needs you. A score runs from what has passed to what may yet, " +
		"and narrows once a cluster's scorecard has been opened."
	explainHelp = "How each figure was reached, from the values on the screen now."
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
			t.Wrap(t.Text.Of("Words, hostlists and comparisons (= != < <= > >=), all of which must hold. Here you can compare "),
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
	t.Row(t.Badge(table.Broken), t.Text.Of("drain or fail   "), t.Badge(table.Warning), t.Text.Of("watch   "),
		t.Badge(table.Good), t.Text.Of("ok   "), t.Badge(table.Quiet), t.Text.Of("unknown"))
	t.Row(t.Bright.Of("~ "), t.Text.Of("an estimate   "), t.Bright.Of(table.Dash+" "), t.Text.Of("not known, which is not zero   "),
		t.Bright.Of("? "), t.Text.Of("out of date"))
}
