package jobreport

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
	"gpuctl/scoring/internal/findings"
	"gpuctl/scoring/internal/fleet"
)

// Ranks is what is known about a job's ranks, apart from what its Failure says.
type Ranks struct {
	Note          string // why no rank is named, although the job may hang
	Stacks        []cluster.Stack
	StacksProblem string
}

// addHang makes a hang the job's failure, and names the ranks that the others wait for. ran is the latest attempt that started.
func (r *Report) addHang(in Inputs, ran *cluster.Job) {
	h := in.Fleet.Snapshot.Hang
	if h == nil || h.Job != ran.Key {
		h = new(cluster.Hang)
	}
	r.Ranks = Ranks{Stacks: h.Stacks, StacksProblem: h.StacksProblem}
	evidence := slices.DeleteFunc(slices.Clone(h.Evidence), func(e cluster.HangEvidence) bool { return r.wentOnAfter(e.Written, ran) })
	switch {
	case ran.State == cluster.Running && ran.End.IsZero():
		r.judgeRunning(in, evidence, h.Processes)
	case r.Failure != nil && len(evidence) > 0:
		r.Failure = r.Failure.WithHang(evidence)
	}
	if f := r.Failure; f != nil && len(f.Ranks) == 1 && len(f.Nodes) == 0 && slices.ContainsFunc(evidence, isStuck) {
		f.Notes = append(f.Notes, likelyNode(f.Ranks[0], ran)...)
	}
}

func isStuck(e cluster.HangEvidence) bool { return e.Stuck }

// lastActive returns when the job last logged a step, or else any line. It is zero if the log cannot be read.
func (r *Report) lastActive() time.Time {
	switch {
	case r.Log == nil || r.Log.Problem != "":
		return time.Time{}
	case len(r.Log.Steps) > 0:
		return r.Log.SteppedAt
	default:
		return r.Log.ModifiedAt
	}
}

// wentOnAfter reports whether the job recovered after it wrote its dumps. A job that dies of a timeout still prints errors for some minutes.
func (r *Report) wentOnAfter(written time.Time, ran *cluster.Job) bool {
	margin := 10 * time.Minute
	if ran.End.IsZero() && r.Log != nil && len(r.Log.Steps) > 0 {
		margin = 30 * time.Second
	}
	return !written.IsZero() && r.lastActive().Sub(written) > margin
}

// judgeRunning names ranks only if the job hangs. The ranks of a healthy job also wait, while one of them saves, evaluates or prepares data.
func (r *Report) judgeRunning(in Inputs, evidence []cluster.HangEvidence, processes []cluster.RankProcess) {
	now := in.Fleet.Now
	still := findings.StandstillOf(r.Job, r.Findings, in.Fleet, in.Rules)
	if still.Working || slices.ContainsFunc(evidence, func(e cluster.HangEvidence) bool { return e.Moving }) {
		return
	}
	confirmed := still.Lasting || advisor{Report: r}.silence() > 0
	quiet := now.Sub(r.Start) >= in.Rules.StartupGrace && now.Sub(r.lastActive()) >= in.Rules.HangAfter && (!r.lastActive().IsZero() || len(r.Devices) > 0)
	stuck := slices.ContainsFunc(evidence, isStuck)
	certain := slices.ContainsFunc(evidence, func(e cluster.HangEvidence) bool { return e.Certain })
	switch {
	case certain, stuck && (confirmed || quiet), confirmed && still.Waiting > 0:
		if still.Waiting > 0 {
			evidence = append(evidence, gpuEvidence(still, processes))
		}
		r.Failure = r.Failure.WithHang(evidence)
		blameFaultyGPU(r.Failure, still.Odd)
	case stuck && r.Recent.Activity != fleet.Stalled: // otherwise a finding already says why the ranks wait
		r.Ranks.Note = "Some ranks are waiting for others. It is too early to call this a hang, because one rank may be saving or preparing data."
	case confirmed:
		var notes []string
		for _, e := range evidence {
			notes = append(notes, e.Note())
		}
		r.Ranks.Note = strings.Join(notes, " ")
	}
}

func gpuEvidence(still findings.Standstill, processes []cluster.RankProcess) cluster.HangEvidence {
	e := cluster.HangEvidence{Source: "the GPUs' readings", Stuck: true}
	var odd []string
	for _, g := range still.Odd {
		e.Suspects = append(e.Suspects, rankOn(g, processes))
		state := "is idle"
		if g.Health == fleet.Drain {
			state = "has a fault"
		}
		odd = append(odd, g.Node.Name+" "+g.Label()+" "+state)
	}
	which := cmp.Or(textfmt.FirstFew(odd), "none of them is idle or has a fault")
	e.Summary = fmt.Sprintf("%s wait in a collective, and %s.", textfmt.Count(still.Waiting, "GPU"), which)
	return e
}

// rankOn returns the rank that uses a GPU. Every rank may hold a little memory on a node's first GPU, so it takes the largest process.
func rankOn(g *fleet.GPU, processes []cluster.RankProcess) cluster.RankProcess {
	found := cluster.RankProcess{Rank: cluster.UnknownRank, Node: g.Node.Name}
	if g.Contents == nil || len(g.Contents.Processes) == 0 {
		return found
	}
	found.PID = slices.MaxFunc(g.Contents.Processes, func(a, b cluster.Process) int { return cmp.Compare(a.MemoryBytes.Value, b.MemoryBytes.Value) }).PID
	if at := slices.IndexFunc(processes, func(p cluster.RankProcess) bool { return p.Node == found.Node && p.PID == found.PID }); at >= 0 {
		return processes[at]
	}
	return found
}

// blameFaultyGPU makes a hang a hardware failure if the ranks wait for a node that has a faulty GPU.
func blameFaultyGPU(f *cluster.Failure, odd []*fleet.GPU) {
	for _, g := range odd {
		if g.Health == fleet.Drain && !f.Known() && slices.Equal(f.Nodes, []string{g.Node.Name}) {
			f.Kind, f.Advice = cluster.HardwareFailure, cluster.NodeFailure().Advice
			f.Infrastructure, f.NodesAtFault = true, true
		}
	}
}

// likelyNode returns a note on where a rank usually runs. Nothing shows that it did, so this is not the failure's node.
func likelyNode(rank int, j *cluster.Job) []string {
	if len(j.Nodes) == 0 || rank >= j.GPUs || j.GPUs%len(j.Nodes) != 0 {
		return nil
	}
	node := j.Nodes[rank/(j.GPUs/len(j.Nodes))]
	return []string{fmt.Sprintf("If the job has one rank for each GPU, and they fill its nodes in order, rank %d ran on %s.", rank, node)}
}
