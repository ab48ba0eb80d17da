package ras

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
)

// Source names this kind of evidence.
const Source = "NCCL's status report (RAS)"

// A Result says what two replies show.
type Result struct {
	Stuck    bool
	Moving   bool      // the job launched collectives between the replies
	Silent   bool      // the suspects did not answer
	Suspects []Process // those that the others wait for; it may be empty although the job is stuck
	Reason   string    // what the suspects do, as a predicate; without suspects, a sentence
}

// Evidence returns the result in the model's terms. locate gives a process's rank and node.
func (r Result) Evidence(locate func(Process) cluster.RankProcess) cluster.HangEvidence {
	e := cluster.HangEvidence{Source: Source, Summary: r.Reason, Stuck: r.Stuck, Moving: r.Moving, Certain: r.Silent}
	var names []string
	for _, p := range r.Suspects {
		suspect := locate(p)
		e.Suspects = append(e.Suspects, suspect)
		if suspect.Node == "" {
			suspect.Node = p.Host
		}
		names = append(names, suspect.String())
	}
	if names != nil {
		e.Summary = "The other ranks wait for " + strings.ReplaceAll(textfmt.FirstFew(names), ";", ",") + ", which " + r.Reason + "."
	}
	return e
}

// Compare compares two replies that were taken some seconds apart. Unequal counts are normal while a job runs, so one reply proves nothing.
func Compare(before, after *Status) Result {
	sameValues := func(a, b []int64) bool {
		return slices.Equal(slices.Compact(slices.Sorted(slices.Values(a))), slices.Compact(slices.Sorted(slices.Values(b))))
	}
	if !maps.EqualFunc(before.levels, after.levels, sameValues) || !maps.EqualFunc(before.counts, after.counts, maps.Equal) {
		return Result{Moving: true, Reason: "The counts of collectives changed between two queries, so the job is making progress."}
	}
	var silent []Process
	for p := range after.silent {
		if before.silent[p] && p != (Process{}) {
			silent = append(silent, p)
		}
	}
	if silent != nil {
		return Result{Stuck: true, Silent: true, Suspects: sorted(silent), Reason: "did not answer when asked twice"}
	}
	switch laggards, unequal := after.laggards(); {
	case laggards != nil:
		return Result{Stuck: true, Suspects: sorted(laggards), Reason: "stayed behind them and has stopped launching collectives"}
	case unequal:
		return Result{Stuck: true, Reason: "The ranks' counts of collectives are unequal and did not change, but they do not show which rank stopped first."}
	case after.complete:
		return Result{Reason: "No rank is behind its peers in its count of collectives. RAS does not count sends and receives."}
	}
	return Result{Reason: "No rank is reported to be behind its peers."}
}

// laggards returns the processes that are behind in some communicator and ahead in none. One that is ahead is itself waiting.
func (s *Status) laggards() (laggards []Process, unequal bool) {
	behind, ahead := map[Process]map[string]bool{}, map[Process]bool{}
	for c, counts := range s.counts {
		least, most := slices.Min(s.levels[c]), slices.Max(s.levels[c])
		unequal = unequal || least < most
		for p, launched := range counts {
			ahead[p] = ahead[p] || launched > least
			if launched < most && behind[p] == nil {
				behind[p] = map[string]bool{}
			}
			if launched < most {
				behind[p][c.communicator] = true
			}
		}
	}
	// The text form does not list a majority that is ahead. A process that holds up its peers is behind in more communicators than they are.
	deepest := 0
	for p, communicators := range behind {
		if !ahead[p] && !s.complete {
			deepest = max(deepest, len(communicators))
		}
	}
	for p, communicators := range behind {
		if !ahead[p] && len(communicators) >= deepest {
			laggards = append(laggards, p)
		}
	}
	return laggards, unequal
}

func sorted(list []Process) []Process {
	slices.SortFunc(list, func(a, b Process) int { return cmp.Or(cmp.Compare(a.Host, b.Host), cmp.Compare(a.PID, b.PID)) })
	return list
}
