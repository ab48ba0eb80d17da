package flightrecorder

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
)

// Source names this kind of evidence.
const Source = "PyTorch's flight recorder"

// A Result says what a job's dumps show.
type Result struct {
	Stuck    bool   // some ranks wait
	Mismatch bool   // the ranks called different collectives, which is a fault in the job's code
	Ranks    []int  // those that the others wait for, in order; it may be empty although the job is stuck
	Summary  string // one or more sentences
}

// Evidence returns the result in the model's terms. locate gives a rank's node.
func (r Result) Evidence(locate func(rank int) cluster.RankProcess) cluster.HangEvidence {
	e := cluster.HangEvidence{Source: Source, Summary: r.Summary, Stuck: r.Stuck, Certain: r.Stuck, Mismatch: r.Mismatch}
	for _, rank := range r.Ranks {
		e.Suspects = append(e.Suspects, locate(rank))
	}
	return e
}

// Analyse finds the ranks that the others wait for. size is the number of ranks in the job, or 0 if only the dumps tell.
func Analyse(dumps []*Dump, size int) Result {
	byRank := map[int]*Dump{}
	for _, d := range dumps {
		// The same dump may be there in both forms.
		if other := byRank[d.Rank]; other != nil && !other.latest.Equal(d.latest) {
			return Result{Summary: fmt.Sprintf("Rank %d has dumps from different times. Give the dumps of one hang only.", d.Rank)}
		}
		byRank[d.Rank] = d
	}
	if len(byRank) == 0 {
		return Result{Summary: "There are no dumps."}
	}
	j := newJob(byRank, size)
	r := j.result()
	unread := slices.DeleteFunc(j.missing, func(rank int) bool {
		_, named := slices.BinarySearch(r.Ranks, rank)
		return named
	})
	if len(unread) > 0 {
		r.Summary += " There is no dump of " + cluster.RankList(unread) + "."
	}
	return r
}

func (j *job) result() Result {
	if len(j.waits) == 0 {
		return Result{Summary: "No rank waits for another in " + textfmt.Count(len(j.dumps), "dump") + "."}
	}
	reasons := j.stopped()
	j.addMissing(reasons)
	if len(reasons) > 0 {
		ranks := slices.Sorted(maps.Keys(reasons))
		return Result{Stuck: true, Ranks: ranks, Summary: "The other ranks wait for " + cluster.RankList(ranks) + "." + explain(ranks, reasons)}
	}
	for _, w := range j.waits {
		if r, ok := j.mismatch(w); ok {
			return r
		}
	}
	for _, w := range j.waits {
		if !w.op.p2p && len(w.late)+len(w.absent) == 0 && len(w.waiters) > 1 {
			return Result{Stuck: true, Summary: fmt.Sprintf("No rank is late: %s all wait in %s. Look for a fault in the network or a GPU.",
				cluster.RankList(w.waiters), w.op)}
		}
	}
	if slices.ContainsFunc(j.ranks, func(rank int) bool { return j.outdated(j.dumps[rank]) }) {
		return Result{Summary: "The job kept running while the dumps were written, so they show no hang."}
	}
	var places []string
	for _, w := range j.waits {
		places = append(places, cluster.RankList(w.waiters)+" at "+w.op.String())
	}
	return Result{Stuck: true, Summary: "The dumps do not show which rank stopped first. These wait: " + textfmt.FirstFew(places) + "."}
}

// stopped returns the ranks that are waited for, and that wait for nobody. The values say what each did.
func (j *job) stopped() map[int]string {
	reasons := map[int]string{}
	for _, p2p := range []bool{false, true} { // a collective says more, so it gives the reason if there is one
		for _, w := range j.waits {
			for _, rank := range w.late {
				d := j.dumps[rank]
				if w.op.p2p != p2p || reasons[rank] != "" || j.outdated(d) {
					continue
				}
				switch behind := j.leftBehind(d); {
				case behind != nil:
					reasons[rank] = "never finished " + behind.String() + ", which others finished"
				case j.at[rank] == nil && p2p:
					reasons[rank] = "never answered " + w.op.String()
				case j.at[rank] == nil:
					reasons[rank] = "never issued " + w.op.String()
				}
			}
		}
	}
	return reasons
}

// addMissing adds the ranks without a dump, where nothing else explains a wait. A rank that hangs often cannot write its dump.
func (j *job) addMissing(reasons map[int]string) {
	if len(j.missing) > 1 && len(j.missing) >= len(j.ranks) { // the dumps were probably not all collected
		return
	}
	excused := map[int]bool{} // these would be waiting too
	for _, w := range j.waits {
		for _, rank := range w.absent {
			excused[rank] = excused[rank] || len(w.late) > 0
		}
	}
	// A wait passes down a pipeline from stage to stage, so a send or a receive counts only if no other rank is named.
	for _, p2p := range []bool{false, true} {
		if p2p && len(reasons) > 0 {
			return
		}
		for _, w := range j.waits {
			for _, rank := range w.absent {
				if w.op.p2p == p2p && !excused[rank] && reasons[rank] == "" {
					reasons[rank] = "left no dump, and nothing else holds up " + w.op.String()
				}
			}
		}
	}
}

// mismatch checks that the ranks in one collective made the same call. It names those that differ from the majority.
func (j *job) mismatch(w *wait) (Result, bool) {
	callers := map[string][]int{}
	for _, rank := range w.waiters {
		op := j.at[rank]
		call := op.String()
		if op.name == "all_reduce" || op.name == "broadcast" { // other collectives allow unequal sizes
			call += " with " + textfmt.Count(int(op.elements), "element")
		}
		callers[call] = append(callers[call], rank)
	}
	r := Result{Stuck: true, Mismatch: true}
	var calls []string
	majority := false
	for _, call := range slices.Sorted(maps.Keys(callers)) {
		calls = append(calls, cluster.RankList(callers[call])+" called "+call)
		if 2*len(callers[call]) > len(w.waiters) {
			majority = true
		} else {
			r.Ranks = append(r.Ranks, callers[call]...)
		}
	}
	if !majority {
		r.Ranks = nil
	}
	slices.Sort(r.Ranks)
	r.Summary = "The ranks made different calls: " + textfmt.FirstFew(calls) + "."
	return r, len(callers) > 1
}

// explain gives a sentence for each of the first few reasons.
func explain(ranks []int, reasons map[int]string) string {
	const maxSentences = 4
	var order []string
	byReason := map[string][]int{}
	for _, rank := range ranks {
		reason := reasons[rank]
		if byReason[reason] == nil {
			order = append(order, reason)
		}
		byReason[reason] = append(byReason[reason], rank)
	}
	var text strings.Builder
	for _, reason := range order[:min(len(order), maxSentences)] {
		fmt.Fprintf(&text, " R%s %s.", cluster.RankList(byReason[reason])[1:], reason)
	}
	return text.String()
}
