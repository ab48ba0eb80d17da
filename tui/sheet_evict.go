package tui

import (
	"fmt"
	"slices"
	"strconv"

	tea "charm.land/bubbletea/v2"

	"gpuctl/internal/cluster"
	"gpuctl/internal/table"
	"gpuctl/tui/internal/draw"
)

// An eviction is confirmed by typing how many workloads it stops, since that cannot be undone.
type eviction struct {
	actor *actor
	plan  *cluster.Plan // nil until the scheduler has answered
	count *field
}

func (a *actor) evict(nodes []string) tea.Cmd {
	req := cluster.Request{Action: cluster.Evict, Nodes: nodes}
	if !a.aimed(req) {
		return nil
	}
	e := &eviction{actor: a, count: newField("")}
	s := &sheet{content: e, title: "Evict from " + subjectOf(nodes) + "?", verb: "evict"}
	s.add(e.count)
	return a.openThenPlan(s, req, func(plan cluster.Plan) {
		if e.plan = &plan; plan.Empty() {
			s.verb = "close"
		}
	})
}

func (e *eviction) confirm(s *sheet) (tea.Cmd, bool) {
	if e.plan == nil || e.plan.Empty() {
		return nil, e.plan != nil
	}
	if want := strconv.Itoa(len(e.plan.Evictions)); e.count.value() != want {
		return s.insist(e.count, "Type "+want+" to go ahead.")
	}
	e.plan.Forced = e.plan.Large
	return e.actor.carryOut(*e.plan), true
}

// write begins with the count and the summary, which a long list must not push off the sheet. Those with most GPUs head the list.
func (e *eviction) write(t *draw.Text, s *sheet) {
	switch {
	case e.plan == nil:
		t.Field("Workloads", t.Dim.Of("asking the scheduler…"))
		return
	case e.plan.Empty():
		t.Field("Workloads", t.Text.Of("none can be evicted now"))
	default:
		t.Field("Confirm", t.Dim.Of("by typing how many will stop, "+strconv.Itoa(len(e.plan.Evictions))))
		s.input(t, "", e.count)
		t.Field("Workloads", t.Text.Of(e.summary()))
		if e.plan.Large {
			warn(t, "these nodes are over a tenth of the cluster")
		}
		t.Field("Command", t.Text.Of(firstFew(e.plan.Commands)))
	}
	listed := *e.plan
	listed.Evictions = slices.SortedStableFunc(slices.Values(listed.Evictions), func(a, b cluster.Eviction) int { return b.GPUs - a.GPUs })
	for _, note := range table.EvictionNotes(&listed) {
		t.Hang(t.Badge(table.Warning), t.Text.Of(note))
	}
}

func (e *eviction) summary() string {
	var gpus int
	for _, one := range e.plan.Evictions {
		gpus += one.GPUs
	}
	var staying []string
	for _, r := range e.plan.Skipped {
		if r.Workload != "" {
			staying = append(staying, r.Workload)
		}
	}
	text := fmt.Sprintf("%d will stop, with %s", len(e.plan.Evictions), cluster.Count(gpus, "GPU"))
	if staying == nil {
		return text
	}
	return fmt.Sprintf("%s; %d must stay: %s", text, len(staying), firstFew(staying))
}
