package tui

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"gpuctl/internal/cluster"
	"gpuctl/internal/table"
	"gpuctl/tui/internal/draw"
)

// A nodeChange is a drain, a reboot or a return to service, on a sheet.
type nodeChange struct {
	actor *actor
	req   cluster.Request
	plan  *cluster.Plan // nil until the scheduler has answered

	jobs, findings []string
	reason, count  *field
}

func newNodeSheet(a *actor, req cluster.Request) (*sheet, *nodeChange) {
	c := &nodeChange{actor: a, req: req, reason: newField(req.Reason), count: newField("")}
	for _, name := range req.Nodes {
		if n := a.scene.Node(name); n != nil {
			for _, j := range n.Jobs {
				if job := fmt.Sprintf("%s %s (%s, %s)", j.ID, j.Name, j.User, cluster.Count(j.GPUs, "GPU")); !slices.Contains(c.jobs, job) {
					c.jobs = append(c.jobs, job)
				}
			}
		}
		for _, f := range a.scene.findingsOn(name) {
			if f.Node != nil || req.Action.TakesOut() {
				c.findings = append(c.findings, f.Subject()+", "+f.Summary)
			}
		}
	}
	if req.Action == cluster.Undo {
		return &sheet{content: c, title: "Undo the drain of " + subjectOf(req.Nodes) + "?", verb: "undo"}, c
	}
	subject := subjectOf(req.Nodes)
	s := &sheet{content: c, title: "Return " + subject + " to service?", verb: "return to service"}
	if req.Action.TakesOut() {
		s.verb = string(req.Action)
		s.title = table.Capitalised(s.verb) + " " + subject + "?"
		s.add(c.reason)
	}
	return s, c
}

func subjectOf(nodes []string) string {
	if len(nodes) == 1 {
		return nodes[0]
	}
	return cluster.Count(len(nodes), "node")
}

func (c *nodeChange) setPlan(s *sheet, plan cluster.Plan) {
	if c.plan = &plan; plan.Large {
		s.add(c.count)
	}
}

func (c *nodeChange) confirm(s *sheet) (tea.Cmd, bool) {
	switch {
	case c.plan == nil:
		return nil, false
	case c.req.Action.TakesOut() && c.reason.value() == "":
		return s.insist(c.reason, "A "+s.verb+" needs a reason.")
	case c.plan.Large && c.count.value() != strconv.Itoa(len(c.plan.Changes)):
		return s.insist(c.count, fmt.Sprintf("Type %d to go ahead.", len(c.plan.Changes)))
	}
	plan := c.actor.executor.Reword(*c.plan, c.reason.value())
	plan.Forced = plan.Large
	return c.actor.carryOut(plan), true
}

func (c *nodeChange) write(t *draw.Text, s *sheet) {
	t.Field("Nodes", t.Bright.Of(cluster.FoldHosts(c.req.Nodes)))
	if c.req.Action.TakesOut() {
		c.writeTakingOut(t, s)
	} else if c.findings != nil {
		warn(t, "its finding still stands: "+firstFew(c.findings))
	}
	if c.plan == nil {
		t.Field("Command", t.Dim.Of("asking the scheduler…"))
		return
	}
	var replaced, resume, stay []string
	theirNow := c.actor.scene.now().Add(c.actor.scene.Snapshot.Site.Skew) // a plan has the scheduler's own times
	for _, change := range c.plan.Changes {
		if change.Before.Reason != "" && (change.Resumes || change.Action != cluster.Reboot) {
			replaced = append(replaced, change.Node+": "+attributed(change.Before, theirNow))
		}
		if change.Resumes {
			resume = append(resume, change.Node)
		} else {
			stay = append(stay, change.Node)
		}
	}
	if c.req.Action == cluster.Reboot {
		writeAfterwards(t, resume, stay, c.actor.scene.keys["undrain"])
	}
	if label := "Replaces"; replaced != nil {
		if c.req.Action == cluster.Undrain {
			label = "Clears"
		}
		t.Field(label, t.Warning.Of(firstFew(replaced)))
	}
	plan := c.actor.executor.Reword(*c.plan, c.reason.value())
	for _, warning := range plan.Warnings {
		warn(t, warning)
	}
	t.Field("Command", t.Text.Of(cmp.Or(strings.Join(plan.Commands, "; "), "none is needed")))
}

func (c *nodeChange) writeTakingOut(t *draw.Text, s *sheet) {
	s.input(t, "Reason", c.reason)
	if c.plan != nil && c.plan.Large {
		warn(t, fmt.Sprintf("this is over a tenth of the cluster; type the count, %d, to confirm", len(c.plan.Changes)))
		s.input(t, "Count", c.count)
	}
	if c.findings != nil {
		t.Field("Findings", t.Text.Of(firstFew(slices.Compact(c.findings))))
	}
	then := "Running jobs go on; no new job starts."
	if c.req.Action == cluster.Reboot {
		then = "The reboot waits for them to end; no new job starts."
	}
	switch {
	case c.jobs != nil:
		t.Field("Jobs", t.Text.Of(firstFew(c.jobs)+". "), t.Dim.Of(then))
	case c.req.Action == cluster.Reboot:
		t.Field("Jobs", t.Text.Of("none that gpuctl can see. "), t.Dim.Of("An empty node reboots within seconds, and that cannot be undone."))
	default:
		t.Field("Jobs", t.Text.Of("none that gpuctl can see"))
	}
}

func writeAfterwards(t *draw.Text, resume, stay []string, undrainKey string) {
	var parts []string
	if resume != nil {
		parts = append(parts, cluster.FoldHosts(resume)+" will take jobs again")
	}
	if stay != nil {
		parts = append(parts, cluster.FoldHosts(stay)+" will stay out of service, until "+undrainKey)
	}
	if parts != nil {
		t.Field("Afterwards", t.Text.Of(strings.Join(parts, "; ")))
	}
}

// attributed returns a node's reason, with who set it and when.
func attributed(s cluster.Standing, now time.Time) string {
	if s.ReasonBy == "" || s.ReasonAt.IsZero() {
		return s.Reason
	}
	return fmt.Sprintf("%s (%s, %s ago)", s.Reason, s.ReasonBy, cluster.Brief(now.Sub(s.ReasonAt)))
}
