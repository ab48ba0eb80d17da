package tui

import (
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"gpuctl/cluster"
	"gpuctl/cluster/hostlist"
	"gpuctl/internal/present/table"
	"gpuctl/scoring"
)

// minRepairNoticeTime is how long the message at the end of a repair stays, whatever keys the user is pressing when it arrives.
const minRepairNoticeTime = 10 * time.Second

// A repairEndedMsg says that a repair in the background has nothing more to do. It goes to the cluster on screen, which may be another.
type repairEndedMsg struct {
	of       *actionController
	plan     cluster.Plan
	statuses []*cluster.RepairStatus
	err      error
}

// openRepairDialog offers to repair the nodes that this cockpit is not already repairing.
func (a *actionController) openRepairDialog(nodes []string) tea.Cmd {
	rest := slices.DeleteFunc(slices.Clone(nodes), func(node string) bool { return a.repairing[node] })
	if len(nodes) > 0 && len(rest) == 0 {
		a.notify(table.Quiet, "The repair of "+hostlist.Fold(nodes)+" is already running."+a.repairsViewHint())
		return nil
	}
	req := a.request(cluster.Repair, rest)
	if !slices.ContainsFunc(rest, func(node string) bool { return !a.awaitsOnlyTests(node) }) {
		req.Remedy = cluster.NoRemedy
	}
	return a.openDialog(req)
}

// awaitsOnlyTests reports whether a node's repair was left to a person, and the node now shows no fault.
func (a *actionController) awaitsOnlyTests(node string) bool {
	at := slices.IndexFunc(a.state.OutOfService(), func(out *scoring.Absence) bool { return out.Name == node })
	if at < 0 {
		return false
	}
	out := a.state.OutOfService()[at]
	return out.RepairClaim().ID != "" && out.Repair.Stage == cluster.NeedsPerson && out.Health != scoring.HealthDrain
}

func (a *actionController) repairsViewHint() string {
	if key := a.state.keys[bindingRepairs]; key != "" {
		return " " + key + " shows the repairs."
	}
	return ""
}

// finishRepair returns a command that runs the rest of a repair whose plan has been executed. Other actions may run meanwhile.
func (a *actionController) finishRepair(plan cluster.Plan, results []cluster.Result, err error) tea.Cmd {
	if results == nil || plan.Repairs == nil {
		return nil
	}
	if plan.Changes == nil && err == nil { // nothing was sent, because the repairs only go on or stop
		a.notice = notice{}
	}
	var resumed []string
	for _, r := range plan.Repairs {
		a.repairing[r.Node] = true
		if r.Resumes {
			resumed = append(resumed, r.Node)
		}
	}
	if resumed != nil && a.notice.text == "" {
		a.notify(table.Good, "Resuming the repair of "+hostlist.Fold(resumed)+"."+a.repairsViewHint())
	}
	return func() tea.Msg {
		statuses, err := a.finish(plan)
		return repairEndedMsg{of: a, plan: plan, statuses: statuses, err: err}
	}
}

// showRepairEnd shows how a repair ended, on a line of its own, so that it does not replace the result of another action.
func (a *actionController) showRepairEnd(msg repairEndedMsg) {
	for _, r := range msg.plan.Repairs {
		delete(msg.of.repairing, r.Node)
	}
	if msg.statuses == nil && msg.err == nil { // no drain took effect, and the user has been told why
		return
	}
	n := msg.notice()
	if a.multiCluster {
		n.text = msg.plan.Cluster + ": " + n.text
	}
	a.repairNotices = append(a.repairNotices, n)
	a.repairNoticesStayUntil = a.wallClock().Add(minRepairNoticeTime)
}

func (msg repairEndedMsg) notice() notice {
	var returned, needPerson, sentences []string
	var why string
	for _, s := range msg.statuses {
		switch s.Stage {
		case cluster.Returned:
			returned = append(returned, s.Node)
		case cluster.NeedsPerson:
			needPerson, why = append(needPerson, s.Node), s.Outcome()
		}
	}
	tone := table.Good
	if returned != nil {
		sentences = append(sentences, "Tested and back in service: "+hostlist.Fold(returned)+".")
	}
	switch {
	case len(needPerson) == 1:
		tone, sentences = table.Broken, append(sentences, needPerson[0]+" needs a person: "+strings.TrimSuffix(why, ".")+".")
	case len(needPerson) > 1:
		tone, sentences = table.Broken, append(sentences, hostlist.Fold(needPerson)+" need a person.")
	}
	if msg.err != nil {
		tone, sentences = table.Broken, append(sentences, "A repair has stopped: "+msg.err.Error()+".")
	}
	return notice{tone, strings.Join(sentences, " ") + msg.of.repairsViewHint()}
}
