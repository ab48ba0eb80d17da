package tui

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"time"

	tea "charm.land/bubbletea/v2"

	"gpuctl/internal/cluster"
	"gpuctl/internal/table"
	"gpuctl/scoring"
)

// A binding is a key and what it does. The one table of them serves dispatch, the footer and help.
type binding struct {
	name  string // by which a user rebinds it
	keys  []string
	label string // how the keys are shown
	help  string

	hint    string            // its word in the footer; empty to leave it out
	offered func(*model) bool // whether the footer shows it now; nil for always

	do func(m *model, key string) tea.Cmd
}

func does(act func(*model)) func(*model, string) tea.Cmd {
	return func(m *model, _ string) tea.Cmd {
		act(m)
		return nil
	}
}

func bindings(opts Options) []binding {
	const far = math.MaxInt32
	var digits []string
	for i := range views {
		digits = append(digits, strconv.Itoa(i+1))
	}
	move := func(rows func(*model) int) func(*model, string) tea.Cmd {
		return does(func(m *model) { m.page().move(rows(m)) })
	}
	onList := func(act func(*model, walkable)) func(*model, string) tea.Cmd {
		return does(func(m *model) {
			if l := m.page().list(); l != nil {
				act(m, l)
			}
		})
	}
	hasList := func(m *model) bool { return m.page().list() != nil }
	return slices.Concat([]binding{
		{keys: digits, label: "1-" + digits[len(digits)-1], help: "go to a view", do: func(m *model, key string) tea.Cmd {
			m.show(slices.Index(digits, key))
			return nil
		}},
		{keys: []string{"tab"}, label: "tab", help: "next view", do: does(func(m *model) { m.show(m.view + 1) })},
		{keys: []string{"shift+tab"}, label: "shift+tab", help: "previous view", do: does(func(m *model) { m.show(m.view - 1) })},
		{keys: []string{"j", "down"}, label: "j ↓", help: "down, and on into the next table", do: move(func(*model) int { return 1 })},
		{keys: []string{"k", "up"}, label: "k ↑", help: "up", do: move(func(*model) int { return -1 })},
		{keys: []string{"pgdown", "ctrl+f"}, label: "pgdn ctrl+f", help: "a page down", do: move(func(m *model) int { return m.height * 2 / 3 })},
		{keys: []string{"pgup", "ctrl+b"}, label: "pgup ctrl+b", help: "a page up", do: move(func(m *model) int { return -m.height * 2 / 3 })},
		{keys: []string{"g", "home"}, label: "g", help: "top of the table", do: move(func(*model) int { return -far })},
		{keys: []string{"G", "end"}, label: "G", help: "bottom of the table", do: move(func(*model) int { return far })},
		{keys: []string{"l", "right"}, label: "l →", help: "next table", do: does(func(m *model) { m.page().cross(1) })},
		{keys: []string{"h", "left"}, label: "h ←", help: "previous table", do: does(func(m *model) { m.page().cross(-1) })},
		{
			keys: []string{"enter"}, label: "enter", help: "open what is selected", hint: "open",
			offered: func(m *model) bool { return m.page().selection().open != nil }, do: does((*model).open),
		},
		{
			keys: []string{"esc", "backspace"}, label: "esc", help: "clear the filter, go back, or clear the marks", hint: "back",
			offered: func(m *model) bool { return len(m.trail) > 1 }, do: does((*model).back),
		},
	}, coachBindings(opts), replayBindings(opts), drainBindings(), []binding{
		{
			keys: []string{"/"}, label: "/", help: "filter the table: words, gpu[01-04], temp>80, user=ana", hint: "filter", offered: hasList,
			do: onList(func(m *model, l walkable) { m.prompt = newPrompt(m.scene, l) }),
		},
		{keys: []string{"s"}, label: "s", help: "sort by the next column", hint: "sort", offered: hasList, do: onList(func(_ *model, l walkable) { l.SortNext() })},
		{keys: []string{"S"}, label: "S", help: "reverse the sort", do: onList(func(_ *model, l walkable) { l.Reverse() })},
		{
			keys: []string{"a"}, label: "a", help: "show everyone's jobs, or only your own", hint: "all/mine",
			offered: func(m *model) bool { return m.page().title == jobsTitle }, do: does((*model).flipJobs),
		},
		{
			keys: []string{"i"}, label: "i", help: "read your job's GPUs from inside it, with srun, or stop doing so", hint: "srun…",
			offered: (*model).offersStep, do: does((*model).toggleStep),
		},
		{keys: []string{"t"}, label: "t", help: "change the time that MFU's sparklines cover", do: does((*model).nextSpan)},
		{keys: []string{"r"}, label: "r", help: "read the scheduler and Prometheus again soon; on the scorecard, probe again", do: does((*model).refresh)},
		{keys: []string{"?"}, label: "?", help: "this help", hint: "help", do: does((*model).toggleHelp)},
		{keys: []string{"q"}, label: "q", help: "quit", hint: "quit", do: func(*model, string) tea.Cmd { return tea.Quit }},
	})
}

