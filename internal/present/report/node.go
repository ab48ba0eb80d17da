package report

import (
	"cmp"
	"io"
	"slices"
	"strings"
	"time"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
	"gpuctl/internal/present"
	"gpuctl/internal/present/table"
	"gpuctl/scoring"
)

func findingsOn(a *scoring.Assessment, n *scoring.Node) []*scoring.Finding {
	return slices.DeleteFunc(slices.Clone(a.Findings), func(f *scoring.Finding) bool { return !f.On(n) })
}

// eventsOn returns a node's events. It leaves out jobs, because a vendor must not see their names and owners.
func eventsOn(a *scoring.Assessment, n *scoring.Node) []scoring.Event {
	return slices.DeleteFunc(slices.Clone(a.Events()), func(e scoring.Event) bool { return e.Kind == "job" || !slices.Contains(e.Nodes, n.Name) })
}

// NodeColumns returns the columns of a node, with nested tables for its GPUs, ports, mounts, findings and events.
func NodeColumns(a *scoring.Assessment) []table.Column[*scoring.Node] {
	type row = *scoring.Node
	now := func() time.Time { return a.Snapshot.Time }
	text := func(key, meaning string, get func(row) string) table.Column[row] {
		return table.Column[row]{Key: key, Doc: table.Text.Doc(meaning), Get: func(n row) table.Value { return table.OptionalText(get(n)) }}
	}
	return append(present.Nodes(),
		present.OwnerColumn(func(n row) *cluster.JournalRecord { return a.NodeOwners()[n.Name] }),
		text("product", "the machine's make and model", func(n row) string { return n.System.Product }),
		text("kernel_version", "its kernel", func(n row) string { return n.System.Kernel }),
		table.Nested("gpus", "its GPUs", present.GPUs(now), func(n row) []*scoring.GPU { return n.Devices }),
		table.Nested("ports", "its fabric ports", present.Ports(now), func(n row) []*scoring.Port { return n.Links }),
		table.Nested("mounts", "its file systems", present.Mounts(now), func(n row) []cluster.Mount { return n.System.Mounts }),
		table.Nested("findings", "the findings on it", present.Findings(now), func(n row) []*scoring.Finding { return findingsOn(a, n) }),
		table.Nested("earlier_findings", "the findings that it or its GPUs had, from the history",
			table.Pick(present.FindingRecords(), "id", "subject", "summary", "serials", "evidence", "evidence_time",
				"first_seen_time", "last_seen_time", "end_time"),
			func(n row) []*cluster.FindingRecord { return present.EarlierFindings(a, n) }),
		table.Nested("tests", "the latest result of each of its tests, from the history", present.TestResults(),
			func(n row) []cluster.TestResult { return a.Snapshot.Past.TestResults()[n.Name] }),
		table.Nested("events", "what has happened to it, except for jobs", present.Events(now), func(n row) []scoring.Event { return eventsOn(a, n) }))
}

// selectColumns returns the columns that have the given keys. A column without a title gets one that is made from its key.
func selectColumns[T any](columns []table.Column[T], keys ...string) (selected []table.Column[T]) {
	for _, c := range table.Pick(columns, keys...) {
		c.Title = cmp.Or(c.Title, strings.ToUpper(strings.ReplaceAll(strings.TrimSuffix(c.Key, "_version"), "_", " ")))
		c.Show = nil
		selected = append(selected, c)
	}
	return selected
}

// Node writes what a vendor asks for in a ticket, as plain text.
func Node(w io.Writer, a *scoring.Assessment, n *scoring.Node) error {
	var d document
	writeNodeSummary(&d, a, n)
	writeFindings(&d, findingsOn(a, n), true)
	writeNodeDetails(&d, a, n)
	_, err := d.WriteTo(w)
	return err
}

func writeNodeSummary(d *document, a *scoring.Assessment, n *scoring.Node) {
	s := a.Snapshot
	d.field("Node", n.Name+", in "+s.Site.Name)
	d.field("Read at", s.Time.Format(timeFormat))
	if s.Mode == cluster.Demo {
		d.field("Mode", "a simulation")
	}
	d.field("Health", present.HealthWord(n.Health))
	d.field("State", present.NodeState(n).Text)
	d.field("Reason", n.Reason)
	if owner := a.NodeOwners()[n.Name]; owner != nil {
		d.field("Owner", present.SignedNote(owner, s.Time))
	}
	for _, note := range s.Notes(n.Name) {
		d.field("Note", present.SignedNote(note, s.Time))
	}
	d.field("Machine", n.System.Product)
	d.field("Kernel", n.System.Kernel)
	if !n.System.BootedAt.IsZero() {
		d.field("Booted", n.System.BootedAt.Format(timeFormat))
	}
	d.field("Host", present.HostLoad(&n.System))
	d.field("Switch", n.Switch)
	d.field("NVLink", n.Domain)
	for i, read := range n.Reads {
		if !slices.ContainsFunc(n.Reads[:i], func(earlier cluster.ReadStatus) bool { return earlier.Problem == read.Problem }) {
			d.field("Not read", read.Problem)
		}
	}
}

