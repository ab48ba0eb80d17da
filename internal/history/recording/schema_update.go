package recording

import (
	"reflect"

	"gpuctl/cluster"
)

func header(c *coder, v *Header) {
	text(c, "cluster", &v.Cluster)
	timestamp(c, "start", &v.Start)
	flag(c, "simulated", &v.Simulated)
	text(c, "written_by", &v.WrittenBy)
}

// entry codes an update with its origins. A writer knows the origins only after it has coded the update, but a reader needs them first.
func entry(c *coder, u *cluster.Update) {
	origins := func() { list(c, "origins", &c.origins, pointerTo(originFields)) }
	if c.reading {
		origins()
	} else {
		defer origins()
	}
	update(c, u)
}

func update(c *coder, v *cluster.Update) {
	timestamp(c, "at", &v.At)
	optional(c, "site", &v.Site, site)
	optional(c, "inventory", &v.Inventory, inventory)
	mapOf(c, "standings", &v.NodeStates, fields(nodeState))
	optional(c, "queue", &v.Queue, queue)
	optional(c, "layout", &v.Layout, layout)
	optional(c, "accounting", &v.Accounting, accounting)
	list(c, "reports", &v.Reports, fields(report))
	optional(c, "policy", &v.Policy, policy)
	optional(c, "record", &v.Record, jobRecord)
	mapOf(c, "logs", &v.Logs, pointerTo(jobLog))
	list(c, "endings", &v.Endings, pointerTo(logEnding))
	optional(c, "activity", &v.Activity, activity)
	optional(c, "probed", &v.ProbeResults, probeResults)
	taggedFields(c, reflect.ValueOf(&v.Services).Elem())
	optional(c, "journal", &v.Journal, journal)
	optional(c, "status", &v.Status, status)
}

func originFields(c *coder, v *cluster.Origin) {
	text(c, "source", &v.Source)
	text(c, "via", &v.Via)
	text(c, "exact", &v.Exact)
	timestamp(c, "at", &v.At)
	integer(c, "ttl_ns", &v.TTL)
	flag(c, "monitored", &v.Monitored)
	integer(c, "lag_ns", &v.Lag)
	integer(c, "round_ns", &v.RoundTime)
}

func status(c *coder, v *cluster.SourceStatus) {
	text(c, "name", &v.Name)
	enum(c, "role", &v.Role, roles)
	text(c, "reads", &v.Reads)
	integer(c, "interval_ns", &v.Interval)
	text(c, "state", &v.State)
	text(c, "error", &v.Error)
	timestamp(c, "last_ok", &v.LastOK)
	integer(c, "took_ns", &v.Took)
}

func journal(c *coder, v *cluster.Journal) {
	list(c, "records", &v.Records, fields(journalRecord))
	integer(c, "version", &v.Version)
}

func journalRecord(c *coder, v *cluster.JournalRecord) {
	timestamp(c, "time", &v.Time)
	text(c, "cluster", &v.Cluster)
	text(c, "user", &v.User)
	text(c, "action", &v.Action)
	text(c, "node", &v.Node)
	text(c, "job", &v.Job)
	if v.Action == cluster.Claim || v.Action == cluster.Unclaim { // an older gpuctl would take "finding" for the end of a snooze
		text(c, "claimed_finding", &v.Finding)
	} else {
		text(c, "finding", &v.Finding)
	}
	text(c, "reason", &v.Reason)
	text(c, "state_before", &v.StateBefore)
	text(c, "reason_before", &v.ReasonBefore)
	texts(c, "commands", &v.Commands)
	text(c, "effect", &v.Effect)
	text(c, "state_after", &v.StateAfter)
	text(c, "detail", &v.Detail)
	timestamp(c, "until", &v.Until)
	text(c, "workload", &v.Workload)
	text(c, "reason_after", &v.ReasonAfter)
	optional(c, "extent", &v.Extent, extent)
	optional(c, "workflow", &v.Workflow, workflow)
}

func workflow(c *coder, v *cluster.Workflow) {
	text(c, "id", &v.ID)
	text(c, "kind", &v.Kind)
	text(c, "ticket", &v.Ticket)
	text(c, "level", &v.Level)
	text(c, "asked", &v.Asked)
	text(c, "remedy", &v.Remedy)
	texts(c, "faults", &v.Faults)
	text(c, "summary", &v.Summary)
	texts(c, "gpus", &v.GPUs)
	text(c, "digest", &v.Digest)
	text(c, "reason", &v.Reason)
	text(c, "stop", &v.Stop)
	text(c, "boot_id", &v.BootID)
	text(c, "ticket_file", &v.TicketFile)
}

func extent(c *coder, v *cluster.Extent) {
	integer(c, "devices", &v.Devices)
	integer(c, "nodes", &v.Nodes)
	flag(c, "critical", &v.Critical)
}

func probeResults(c *coder, v *cluster.ProbeResults) {
	optional(c, "login", &v.Login, answers)
	mapOf(c, "nodes", &v.Nodes, pointerTo(answers))
	integer(c, "asked", &v.Asked)
	integer(c, "of", &v.Of)
}

func answers(c *coder, v *cluster.Answers) {
	requiredOrigin(c, &v.Origin)
	mapOf(c, "by_probe", &v.ByProbe, fields(answer))
	text(c, "problem", &v.Problem)
	mapOf(c, "unconfirmed", &v.Unconfirmed, fields(earlierAnswer))
}

func earlierAnswer(c *coder, v *cluster.EarlierAnswer) {
	requiredOrigin(c, &v.Origin)
	answer(c, &v.Answer)
}

func answer(c *coder, v *cluster.Answer) {
	text(c, "out", &v.Out)
	text(c, "stderr", &v.Stderr)
	integer(c, "code", &v.Code)
	text(c, "problem", &v.Problem)
}