func drainBindings() []binding {
	act := func(act func(*actor, []string) tea.Cmd) func(*model, string) tea.Cmd {
		return func(m *model, _ string) tea.Cmd { return act(m.actor, m.targets()) }
	}
	when := func(offered func(m *model, nodes []string) bool) func(*model) bool {
		return func(m *model) bool {
			nodes := m.targets()
			return !m.opts.ReadOnly && len(nodes) > 0 && offered(m, nodes)
		}
	}
	return []binding{
		{
			keys: []string{"D"}, label: "D", help: "drain at once, if a fresh finding says to; otherwise as d", hint: "drain",
			offered: when(func(m *model, nodes []string) bool { return m.actor.plainCase(nodes) }), do: act((*actor).drainNow),
		},
		{
			keys: []string{"d"}, label: "d", help: "drain, after showing the jobs, the reason and the command", hint: "drain…",
			offered: when(func(*model, []string) bool { return true }), do: act((*actor).drain),
		},
		{
			keys: []string{"u"}, label: "u", help: "undo the last drain", hint: "undo",
			offered: func(m *model) bool { return m.actor.undoable }, do: func(m *model, _ string) tea.Cmd { return m.actor.undo() },
		},
		{
			keys: []string{"U"}, label: "U", help: "return a node to service", hint: "undrain", do: act((*actor).undrain),
			offered: when(func(m *model, nodes []string) bool {
				n := m.scene.Node(nodes[0])
				return n != nil && !n.InService()
			}),
		},
		{
			keys: []string{"Q"}, label: "Q", help: "requeue a stalled job, after showing what it would lose", hint: "requeue…",
			offered: func(m *model) bool { return !m.opts.ReadOnly && m.stalledJob() != nil },
			do: func(m *model, _ string) tea.Cmd {
				return m.actor.requeue(cmp.Or(m.page().selection().job, m.stalledJob()))
			},
		},
		{
			keys: []string{"R"}, label: "R", help: "reboot a node once it is empty, after showing the command", hint: "reboot…",
			offered: when(func(m *model, nodes []string) bool { return m.actor.worst(nodes[0]) != nil }), do: act((*actor).reboot),
		},
		{
			keys: []string{"z"}, label: "z", help: "snooze a finding, or bring it back", hint: "snooze…",
			offered: func(m *model) bool { return m.finding() != nil }, do: func(m *model, _ string) tea.Cmd { return m.actor.snooze(m.finding()) },
		},
		{
			keys: []string{"space"}, label: "space", help: "mark a node, so that d, R and U act on several", hint: "mark",
			offered: when(func(*model, []string) bool { return true }), do: does((*model).mark),
		},
	}
}

func (m *model) open() {
	if open := m.page().selection().open; open != nil {
		m.page().move(0) // the cursor is to be on the same item on coming back
		m.enter(open())
	}
}

// targets returns the nodes that an action is for: those marked, or else the one selected.
func (m *model) targets() []string {
	var nodes []string
	for name := range m.scene.marked {
		nodes = append(nodes, name)
	}
	if node := m.page().selection().node; nodes == nil && node != "" {
		return []string{node}
	}
	slices.SortFunc(nodes, cluster.CompareNames)
	return nodes
}

// finding returns the finding selected, or else the costliest on the job or the node selected, or nil.
func (m *model) finding() *scoring.Finding {
	s := m.page().selection()
	if s.finding != nil {
		return s.finding
	}
	if found := slices.Concat(m.scene.findingsOf(s.job), m.scene.findingsOn(s.node)); len(found) > 0 {
		return found[0]
	}
	return nil
}

// stalledJob returns the job that the selection stands for, if a fault has stalled it, or nil.
func (m *model) stalledJob() *scoring.Job {
	if f := m.finding(); f != nil && f.Stalls() {
		return cmp.Or(m.page().selection().job, f.Jobs[0])
	}
	return nil
}

func (m *model) mark() {
	node := m.page().selection().node
	if m.scene.marked[node] {
		delete(m.scene.marked, node)
	} else if node != "" {
		m.scene.marked[node] = true
	}
	if l := m.page().list(); l != nil && m.page().node == "" {
		l.Move(1)
	}
}

// spans are the times that a sparkline can cover.
var spans = []time.Duration{15 * time.Minute, 2 * time.Hour, 24 * time.Hour}

func (m *model) nextSpan() {
	m.scene.span = spans[(slices.Index(spans, m.scene.span)+1)%len(spans)]
}

func (m *model) refresh() {
	if m.opts.Cluster.Refresh(); m.scoring() {
		m.opts.Cluster.Reprobe()
	}
	m.actor.say(table.Quiet, "Reading again as soon as each source may be.")
}
