package tui

import (
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"gpuctl/cluster/hostlist"
	"gpuctl/cluster/textfmt"
	"gpuctl/internal/present"
	"gpuctl/internal/present/table"
)

// A Program is a custom command from the user's config.
type Program struct {
	Name, Keys, Help string
	Script           string
	Needs            string // "node", "nodes" or "job" if one must be selected
	Safe             bool   // it changes nothing, so read-only mode allows it
}

// The values of [Program.Needs].
const (
	needsNode  = "node"
	needsNodes = "nodes"
	needsJob   = "job"
)

// A Launcher builds commands that take over the terminal while they run. Its methods do not start them.
type Launcher interface {
	// Shell logs in to a node.
	Shell(node string) (tea.ExecCommand, error)
	// Script runs a user's script. The environment tells the script what is selected.
	Script(script string, environment map[string]string) tea.ExecCommand
}

func programBindings(opts Options) []binding {
	all := []binding{{
		name: "shell", keys: []string{"!"}, label: "!", hint: "shell",
		help:      "open a shell on the selected node",
		available: func(m *model) bool { return m.whyNotAllowed(false) == "" && m.whyNotSelected(needsNode) == "" },
		do:        func(m *model, _ string) tea.Cmd { return m.shell() },
	}}
	for _, p := range opts.Programs {
		all = append(all, binding{
			name: p.Name, keys: strings.Fields(p.Keys), label: p.Keys, hint: p.Name,
			help:      p.Help,
			available: func(m *model) bool { return m.whyNotAllowed(p.Safe) == "" && m.whyNotSelected(p.Needs) == "" },
			do:        func(m *model, _ string) tea.Cmd { return m.launch(p) },
		})
	}
	return all
}

func programCommands(opts Options) []command {
	all := []command{{name: "shell", help: "open a shell on the selected node", do: func(m *model, _ string) (tea.Cmd, error) { return m.shell(), nil }}}
	for _, p := range opts.Programs {
		all = append(all, command{name: p.Name, help: p.Help, needsFullName: true, do: func(m *model, _ string) (tea.Cmd, error) { return m.launch(p), nil }})
	}
	return all
}

// whyNotAllowed says why no shell or custom command may run, or returns "" if one may.
func (m *model) whyNotAllowed(safe bool) string {
	switch {
	case m.opts.Launcher == nil:
		return "Shells and the config's commands need a live cluster, and this is a " + string(m.state.Snapshot.Mode) + "."
	case m.opts.ReadOnly && !safe:
		return "Read-only mode allows no shell, and only those of your commands that are marked safe."
	default:
		return ""
	}
}

// whyNotSelected says why the selection is not what a program needs, or returns "" if it is.
// Like a drain, it uses the marked nodes, or else the selected one.
func (m *model) whyNotSelected(need string) string {
	switch nodes := m.targets(); {
	case need == needsJob && m.page().selection().job == nil, need == needsNode && nodes == nil:
		return "That acts on a " + need + ". Select one first."
	case need == needsNodes && nodes == nil:
		return "That acts on nodes. Select one, or mark several."
	case need == needsNode && len(nodes) > 1:
		return "That acts on one node, and " + textfmt.Count(len(nodes), "node") + " are marked. Esc clears the marks."
	default:
		return ""
	}
}

// showRefusal shows the first reason that is not empty, and reports whether there was one.
func (m *model) showRefusal(reasons ...string) bool {
	at := slices.IndexFunc(reasons, func(why string) bool { return why != "" })
	if at >= 0 {
		m.actions.notify(table.Warning, reasons[at])
	}
	return at >= 0
}

func (m *model) shell() tea.Cmd {
	if m.showRefusal(m.whyNotAllowed(false), m.whyNotSelected(needsNode)) {
		return nil
	}
	node := m.targets()[0]
	login, err := m.opts.Launcher.Shell(node)
	if err != nil {
		m.actions.fail(err)
		return nil
	}
	return m.runInTerminal("the shell on "+node, login)
}

func (m *model) launch(p Program) tea.Cmd {
	if m.showRefusal(m.whyNotAllowed(p.Safe), m.whyNotSelected(p.Needs)) {
		return nil
	}
	s := m.page().selection()
	environment := map[string]string{"CLUSTER": m.state.clusterName(), "NODE": "", "NODES": hostlist.Fold(m.targets()), "JOB": ""}
	if nodes := m.targets(); len(nodes) == 1 {
		environment["NODE"] = nodes[0]
	}
	if s.job != nil {
		environment["JOB"] = s.job.ID
		if environment["NODES"] == "" {
			environment["NODES"] = hostlist.Fold(s.job.Nodes)
		}
	}
	return m.runInTerminal(p.Name, m.opts.Launcher.Script(p.Script, environment))
}

func (m *model) runInTerminal(what string, program tea.ExecCommand) tea.Cmd {
	return tea.Exec(program, func(err error) tea.Msg {
		return resultMsg(func() tea.Cmd {
			if err != nil {
				m.actions.notify(table.Warning, present.Capitalised(what)+" ended with "+err.Error()+".")
			}
			return nil
		})
	})
}
