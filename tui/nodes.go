package tui

import (
	"cmp"
	"slices"
	"strings"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
	"gpuctl/internal/present"
	"gpuctl/internal/present/table"
	"gpuctl/scoring"
	"gpuctl/tui/internal/draw"
)

func nodesView(s *viewState) *page {
	nodes := s.nodes("Nodes", func() []*scoring.Node { return s.Nodes })
	nodes.grows = true
	nodes.empty = func() draw.Span {
		if s.Snapshot.Source(cluster.SchedulerRole) == nil {
			return s.whyEmpty(cluster.TelemetryRole, "No machine with a GPU has been found.")()
		}
		return s.whyEmpty(cluster.SchedulerRole, "The scheduler lists no node.")()
	}
	list := newTable(s, nodes)
	s.addGPUBars(list)
	return &page{
		id: pageID{kind: kindNodes}, title: "Nodes", help: nodesHelp,
		blocks: []block{list, detail(list, "The selected node", 2, s.writeNodeSummary), s.stores(), s.managedClusters()},
	}
}

func (s *viewState) nodes(title string, rows func() []*scoring.Node) tableSpec[*scoring.Node] {
	name := func(n *scoring.Node) string { return n.Name }
	return tableSpec[*scoring.Node]{
		title: title, columns: present.Nodes(), rows: rows, key: name, node: name,
		open: func(n *scoring.Node) *page { return nodePage(s, n.Name) },
	}
}

// writeNodeSummary writes a symbol for each of a node's GPUs, and the most important fact about the node.
func (s *viewState) writeNodeSummary(t *draw.Text, n *scoring.Node) {
	l := t.Line().Add(t.Bright.Of(n.Name))
	if len(n.Devices) > 0 {
		l.Add(t.Dim.Of("   MFU by GPU "))
	}
	for _, g := range n.Devices {
		switch {
		case g.Health > scoring.HealthOK:
			l.Add(t.Badge(present.HealthTone(g.Health)))
		case g.MFUPercent.Known && !g.MFUPercent.Stale:
			l.Add(t.Level(g.MFUPercent.Value / present.GoodMFU)).Space(1)
		default:
			l.Add(t.Badge(present.HealthTone(g.Health)))
		}
	}
	if n.MFUPercent.Known {
		s.writeMFU(l.Add(t.Dim.Of("  MFU ")), n.MFUPercent, cluster.MFUSeries(n.Name, ""))
	}
	t.Put(l)
	switch found := s.findingsOn(n.Name); {
	case found != nil:
		tone := present.FindingTone(found[0])
		t.Row(t.Badge(tone), t.Tone(tone).Of(found[0].Summary), t.Dim.Of("; "+found[0].Cost))
	case n.Reason != "":
		t.Row(t.Warning.Of(n.ReasonWithAuthor(s.now())))
	case readProblem(n) != "":
		t.Row(t.Warning.Of(readProblem(n)))
	case len(n.Jobs) > 0:
		t.Row(t.Dim.Of("runs job "), t.Text.Of(n.Jobs[0].ID+" "+n.Jobs[0].Name), t.Dim.Of(" ("+n.Jobs[0].User+")"))
	}
}

// readProblem says why a node's last reading failed, if it did.
func readProblem(n *scoring.Node) string {
	var problems [cluster.KernelSubsystem + 1]string // by subsystem, so a problem with the GPUs comes first
	for _, l := range n.Reads {
		problems[l.Subsystem] = cmp.Or(problems[l.Subsystem], l.Problem)
	}
	return cmp.Or(problems[:]...)
}

// nodeRows returns a function that gets rows from the node's current state. There are no rows once the node has gone.
func nodeRows[T any](s *viewState, name string, part func(*scoring.Node) []T) func() []T {
	return func() []T {
		if n := s.Node(name); n != nil {
			return part(n)
		}
		return nil
	}
}

