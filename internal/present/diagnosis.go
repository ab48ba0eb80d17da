package present

import (
	"fmt"
	"strconv"
	"strings"

	"gpuctl/cluster"
	"gpuctl/cluster/hostlist"
	"gpuctl/cluster/textfmt"
	"gpuctl/internal/present/table"
	"gpuctl/scoring"
)

// Diagnoses returns the fields of `gpuctl diagnose`.
func Diagnoses() []table.Column[*cluster.Failure] {
	return append(causeColumns(), table.Column[*cluster.Failure]{
		Key: "exit_code", Doc: table.Number.Doc("the exit code of the first process that failed, or 128 plus its signal"),
		Get: func(f *cluster.Failure) table.Value { return table.IntValue(f.ExitCode).If(f.ExitCode != 0) },
	})
}

// jobFailureColumns returns the fields that say how a job ended.
func jobFailureColumns() []table.Column[*scoring.Job] {
	type row = *scoring.Job
	return append([]table.Column[row]{{
		Key: "exit_code", Doc: table.Number.Doc("its exit code, or else that of the step or process that failed; a signal adds 128"),
		Get: func(j row) table.Value {
			if j.Failure != nil {
				return table.IntValue(j.Failure.ExitCode).If(j.Failure.ExitCode != 0)
			}
			return table.IntValue(int(j.Exit.Code)).If(j.Exit.Known)
		},
	}}, columnsOfPart(causeColumns(), func(j row) *cluster.Failure { return j.Failure })...)
}

// causeColumns returns the fields that say why a job failed.
func causeColumns() []table.Column[*cluster.Failure] {
	type row = *cluster.Failure
	field := func(key string, doc table.Doc, get func(row) table.Value) table.Column[row] {
		return table.Column[row]{Key: key, Doc: doc, Get: get}
	}
	return []table.Column[row]{
		field("cause", table.Text.Doc("why it failed, as a sentence"), func(f row) table.Value { return table.TextValue(f.Cause) }),
		field("cause_kind", table.Text.Doc("`hardware`, `network`, `storage`, `memory`, `code`, `scheduler` or `unknown`"),
			func(f row) table.Value { return table.TextValue(string(f.Kind)) }),
		field("cause_line", table.Text.Doc("the first real error in its log"), func(f row) table.Value { return table.OptionalText(f.Line) }),
		field("cause_path", table.Text.Doc("the file that has that line"), func(f row) table.Value { return table.OptionalText(f.Path) }),
		field("cause_line_number", table.Number.Doc("the line's number, if the file was read from its start"),
			func(f row) table.Value { return table.IntValue(f.LineNumber).If(f.LineNumber > 0) }),
		field("cause_nodes", table.List.Doc("the nodes where it happened"), func(f row) table.Value { return table.ListValue(f.Nodes) }),
		field("cause_ranks", table.Numbers.Doc("the ranks where it happened"), func(f row) table.Value { return table.NumbersValue(f.Ranks) }),
		field("cause_advice", table.Text.Doc("what to do"), func(f row) table.Value { return table.OptionalText(failureAdvice(f)) }),
		field("cause_notes", table.List.Doc("further evidence, and what could not be read"), func(f row) table.Value { return table.ListValue(f.Notes) }),
	}
}

// FailureFields says why a job failed, and what to do. failure may be nil.
func FailureFields(failure *cluster.Failure) []Field {
	if failure == nil {
		return nil
	}
	var f fields
	tone := table.Broken
	if !failure.Known() || failure.Kind == cluster.SchedulerFailure {
		tone = table.Warning
	}
	cause := failure.Cause
	if failure.Known() {
		cause += " (kind: " + string(failure.Kind) + ")"
	}
	f.addWithTone(tone, "Cause", cause)
	f.add("Where", failurePlace(failure))
	f.add("Error", failure.Line)
	f.addWithTone(table.Quiet, "Found in", failureSource(failure))
	if failure.ExitCode != 0 {
		f.add("Exit code", exitCodeText(failure.ExitCode))
	}
	label := "Notes"
	for _, note := range failure.Notes {
		f.add(label, note)
		label = ""
	}
	f.add("What to do", failureAdvice(failure))
	return f
}

func failurePlace(f *cluster.Failure) string {
	const maxRanks = 16
	var parts, ranks []string
	for _, rank := range f.Ranks[:min(len(f.Ranks), maxRanks)] {
		ranks = append(ranks, strconv.Itoa(rank))
	}
	switch n := len(f.Ranks); {
	case n > maxRanks:
		parts = append(parts, fmt.Sprintf("ranks %s and %s more", strings.Join(ranks, ", "), textfmt.Thousands(n-maxRanks)))
	case n > 1:
		parts = append(parts, "ranks "+strings.Join(ranks, ", "))
	case n == 1:
		parts = append(parts, "rank "+ranks[0])
	}
	if len(f.Nodes) > 0 {
		parts = append(parts, hostlist.Fold(f.Nodes))
	}
	return strings.Join(parts, " on ")
}

func failureSource(f *cluster.Failure) string {
	text := f.Path
	if f.LineNumber > 0 {
		text += ", line " + strconv.Itoa(f.LineNumber)
	}
	if text != "" && f.Echoes > 1 {
		text += "; this error caused " + textfmt.Thousands(f.Echoes) + " others"
	}
	return text
}

func exitCodeText(code int) string {
	const signalled, lastSignal = 128, 31
	if code > signalled && code <= signalled+lastSignal {
		return fmt.Sprintf("%d (signal %d)", code, code-signalled)
	}
	return strconv.Itoa(code)
}

func failureAdvice(f *cluster.Failure) string {
	if !f.NodesAtFault || len(f.Nodes) == 0 {
		return f.Advice
	}
	return strings.TrimSpace(f.Advice + " To avoid the fault, submit it with --exclude=" + hostlist.Fold(f.Nodes))
}
