package present

import (
	"slices"

	"gpuctl/cluster"
	"gpuctl/internal/present/table"
	"gpuctl/scoring"
)

// EarlierFindings returns the findings that a node had and does not show now, newest first. It adds those that its GPUs had in other nodes.
func EarlierFindings(a *scoring.Assessment, n *scoring.Node) (earlier []*cluster.FindingRecord) {
	from := a.Snapshot.Time.Add(-a.Settings.Window)
	for _, r := range slices.Backward(a.FindingRecords()) {
		onNode := !r.OfJob() && r.Rule != "queue-stalled" && r.Rule != "drain-forgotten" && slices.Contains(r.Nodes, n.Name)
		onGPU := slices.ContainsFunc(n.Devices, func(g *scoring.GPU) bool {
			return slices.Contains(r.Serials, g.Serial) && !hasSerial(a.Node(r.Subject), g.Serial) // some vendors repeat a serial number
		})
		if !onNode && !onGPU || r.DrainAt.IsZero() && r.LastSeen.Before(from) {
			continue
		}
		if !r.Open() || !onNode || !slices.ContainsFunc(a.Findings, func(f *scoring.Finding) bool { return f.ID == r.ID }) {
			earlier = append(earlier, r)
		}
	}
	return earlier
}

func hasSerial(n *scoring.Node, serial string) bool {
	return n != nil && slices.ContainsFunc(n.Devices, func(g *scoring.GPU) bool { return g.Serial == serial })
}

// FindingRecords returns the columns of one occurrence of a finding. Each report picks its own, and its own key for the start.
func FindingRecords() []table.Column[*cluster.FindingRecord] {
	type row = *cluster.FindingRecord
	field := func(key string, doc table.Doc, get func(row) table.Value) table.Column[row] {
		return table.Column[row]{Key: key, Doc: doc, Get: get}
	}
	start := func(key string) table.Column[row] {
		return field(key, table.Time.Doc("when it began, or else when gpuctl first saw it"), func(r row) table.Value { return table.TimeValue(r.Start) })
	}
	return []table.Column[row]{
		field("id", table.Text.Doc("the finding's id"), func(r row) table.Value { return table.TextValue(r.ID) }),
		field("rule", table.Text.Doc("the rule that raised it"), func(r row) table.Value { return table.TextValue(r.Rule) }),
		field("critical", table.Bool.Doc("whether it was ever critical"), func(r row) table.Value { return table.BoolValue(r.Critical) }),
		field("nodes", table.List.Doc("the nodes that it concerned"), func(r row) table.Value { return table.ListValue(r.Nodes) }),
		field("jobs", table.List.Doc("the jobs that it touched"), func(r row) table.Value { return table.ListValue(r.Jobs) }),
		field("cost", table.Text.Doc("what it cost, in words"), func(r row) table.Value { return table.OptionalText(r.Cost) }),
		field("detected_time", table.Time.Doc("when it was first seen"), func(r row) table.Value { return table.TimeValue(r.DetectedAt) }),
		field("subject", table.Text.Doc("where it was, in words"), func(r row) table.Value { return table.TextValue(r.Subject) }),
		field("summary", table.Text.Doc("what was wrong"), func(r row) table.Value { return table.TextValue(r.Summary) }),
		field("serials", table.List.Doc("the serial numbers of the faulty GPUs"), func(r row) table.Value { return table.ListValue(r.Serials) }),
		field("evidence", table.List.Doc("what was seen, each with its source"), func(r row) table.Value { return table.ListValue(r.Evidence) }),
		field("evidence_time", table.Time.Doc("when the evidence was written down"), func(r row) table.Value { return table.TimeValue(r.DescribedAt) }),
		start("first_seen_time"),
		start("start_time"),
		field("last_seen_time", table.Time.Doc("when gpuctl last saw it"), func(r row) table.Value { return table.TimeValue(r.LastSeen) }),
		field("end_time", table.Time.Doc("when it ended, once gpuctl has seen that it is over"),
			func(r row) table.Value { return table.TimeValue(r.End).If(!r.Open()) }),
	}
}
