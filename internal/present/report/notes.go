package report

import (
	"slices"
	"strings"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
	"gpuctl/internal/present"
	"gpuctl/scoring"
)

// QueueNote returns the note that follows the table of queue waits. With legend, it also explains the table's symbols.
func QueueNote(a *scoring.Assessment, legend bool) string {
	var notes []string
	if legend {
		notes = append(notes, present.DistributionLegend(a.Wait.Groups[0]))
	}
	if legend && a.Wait.Target > 0 {
		notes = append(notes, "MET is the share that started within "+textfmt.Duration(a.Wait.Target))
	}
	return joinNotes(append(notes, present.WaitCaveat(a))...)
}

// GoodputNote returns the note that follows the table of goodput. With legend, it also explains the table's columns.
func GoodputNote(a *scoring.Assessment, legend bool) string {
	if legend {
		return present.GoodputLegend() + "; " + present.GoodputBasis(a)
	}
	return present.GoodputBasis(a)
}

// JobsNote returns the note that follows the table of jobs. After the caveat, it says why other users' jobs show no progress.
func JobsNote(a *scoring.Assessment, caveat string) string {
	unread := func(j *scoring.Job) bool {
		return j.State == cluster.Running && j.User != a.Snapshot.Site.User && j.Progress == nil
	}
	if !slices.ContainsFunc(a.Jobs, unread) {
		return caveat
	}
	return joinNotes(caveat, "STEP, TOK/S and ETA come from a job's log, and this list does not read other users' logs; try `gpuctl job ID`")
}

// FailuresBySizeNote returns the note that follows the table of failures by job size.
func FailuresBySizeNote(a *scoring.Assessment) string {
	return joinNotes(present.SizesBasis(a), FailuresByNodeNote(a))
}

// FailuresByNodeNote returns the note that follows the table of failures by node. It is empty if the records cover the whole window.
func FailuresByNodeNote(a *scoring.Assessment) string { return present.Window(a).Shortfall() }

// FailuresByCauseNote returns the note that follows the table of failures by cause.
func FailuresByCauseNote(a *scoring.Assessment) string {
	return joinNotes(present.CausesBasis(a), FailuresByNodeNote(a))
}

func joinNotes(notes ...string) string {
	return strings.Join(slices.DeleteFunc(notes, func(note string) bool { return note == "" }), "; ")
}