func nodePage(s *viewState, name string) *page {
	gpus := s.gpus(nodeRows(s, name, func(n *scoring.Node) []*scoring.GPU { return n.Devices }), "NODE", "MODEL")
	gpus.minRows = 8
	gpus.empty = s.whyEmpty(cluster.TelemetryRole, "No GPU of this node has been read.")
	ports := s.ports("Fabric ports", nodeRows(s, name, func(n *scoring.Node) []*scoring.Port { return n.Links }), "NODE")
	ports.prefer = func(p *scoring.Port) bool { return p.Health > scoring.HealthOK }
	jobs := s.jobs("Jobs", nodeRows(s, name, func(n *scoring.Node) []*scoring.Job { return n.Jobs }))
	mounts := tableSpec[cluster.Mount]{
		title: "File systems", columns: present.Mounts(s.now), key: func(m cluster.Mount) string { return m.Path },
		rows: nodeRows(s, name, func(n *scoring.Node) []cluster.Mount { return n.System.Mounts }),
	}
	events := s.events("Events", func(e scoring.Event) bool { return slices.Contains(e.Nodes, name) })
	events.node = nil
	return &page{id: pageID{kindNode, name}, title: name, help: nodeHelp, node: name, blocks: []block{
		s.text(name, func(t *draw.Text) { s.writeNode(t, s.Node(name)) }),
		s.findingsBlock(func() []*scoring.Finding { return s.findingsOn(name) }),
		newTable(s, gpus), newTable(s, jobs), newTable(s, ports), newTable(s, mounts), newTable(s, events),
	}}
}

func (s *viewState) writeNode(t *draw.Text, n *scoring.Node) {
	if n == nil {
		t.Row(t.Dim.Of("The cluster no longer lists this node."))
		return
	}
	if state := present.NodeState(n); n.Scheduled {
		state.Stale = !s.Snapshot.Inventory.Fresh(s.now())
		t.Field("State", t.Value(state, state.Text), t.Dim.Of(" ("+n.Native+"); partition "+cmp.Or(strings.Join(n.Partitions, ", "), "none")+switchNote(n)))
	}
	if n.Reason != "" {
		t.Field("Reason", t.Warning.Of(n.ReasonWithAuthor(s.now())))
	}
	s.writeOwnerAndNotes(t, n.Name)
	hardware := []draw.Span{t.Text.Of(present.Capacity(n) + " × " + cmp.Or(present.GPUModel(n), "GPU"))}
	if n.Scheduled && !n.UseUnknown {
		hardware = append(hardware, t.Dim.Of(", "+textfmt.Thousands(n.GPUsAllocated)+" in jobs"))
	}
	if driver := present.Driver(n); driver != "" {
		hardware = append(hardware, t.Dim.Of(", driver "+driver))
	}
	t.Field("GPUs", hardware...)
	if load := present.HostLoad(&n.System); load != "" {
		spans := []draw.Span{t.Value(table.Value{Kind: table.Text, Stale: n.HostFigure(cluster.RAMTotalBytes).Stale}, load)}
		if !n.System.BootedAt.IsZero() {
			spans = append(spans, t.Dim.Of(", up "+textfmt.Duration(s.now().Sub(n.System.BootedAt))))
		}
		t.Field("Host", spans...)
	}
	if n.Domain != "" {
		t.Field("NVLink", t.Text.Of("domain "+n.Domain))
	}
	s.writeMFUField(t, n.MFUPercent, cluster.MFUSeries(n.Name, ""))
	if problem := readProblem(n); problem != "" {
		t.Field("Not read", t.Warning.Of(problem))
	}
}

func switchNote(n *scoring.Node) string {
	if n.Switch == "" {
		return ""
	}
	return "; switch " + n.Switch
}

func (s *viewState) writeMFUField(t *draw.Text, mfu scoring.Figure, key cluster.SeriesKey) {
	label := t.Line().Left(draw.LabelWidth, t.Dim.Of("MFU")).Add(t.Dim.Of("now, and last " + textfmt.Duration(s.timeRange) + ": "))
	t.Put(s.writeMFU(label, mfu, key))
}