func writeFindings(d *document, found []*scoring.Finding, withAdvice bool) {
	d.heading("Findings")
	for _, f := range found {
		d.field(f.Severity.String(), f.Summary+" ["+f.ID+"]")
		for _, e := range f.Evidence {
			d.field("  evidence", e.Text+" ("+e.Origin.Via+")")
		}
		d.field("  since", f.Since.Format(timeFormat))
		if withAdvice {
			d.field("  next", f.Advice)
		}
	}
	if found == nil {
		d.line("No problems found in the data that could be read.")
	}
}

func writeNodeDetails(d *document, a *scoring.Assessment, n *scoring.Node) {
	s := a.Snapshot
	now := func() time.Time { return s.Time }
	writeEarlierFindings(d, a, n)
	tests := slices.Concat(selectColumns(present.TestResults(), "time"), table.Without(present.TestResults(), "NODE"))
	textTable(d, "Tests", tests, s.Past.TestResults()[n.Name])

	gpus := selectColumns(present.GPUs(now), "index", "model", "serial", "uuid", "pci_bus_id", "vbios_version", "driver_version")
	gpus = slices.Insert(gpus, 1, table.Column[*scoring.GPU]{
		Title: "HEALTH", Get: func(g *scoring.GPU) table.Value { return table.TextValue(present.HealthWord(g.Health)) },
	})
	textTable(d, "GPUs", gpus, n.Devices)
	writeReadings(d, n)
	ports := selectColumns(present.Ports(now),
		"device", "port", "state", "rate_gbps", "firmware_version", "link_downed_total", "symbol_errors_total", "rx_errors_total", "saturated_counters")
	ports = append(ports, table.Column[*scoring.Port]{Title: "BOARD", Get: func(p *scoring.Port) table.Value { return table.OptionalText(p.Adapter) }})
	textTable(d, "Fabric ports", ports, n.Links)
	textTable(d, "File systems", table.Without(present.Mounts(now), "READ", "WRITE"), n.System.Mounts)
	writeXids(d, n, s.Time)
	events := slices.DeleteFunc(eventsOn(a, n), isFindingChange)
	textTable(d, "Events of the last "+textfmt.Duration(a.Settings.Window), table.Without(present.Events(now), "WHO"), events)
}

func writeEarlierFindings(d *document, a *scoring.Assessment, n *scoring.Node) {
	const most = 20
	earlier := present.EarlierFindings(a, n)
	if len(earlier) > 0 {
		d.heading("Earlier findings")
	}
	for _, r := range earlier[:min(len(earlier), most)] {
		verdict, end := scoring.HealthDrain, "to "+r.End.Format(timeFormat)
		if r.DrainAt.IsZero() {
			verdict = scoring.HealthWatch
		}
		if r.Open() {
			end = "and last seen " + r.LastSeen.Format(timeFormat) + "; it may not be over"
		}
		d.field(verdict.String(), r.Summary+" ["+r.ID+"]")
		if !slices.Contains(r.Nodes, n.Name) {
			d.field("  where", "in "+r.Subject+", on a GPU that is now in this node (same serial number)")
		}
		d.field("  when", "from "+r.Start.Format(timeFormat)+" "+end)
		d.field("  serial", strings.Join(r.Serials, ", "))
		for _, e := range r.Evidence {
			d.field("  evidence", "as of "+r.DescribedAt.Format(timeFormat)+": "+e)
		}
	}
	if more := len(earlier) - most; more > 0 {
		d.line("There are %d more; -o json has them all.", more)
	}
}

// writeReadings writes one column for each GPU, so that a GPU that differs from the others is easy to see.
func writeReadings(d *document, n *scoring.Node) {
	if len(n.Devices) == 0 {
		return
	}
	labels := present.GPUReadings(n.Devices[0])
	columns := []table.Column[int]{{Title: "READING", Get: func(i int) table.Value { return table.OptionalText(labels[i].Label) }}}
	known := make([]bool, len(labels))
	for _, g := range n.Devices {
		readings := present.GPUReadings(g)
		for i, r := range readings {
			known[i] = known[i] || r.Known()
		}
		columns = append(columns, table.Column[int]{
			Title: g.Label(), Format: present.Whole,
			Get: func(i int) table.Value { return table.OptionalText(readings[i].Text()) },
		})
	}
	var rows []int
	for i := range labels {
		if known[i] {
			rows = append(rows, i)
		}
	}
	textTable(d, "GPU readings", columns, rows)
}

func writeXids(d *document, n *scoring.Node, now time.Time) {
	const maxXids = 40
	d.heading("Xid errors")
	for _, x := range n.Xids[max(0, len(n.Xids)-maxXids):] {
		at := x.At.Format("2006-01-02 15:04:05 MST")
		if x.Undated {
			at = "undated"
		}
		if x.At.Before(n.System.BootedAt) {
			at += " (before the last boot)"
		}
		d.line("%s", textfmt.Printable(strings.TrimSpace(strings.Join([]string{at, x.Name(), cmp.Or(x.BusID, x.UUID), x.Text}, "  "))))
	}
	switch {
	case n.BestRead(cluster.KernelSubsystem, now) == nil:
		d.line("The kernel log was not read, so there may be others.")
	case len(n.Xids) == 0:
		d.line("None in the kernel log.")
	}
}
