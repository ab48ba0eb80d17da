package tui

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
	"gpuctl/internal/present"
)

// A command is an entry of the command palette. The user types its name, a space and an argument.
type command struct {
	name, help    string
	needsFullName bool // it runs only when its whole name is typed, or it is picked from the list
	// choices returns completions for the argument typed so far. It is nil if there are none to offer.
	choices func(m *model, typed string) []string
	// do runs the command. The user sees its error, which should name the mistake and list the valid choices.
	do func(m *model, argument string) (tea.Cmd, error)
}

func commands(opts Options) []command {
	return slices.Concat(navigationCommands(), clusterCommands(opts), programCommands(opts), lookCommands(), replayCommands(opts), tutorialCommands(opts))
}

// errorOnly adapts a function that returns only an error to the type of a command's do.
func errorOnly(to func(m *model, argument string) error) func(*model, string) (tea.Cmd, error) {
	return func(m *model, argument string) (tea.Cmd, error) { return nil, to(m, argument) }
}

// findChoice returns the index of the first choice that begins with word, ignoring case.
func findChoice(what, word string, choices []string) (int, error) {
	if at := slices.IndexFunc(choices, func(c string) bool { return strings.HasPrefix(strings.ToLower(c), strings.ToLower(word)) }); at >= 0 {
		return at, nil
	}
	return 0, fmt.Errorf("there is no %s %q; choose from %s", what, word, strings.Join(choices, ", "))
}

func names[T any](all []T, name func(T) string) []string {
	list := make([]string, len(all))
	for i, entry := range all {
		list[i] = name(entry)
	}
	return list
}

func navigationCommands() []command {
	always := func(choices []string) func(*model, string) []string {
		return func(*model, string) []string { return choices }
	}
	colourings := names(present.Colourings(), func(c present.Colouring) string { return c.Name })
	groupings := names(present.Groupings(), func(g present.Grouping) string { return g.Name })
	figures := names(present.Headlines(), present.Headline.String)
	toMap := func(m *model) {
		if !onMap(m) {
			m.openMap()
		}
		m.page().load()
	}
	return []command{
		{name: "map", help: "colour the fleet map by a figure", choices: always(colourings), do: errorOnly(func(m *model, word string) error {
			at, err := findChoice("colouring", word, colourings)
			if err == nil {
				m.state.mapOptions.colour = at
				toMap(m)
			}
			return err
		})},
		{name: "group", help: "group the fleet map's nodes", choices: always(groupings), do: errorOnly(func(m *model, word string) error {
			at, err := findChoice("grouping", word, groupings)
			if err == nil {
				m.state.mapOptions.group = at
				toMap(m)
			}
			return err
		})},
		{name: "chart", help: "plot the cluster, or a node or a job", choices: (*model).nodeAndJobNames, do: errorOnly((*model).chartOf)},
		{name: "range", help: "set the charts' time range", choices: always([]string{"15m", "1h", "6h", "24h", "7d"}), do: errorOnly((*model).setTimeRange)},
		{name: "explain", help: "show how a figure is calculated", choices: always(figures), do: errorOnly(func(m *model, word string) error {
			at, err := findChoice("figure", word, figures)
			if err == nil {
				m.openPage(explainPage(m.state, present.Headlines()[at]))
			}
			return err
		})},
		{name: "job", help: "open a running or ended job by its id", do: errorOnly(func(m *model, id string) error {
			if id == "" || strings.ContainsRune(id, ' ') {
				return errors.New("job needs one id, such as job 88213")
			}
			m.openPage(jobOrArrayPage(m.state, id))
			return nil
		})},
		{name: "help", help: "show help for this view", do: errorOnly(func(m *model, _ string) error { m.toggleHelp(); return nil })},
		{name: "quit", help: "leave the cockpit", do: func(*model, string) (tea.Cmd, error) { return tea.Quit, nil }},
	}
}

func (m *model) nodeAndJobNames(typed string) []string {
	if typed == "" {
		return nil
	}
	return names(m.matchNodesAndJobs(typed), func(s suggestion) string { return s.text })
}

func (m *model) chartOf(name string) error {
	var of cluster.Subject
	switch j := m.state.Snapshot.Job(name); {
	case m.state.Node(name) != nil:
		of.Node = name
	case j != nil:
		of.Part = j.Key.ID
	case name != "":
		return fmt.Errorf("there is no node or job %q; leave it out for the whole cluster", name)
	}
	m.openPage(plotPage(m.state, of))
	return nil
}

func (m *model) setTimeRange(text string) error {
	const shortest, longest = 5 * time.Minute, 90 * 24 * time.Hour
	span, err := textfmt.ParseDuration(text)
	if err != nil || span < shortest || span > longest {
		return fmt.Errorf("range needs a time from 5m to 90d, such as 6h, not %q", text)
	}
	m.state.timeRange = span
	m.loadPage()
	return nil
}
