package tui

import (
	"fmt"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"gpuctl/cluster/textfmt"
	"gpuctl/internal/present"
	"gpuctl/internal/present/table"
	"gpuctl/scoring"
	"gpuctl/tui/internal/draw"
	"gpuctl/tui/internal/input"
)

// A commandPalette is the state of the open command palette.
type commandPalette struct {
	*input.Field
	suggestions []suggestion
	cursor      int
	picked      bool // the user has moved among the suggestions
	err         error
}

// A suggestion completes what has been typed.
type suggestion struct {
	text, help    string
	keywords      string // other text by which it can be found
	takesArgument bool
	needsFullName bool
	do            func(*model) (tea.Cmd, error)
}

const maxSuggestions = 8

func (m *model) openCommandPalette() {
	m.commandPalette = &commandPalette{Field: input.New("")}
	m.commandPalette.suggestions = m.suggest("")
}

func (c *commandPalette) typeIn(m *model, msg tea.Msg) {
	c.Update(msg)
	c.suggestions = m.suggest(strings.TrimLeft(c.Text(), " "))
	c.cursor, c.picked, c.err = 0, false, nil
}

func (m *model) pressInCommandPalette(key tea.KeyPressMsg) tea.Cmd {
	c := m.commandPalette
	switch name := key.String(); {
	case name == "esc", name == "backspace" && c.Text() == "":
		m.commandPalette = nil
	case name == "enter":
		cmd, err := m.runCommandPalette()
		c.err = err
		if err == nil {
			m.commandPalette = nil
		}
		return cmd
	case len(c.suggestions) > 0 && (name == "down" || name == "ctrl+n"):
		c.cursor, c.picked = (c.cursor+1)%len(c.suggestions), true
	case len(c.suggestions) > 0 && (name == "up" || name == "ctrl+p" || name == "shift+tab"):
		c.cursor, c.picked = (c.cursor+len(c.suggestions)-1)%len(c.suggestions), true
	case len(c.suggestions) > 0 && name == "tab":
		s := c.suggestions[c.cursor]
		c.Field = input.New(s.text)
		if s.takesArgument {
			c.Field = input.New(s.text + " ")
		}
		c.typeIn(m, nil)
	default:
		c.typeIn(m, key)
	}
	return nil
}

// runCommandPalette runs what was typed or picked. It first tries a command's argument exactly as typed.
// If that fails, and the first suggestion completes the argument, which may be empty, it runs the suggestion.
func (m *model) runCommandPalette() (tea.Cmd, error) {
	c, all := m.commandPalette, commands(m.opts)
	word, argument, _ := strings.Cut(c.Value(), " ")
	argument = strings.TrimSpace(argument)
	at := slices.IndexFunc(all, func(c command) bool { return strings.EqualFold(c.name, word) })
	switch {
	case c.picked:
		return c.suggestions[c.cursor].do(m)
	case c.Value() == "":
		return nil, nil
	case c.Value() == "q": // as in vi and k9s
		return tea.Quit, nil
	case at >= 0:
		cmd, err := all[at].do(m, argument)
		completes := len(c.suggestions) > 0 && strings.HasPrefix(strings.ToLower(c.suggestions[0].text), strings.ToLower(word+" "+argument))
		if err != nil && completes {
			return c.suggestions[0].do(m)
		}
		return cmd, err
	case len(c.suggestions) > 0 && c.suggestions[0].needsFullName:
		return nil, fmt.Errorf("%s runs a command of yours, so it needs its whole name; tab completes it", c.suggestions[0].text)
	case len(c.suggestions) > 0:
		return c.suggestions[0].do(m)
	default:
		known := names(all, func(c command) string { return c.name })
		return nil, fmt.Errorf("no view, node or job is called %q; the commands are %s", c.Value(), strings.Join(known, ", "))
	}
}

