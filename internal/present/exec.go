package present

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"gpuctl/cluster"
	"gpuctl/cluster/hostlist"
	"gpuctl/cluster/textfmt"
	"gpuctl/internal/present/table"
)

// An OutputGroup is the nodes on which a command printed the same output and ended in the same way.
type OutputGroup struct {
	cluster.CommandRun
	Nodes  []string
	Detail string // the exit status, or why there is none
}

// GroupOutputs groups the results of a command. The largest group comes first, and groups of one size keep the order of their nodes.
func GroupOutputs(results []cluster.Result) []*OutputGroup {
	type key struct {
		run    cluster.CommandRun
		detail string
	}
	var groups []*OutputGroup
	byKey := map[key]*OutputGroup{}
	for _, r := range results {
		k := key{r.Run, r.Detail}
		if byKey[k] == nil {
			byKey[k] = &OutputGroup{CommandRun: r.Run, Detail: r.Detail}
			groups = append(groups, byKey[k])
		}
		byKey[k].Nodes = append(byKey[k].Nodes, r.Node)
	}
	slices.SortStableFunc(groups, func(a, b *OutputGroup) int { return cmp.Compare(len(b.Nodes), len(a.Nodes)) })
	return groups
}

// Tone returns the tone of the group's outcome.
func (g *OutputGroup) Tone() table.Tone {
	if g.Outcome == cluster.RunSucceeded {
		return table.Good
	}
	return table.Broken
}

// Heading names the group's nodes, and says how the command ended there. It is safe for a terminal.
func (g *OutputGroup) Heading() string {
	return textfmt.Printable(fmt.Sprintf("%s (%s): %s", hostlist.Fold(g.Nodes), textfmt.Count(len(g.Nodes), "node"), g.Detail))
}

// Lines returns the group's output in a form that is safe for a terminal. A last line says if it is empty or incomplete.
func (g *OutputGroup) Lines() (lines []string) {
	for line := range strings.Lines(g.Output) {
		lines = append(lines, printableLine(strings.TrimRight(line, "\r\n")))
	}
	switch {
	case g.Truncated:
		return append(lines, "(The output was cut off after "+textfmt.Count(len(g.Output), "byte")+". The nodes may differ after that.)")
	case lines == nil && g.Exited():
		return []string{"(no output)"}
	default:
		return lines
	}
}

// printableLine expands a line's tabs, and escapes its other control characters.
func printableLine(line string) string {
	const tabWidth = 8
	var text strings.Builder
	padding := 0
	for cell := range strings.SplitSeq(line, "\t") {
		cell = textfmt.Printable(cell)
		text.WriteString(strings.Repeat(" ", padding) + cell)
		padding = tabWidth - ansi.StringWidth(cell)%tabWidth
	}
	return text.String()
}

// SummarizeOutputs says on how many nodes a command succeeded, and reports whether that is all of them.
func SummarizeOutputs(groups []*OutputGroup) (summary string, succeeded bool) {
	counts, total := map[cluster.RunOutcome]int{}, 0
	for _, g := range groups {
		counts[g.Outcome] += len(g.Nodes)
		total += len(g.Nodes)
	}
	if total > 0 && counts[cluster.RunFailed] == total {
		return "The command failed on " + textfmt.Count(total, "node") + ".", false
	}
	summary = fmt.Sprintf("The command succeeded on %s of %s.", textfmt.Thousands(counts[cluster.RunSucceeded]), textfmt.Count(total, "node"))
	for _, other := range []struct {
		outcome cluster.RunOutcome
		text    string
	}{
		{cluster.RunFailed, " It failed on %s."},
		{cluster.RunTimedOut, " It timed out on %s."},
		{cluster.RunUnreachable, " %s could not be reached."},
		{cluster.RunUnknown, " Its result is unknown on %s."},
		{cluster.RunNotStarted, " It was not started on %s."},
	} {
		if n := counts[other.outcome]; n > 0 {
			summary += fmt.Sprintf(other.text, textfmt.Count(n, "node"))
		}
	}
	return summary, counts[cluster.RunSucceeded] == total
}

// OutputGroups returns the columns of the groups of a command's results.
func OutputGroups() []table.Column[*OutputGroup] {
	type row = *OutputGroup
	return []table.Column[row]{
		{Key: "nodes", Doc: table.List.Doc("the nodes that gave this result"), Get: func(g row) table.Value { return table.ListValue(g.Nodes) }},
		{
			Key: "hostlist", Doc: table.Text.Doc("the same nodes as a hostlist"),
			Get: func(g row) table.Value { return table.TextValue(hostlist.Fold(g.Nodes)) },
		},
		{
			Key: "result", Doc: table.Text.Doc("`ok`, `failed`, `timed-out`, `unreachable`, `unknown` or `not-started`"),
			Get: func(g row) table.Value { return table.TextValue(string(g.Outcome)) },
		},
		{
			Key: "exit_code", Doc: table.Number.Doc("the command's exit status; null unless the result is `ok` or `failed`"),
			Get: func(g row) table.Value { return table.IntValue(g.ExitCode).If(g.Exited()) },
		},
		{
			Key: "output", Doc: table.Text.Doc("standard output and standard error together; null if the node sent no result"),
			Get: func(g row) table.Value {
				return table.TextValue(g.Output).If(g.Exited() || g.Outcome == cluster.RunTimedOut)
			},
		},
		{
			Key: "truncated", Doc: table.Bool.Doc("whether the output was cut off at the size limit"),
			Get: func(g row) table.Value { return table.BoolValue(g.Truncated) },
		},
		{Key: "detail", Doc: detailDoc, Get: func(g row) table.Value { return table.TextValue(g.Detail) }},
	}
}
