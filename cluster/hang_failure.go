package cluster

import (
	"cmp"
	"slices"

	"gpuctl/cluster/textfmt"
)

// WithHang returns a copy of f that includes the evidence about a hang, which is in order of trust. f may be nil.
// An error in the log stays the cause, because a rank that hangs is often its result. If no evidence shows a wait, it only adds notes.
// If two sources name different ranks, it names none.
func (f *Failure) WithHang(evidence []HangEvidence) *Failure {
	next := *cmp.Or(f, &Failure{Kind: UnknownFailure})
	next.Notes = slices.Clone(next.Notes)
	at := slices.IndexFunc(evidence, func(e HangEvidence) bool { return len(e.Suspects) > 0 })
	if at < 0 {
		at = slices.IndexFunc(evidence, func(e HangEvidence) bool { return e.Stuck })
	}
	disputed := at >= 0 && slices.ContainsFunc(evidence[at+1:], evidence[at].contradicts)
	isCause := at >= 0 && (!next.Known() || next.Kind == SchedulerFailure)
	if isCause && next.Known() {
		next.Notes = append(next.Notes, "After the hang: "+next.Cause)
	}
	for i, e := range evidence {
		if i != at || !isCause || disputed {
			next.Notes = append(next.Notes, e.Note())
		}
	}
	switch {
	case at < 0:
	case disputed && isCause:
		next.blame(&HangEvidence{Summary: "The job hangs, and the sources disagree about which rank stopped."})
	case isCause:
		next.blame(&evidence[at])
		next.Notes = slices.Insert(next.Notes, 0, "The evidence is from "+evidence[at].Source+".")
	case !disputed:
		next.place(&evidence[at])
	}
	return &next
}

// Note returns the summary with its source, for evidence that is shown beside the cause.
func (e *HangEvidence) Note() string { return "From " + e.Source + ": " + e.Summary }

// blame makes the hang the cause. The rank that reported an error of unknown kind was probably one that waited.
func (f *Failure) blame(e *HangEvidence) {
	f.Kind, f.Cause = UnknownFailure, e.Summary
	f.Ranks, f.Nodes = e.ranksAndNodes()
	const stacks = " While the job hangs, add --stacks to `gpuctl job` to see where each rank is."
	switch {
	case e.Mismatch:
		f.Kind, f.Advice = CodeFailure, "Make every rank call the same collectives, in the same order and with the same sizes."
	case len(e.Suspects) == 1 && len(f.Nodes) == 1:
		f.Advice = "Read that rank's log, and check its node with `gpuctl node " + f.Nodes[0] + "`." + stacks
	case len(e.Suspects) > 0:
		f.Advice = "Read the log of each rank named above, and check its node with `gpuctl node NAME`." + stacks
	default:
		f.Advice = "Check the job's nodes with `gpuctl findings`." + stacks
	}
}

// place fills in the ranks and nodes of a failure whose cause is known, unless the evidence disagrees with them.
func (f *Failure) place(e *HangEvidence) {
	ranks, nodes := e.ranksAndNodes()
	switch {
	case ranks != nil && slices.ContainsFunc(f.Ranks, func(rank int) bool { return !slices.Contains(ranks, rank) }):
		f.Notes = append(f.Notes, "The sources disagree: the log names "+RankList(f.Ranks)+", and "+e.Source+" names "+RankList(ranks)+".")
	case len(f.Ranks) > 0 && len(ranks) != len(f.Ranks): // the log is more exact
	case len(f.Nodes) == 0:
		f.Ranks, f.Nodes = ranks, nodes
	case nodes == nil || slices.Equal(nodes, f.Nodes):
		f.Ranks = ranks
	}
}

func (e *HangEvidence) ranksAndNodes() (ranks []int, nodes []string) {
	for _, s := range e.Suspects {
		if s.Rank != UnknownRank {
			ranks = append(ranks, s.Rank)
		}
		if s.Node != "" {
			nodes = append(nodes, s.Node)
		}
	}
	slices.Sort(ranks)
	slices.SortFunc(nodes, textfmt.CompareNames)
	return slices.Compact(ranks), slices.Compact(nodes)
}

// contradicts reports whether both sources have suspects, and none of them can be the same process.
func (e *HangEvidence) contradicts(other HangEvidence) bool {
	for _, a := range e.Suspects {
		for _, b := range other.Suspects {
			sameRank := a.Rank == b.Rank || a.Rank == UnknownRank || b.Rank == UnknownRank
			if sameRank && (a.Node == b.Node || a.Node == "" || b.Node == "") {
				return false
			}
		}
	}
	return len(e.Suspects) > 0 && len(other.Suspects) > 0
}
