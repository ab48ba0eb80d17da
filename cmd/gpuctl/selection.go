package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"gpuctl/cluster/hostlist"
	"gpuctl/cluster/textfmt"
	"gpuctl/formats/limit"
	"gpuctl/internal/action"
	"gpuctl/internal/connect"
	"gpuctl/internal/present"
	"gpuctl/internal/present/table"
	"gpuctl/internal/terminal"
	"gpuctl/scoring"
)

// standardInput is the argument that stands for the node names on standard input.
const standardInput = "-"

func addNodeFilter(cmd *cobra.Command) {
	cmd.Flags().String("filter", "", "select the nodes that match `EXPR`, instead of NODES or - (standard input)")
}

// selectNodes returns the nodes that a command acts on: those in args, those on standard input, or those that match --filter.
// It returns at least one node, or an error.
func (a *app) selectNodes(cmd *cobra.Command, args []string) (nodes []string, err error) {
	filter := cmd.Flags().Lookup("filter")
	switch {
	case filter.Changed && len(args) > 0:
		return nil, connect.Usagef("give either NODES or --filter, not both; a filter can include a hostlist, such as 'name=gpu[01-08] state=idle'")
	case filter.Changed:
		nodes, err = a.nodesMatching(cmd.Context(), filter.Value.String())
	case slices.Equal(args, []string{standardInput}):
		nodes, err = a.nodesFromStandardInput(cmd.Context())
	case slices.Contains(args, standardInput):
		return nil, connect.Usagef("give either node names or - for standard input, not both")
	default:
		return nodesInArguments(args)
	}
	if err != nil {
		return nil, err
	}
	notef("selected %s: %s", textfmt.Count(len(nodes), "node"), hostlist.Fold(nodes))
	return nodes, nil
}

func nodesInArguments(args []string) ([]string, error) {
	switch nodes, err := hostlist.Expand(strings.Join(args, ",")); {
	case err != nil:
		return nil, connect.Usagef("%w", err)
	case len(nodes) == 0:
		return nil, connect.Usagef("name the nodes, such as gpu01 or gpu[01-04]; or give - to read them from standard input, or use --filter")
	default:
		return nodes, nil
	}
}

// nodesFromStandardInput also moves all later questions to the terminal, so that no answer can come from a pipe or a file.
func (a *app) nodesFromStandardInput(ctx context.Context) ([]string, error) {
	if isTerminal(os.Stdin) {
		notef("type the node names, and then press ctrl+d")
	}
	var nodes []string
	done := make(chan error, 1)
	go func() { // If ctx ends first, this stays blocked until the process exits.
		var err error
		nodes, err = readNodeNames(os.Stdin)
		done <- err
	}()
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case err := <-done:
		if err != nil {
			return nil, fmt.Errorf("read the nodes from standard input: %w", err)
		}
	}
	if len(nodes) == 0 {
		return nil, errors.New("standard input has no node names, so nothing was changed")
	}
	if slices.Contains(nodes, "NODE") && slices.Contains(nodes, "STATE") {
		return nil, errors.New("standard input has a table, so nothing was changed; add -o name to the command that prints it")
	}
	if a.tty == nil && isTerminal(os.Stderr) { // The questions are printed on standard error.
		a.tty, _ = terminal.OpenControlling() // Without a terminal, the command needs --yes.
		a.connector.Console = console(a.tty)
	}
	return nodes, nil
}

// readNodeNames reads names and hostlists that are separated by commas or white space. A # starts a comment.
// The result is sorted, and has each name once.
func readNodeNames(r io.Reader) ([]string, error) {
	text, err := io.ReadAll(transform.NewReader(limit.NewReader(r, limit.File), unicode.BOMOverride(transform.Nop)))
	if err != nil {
		return nil, err
	}
	var lists []string
	for line := range strings.FieldsFuncSeq(string(text), func(r rune) bool { return r == '\n' || r == '\r' }) {
		line, _, _ = strings.Cut(line, "#")
		lists = append(lists, strings.Fields(strings.ReplaceAll(line, ",", " "))...)
	}
	nodes, err := hostlist.Expand(strings.Join(lists, ","))
	slices.SortFunc(nodes, textfmt.CompareNames)
	return slices.Compact(nodes), err
}

// checkActionFilter refuses a filter that could select more nodes than the user means.
// An unset variable in a script leaves a filter or a value empty. A plain word matches a part of any column, so gpu1 also matches gpu10.
func checkActionFilter(filter string) error {
	if strings.TrimSpace(filter) == "" {
		return connect.Usagef("--filter is empty; to select every node, name them all")
	}
	for term := range strings.FieldsSeq(filter) {
		if !table.IsComparison(term) {
			return connect.Usagef("--filter: %q could select too many nodes; give a column and a value, such as name=gpu[01-08] or state=idle", term)
		}
	}
	return nil
}

// nodesMatching returns the nodes that `gpuctl nodes --filter` would list.
func (a *app) nodesMatching(ctx context.Context, filter string) (names []string, err error) {
	if err := checkActionFilter(filter); err != nil {
		return nil, err
	}
	nodes := nodeListing()
	keep, err := parseFilter(nodes.columns, filter)
	if err != nil {
		return nil, err
	}
	assessment, err := a.connector.Read(ctx, connect.Query{Reads: nodes.reads, Needs: nodes.needs, Window: connect.DefaultWindow()})
	if err != nil {
		return nil, err
	}
	selected := filterRows(assessment.Nodes, keep)
	warnOfUnknownNodes(assessment, filter, selected)
	if len(selected) == 0 {
		return nil, fmt.Errorf("no node matches the filter %q, so nothing was changed", filter)
	}
	for _, n := range selected {
		names = append(names, n.Name)
	}
	return names, nil
}

func warnOfUnknownNodes(a *scoring.Assessment, filter string, selected []*scoring.Node) {
	for _, warning := range unknownNodeWarnings(a, filter, selected) {
		notef("warning: %s", warning)
	}
}

// unknownNodeWarnings names the nodes that a filter selected or left out although their data is missing, stale or incomplete.
func unknownNodeWarnings(a *scoring.Assessment, filter string, selected []*scoring.Node) (warnings []string) {
	decisions := map[*scoring.Node]string{}
	for _, n := range selected {
		decisions[n] = "selected"
	}
	type doubt struct{ decision, why string }
	byDoubt := map[doubt][]string{}
	unknownColumn := table.Unknown(present.Nodes(), filter)
	for _, n := range a.Nodes {
		d := doubt{decision: cmp.Or(decisions[n], "left out")}
		if column := unknownColumn(n); column != "" {
			d.why = column + " is unknown or stale"
		} else if action.Unreadable(a, n.Name) {
			d.why = "some readings are missing"
		} else {
			continue
		}
		byDoubt[d] = append(byDoubt[d], n.Name)
	}
	for d, names := range byDoubt {
		warnings = append(warnings, fmt.Sprintf("the filter %s %s, where %s", d.decision, hostlist.Fold(names), d.why))
	}
	slices.Sort(warnings)
	return warnings
}