// suggest returns the views, commands, nodes and jobs that match the text.
// After a command's name and a space, it returns the choices for the command's argument.
func (m *model) suggest(typed string) (suggestions []suggestion) {
	word, argument, hasArgument := strings.Cut(typed, " ")
	for i, root := range m.viewPages {
		suggestions = append(suggestions, suggestion{text: root.title, help: "view " + m.viewKey(i), do: func(m *model) (tea.Cmd, error) {
			m.showView(i)
			return nil, nil
		}})
	}
	for _, c := range commands(m.opts) {
		with := func(argument string) func(*model) (tea.Cmd, error) {
			return func(m *model) (tea.Cmd, error) { return c.do(m, argument) }
		}
		if hasArgument && strings.EqualFold(c.name, word) {
			suggestions = nil
			argument = strings.TrimSpace(argument)
			if c.choices == nil {
				return nil
			}
			for _, choice := range c.choices(m, argument) {
				suggestions = append(suggestions, suggestion{text: choice, do: with(choice)})
			}
			suggestions = rankSuggestions(suggestions, argument)
			for i := range suggestions {
				suggestions[i].text = c.name + " " + suggestions[i].text
			}
			return suggestions
		}
		suggestions = append(suggestions, suggestion{text: c.name, help: c.help, takesArgument: c.choices != nil, needsFullName: c.needsFullName, do: with("")})
	}
	typed = strings.TrimSpace(typed)
	if typed != "" {
		suggestions = append(suggestions, m.matchNodesAndJobs(typed)...)
	}
	return rankSuggestions(suggestions, typed)
}

// matchNodesAndJobs returns the first few nodes and jobs that contain the text, and any whose name is exactly the text.
func (m *model) matchNodesAndJobs(typed string) (found []suggestion) {
	typed = strings.ToLower(typed)
	contains := func(text string) bool { return textfmt.ContainsFold(text, typed) }
	offer := func(room *int, name, alias string, describe func() (help, keywords string), open func(*viewState, string) *page) {
		if strings.EqualFold(name, typed) || *room > 0 && (contains(name) || contains(alias)) {
			*room--
			help, keywords := describe()
			found = append(found, suggestion{text: name, help: help, keywords: keywords, do: func(m *model) (tea.Cmd, error) {
				m.openPage(open(m.state, name))
				return nil, nil
			}})
		}
	}
	nodeRoom, jobRoom := maxSuggestions, maxSuggestions
	for _, n := range m.state.Nodes {
		offer(&nodeRoom, n.Name, "", func() (string, string) { return "node, " + present.HealthWord(n.Health), "" }, nodePage)
	}
	for _, j := range table.Keep(m.state.Jobs, func(j *scoring.Job) bool { return contains(j.ID) || contains(j.Name) }) {
		offer(&jobRoom, j.ID, j.Name, func() (string, string) { return "job " + j.Name + " of " + j.User, j.Name }, jobPage)
	}
	return found
}

// rankSuggestions drops the suggestions that do not match.
// It puts exact matches first, then those that begin with the text, then those that contain it.
func rankSuggestions(all []suggestion, typed string) []suggestion {
	const none = 3
	typed = strings.ToLower(typed)
	rank := func(s suggestion) int {
		switch text := strings.ToLower(s.text); {
		case text == typed:
			return 0
		case strings.HasPrefix(text, typed):
			return 1
		case strings.Contains(text, typed), strings.Contains(strings.ToLower(s.keywords), typed):
			return 2
		default:
			return none
		}
	}
	all = slices.DeleteFunc(all, func(s suggestion) bool { return rank(s) == none })
	slices.SortStableFunc(all, func(a, b suggestion) int { return rank(a) - rank(b) })
	return all
}

func (m *model) suggestionLines() (lines []string) {
	if m.commandPalette == nil || len(m.commandPalette.suggestions) == 0 {
		return nil
	}
	p, c := m.state.palette, m.commandPalette
	shown := min(len(c.suggestions), maxSuggestions, m.height/4)
	from, width := max(0, c.cursor-shown+1), 12
	for _, s := range c.suggestions[from:][:shown] {
		width = max(width, draw.Width(p.Text.Of(s.text))+2)
	}
	for i, s := range c.suggestions[from:][:shown] {
		l := draw.NewLine(m.width).Space(2)
		if from+i == c.cursor {
			l = p.SelectedLine(m.width).Add(p.Title.Of(p.Glyphs.Cursor)).Space(1)
		}
		lines = append(lines, l.Left(width, p.Bright.Of(s.text)).Add(p.Dim.Of(s.help)).String())
	}
	return lines
}

func (c *commandPalette) draw(p *draw.Palette, l *draw.Line) *draw.Line {
	l.Add(p.Accent.Of(":"))
	l.Add(c.Spans(p, l.Room(), true)...)
	if c.Value() == "" {
		l.Add(p.Dim.Of("a view, a node, a job or a command; tab completes, ↑ ↓ choose"))
	}
	return l
}
