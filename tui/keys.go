package tui

import (
	"math"
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"gpuctl/internal/present/table"
)

// A binding is a key and its action. One table of bindings serves key dispatch, the footer and the help.
type binding struct {
	name  string // the name in the config's keys section
	keys  []string
	label string // how the keys are shown
	help  string
	// yields is set if the user's own key or command replaces this one, where any other would be refused as a duplicate.
	// A new binding must set it, so that every config stays valid.
	yields bool

	hint      string            // its text in the footer; empty to leave it out
	available func(*model) bool // reports whether the footer shows it now; nil for always

	do func(m *model, key string) tea.Cmd
}

// The names of the bindings that other code refers to.
const (
	bindingAllJobs    = "all-jobs"
	bindingArray      = "array"
	bindingBack       = "back"
	bindingCopyScreen = "copy-screen"
	bindingDrainNow   = "drain-now"
	bindingFindings   = "findings"
	bindingLastLooked = "last-looked"
	bindingMark       = "mark"
	bindingNextView   = "next-view"
	bindingRepairs    = "repairs"
	bindingStep       = "step"
)

// noCmd adapts a function that returns no command to the type of a binding's do.
func noCmd(act func(*model)) func(*model, string) tea.Cmd {
	return func(m *model, _ string) tea.Cmd {
		act(m)
		return nil
	}
}

func (b *binding) isAvailable(m *model) bool {
	return len(b.keys) > 0 && (b.available == nil || b.available(m))
}

// bindings returns the bindings in the order of the footer. A narrow footer drops the later ones first.
func bindings(opts Options) []binding {
	last := []binding{
		{name: "help", keys: []string{"?"}, label: "?", help: "help for this view", hint: "help", do: noCmd((*model).toggleHelp)},
		{name: "quit", keys: []string{"q"}, label: "q", help: "quit", hint: "quit", do: func(*model, string) tea.Cmd { return tea.Quit }},
	}
	return opts.makeRoom(slices.Concat(viewBindings(), navigationBindings(), tutorialBindings(opts), replayBindings(opts),
		modeBindings(opts), jobBindings(), actionBindings(), markBindings(), claimBindings(),
		clusterBindings(opts), viewingBindings(), lastLookBindings(), programBindings(opts), last))
}

func navigationBindings() []binding {
	const far = math.MaxInt32
	move := func(rows func(*model) int) func(*model, string) tea.Cmd {
		return noCmd(func(m *model) { m.page().move(rows(m)) })
	}
	return []binding{
		{name: bindingNextView, keys: []string{"tab"}, label: "tab", help: "next view", do: noCmd(func(m *model) { m.showView(m.view + 1) })},
		{
			name: "previous-view", keys: []string{"shift+tab"}, label: "shift+tab",
			help: "previous view",
			do:   noCmd(func(m *model) { m.showView(m.view - 1) }),
		},
		{
			name: "down", keys: []string{"j", "down"}, label: "j ↓",
			help: "move down, and on into the next table",
			do:   move(func(*model) int { return 1 }),
		},
		{name: "up", keys: []string{"k", "up"}, label: "k ↑", help: "move up", do: move(func(*model) int { return -1 })},
		{
			name: "page-down", keys: []string{"pgdown", "ctrl+f"}, label: "pgdn ctrl+f",
			help: "move a page down",
			do:   move(func(m *model) int { return m.height * 2 / 3 }),
		},
		{
			name: "page-up", keys: []string{"pgup", "ctrl+b"}, label: "pgup ctrl+b",
			help: "move a page up",
			do:   move(func(m *model) int { return -m.height * 2 / 3 }),
		},
		{name: "top", keys: []string{"g", "home"}, label: "g", help: "go to the first row", do: move(func(*model) int { return -far })},
		{name: "bottom", keys: []string{"G", "end"}, label: "G", help: "go to the last row", do: move(func(*model) int { return far })},
		{
			name: "right", keys: []string{"l", "right"}, label: "l →",
			help: "move right, or to the next table",
			do:   noCmd(func(m *model) { m.page().step(1) }),
		},
		{
			name: "left", keys: []string{"h", "left"}, label: "h ←",
			help: "move left, or to the previous table",
			do:   noCmd(func(m *model) { m.page().step(-1) }),
		},
		{
			name: "open", keys: []string{"enter"}, label: "enter", hint: "open",
			help:      "open what is selected; on the Overview, also explain a figure",
			available: func(m *model) bool { s := m.page().selection(); return s.open != nil || s.cluster != "" },
			do:        func(m *model, _ string) tea.Cmd { return m.open() },
		},
		{
			name: bindingBack, keys: []string{"esc", "backspace"}, label: "esc", hint: "back",
			help:      "clear the filter, go back, clear the marks, or dismiss \"since you last looked\"",
			available: func(m *model) bool { return len(m.stack) > 1 },
			do:        noCmd((*model).back),
		},
	}
}

// onBlock fills in a binding that works only when the focused block implements T.
func onBlock[T any](b binding, act func(*model, T)) binding {
	b.available = func(m *model) bool {
		_, ok := m.page().focusedBlock().(T)
		return ok
	}
	b.do = noCmd(func(m *model) {
		if block, ok := m.page().focusedBlock().(T); ok {
			act(m, block)
		}
	})
	return b
}

func viewingBindings() []binding {
	return []binding{
		{
			name: "filter", keys: []string{"/"}, label: "/", hint: "filter",
			help:      "filter the table by words, nodes or values, such as gpu[01-04] temp>80",
			available: func(m *model) bool { _, ok := m.page().focusedBlock().(filterable); return ok },
			do:        noCmd((*model).openFilterPrompt),
		},
		{
			name: "palette", keys: []string{":"}, label: ":", hint: "go to",
			help: "go to any view, node or job, or run a command",
			do:   noCmd((*model).openCommandPalette),
		},
		{
			name: "map", keys: []string{"m"}, label: "m", hint: "map",
			help:      "show the fleet map, and highlight the selected job's nodes",
			available: func(m *model) bool { return !onMap(m) },
			do:        noCmd((*model).openMap),
		},
		{
			name: "chart", keys: []string{"c"}, label: "c", hint: "chart",
			help:      "chart the selected node, GPU or job, or else the cluster",
			available: func(m *model) bool { return m.page().plot == nil },
			do:        noCmd((*model).openPlot),
		},
		{
			name: "explain", keys: []string{"e"}, label: "e", hint: "explain",
			help:      "explain the figures: formula, inputs, sources and commands",
			available: func(m *model) bool { return m.on(kindOverview) || m.page().figures != nil },
			do:        noCmd((*model).explain),
		},
		onBlock(binding{name: "sort", keys: []string{"s"}, label: "s", help: "sort by the next column", hint: "sort"},
			func(_ *model, l sortable) { l.SortNext() }),
		onBlock(binding{name: "reverse", keys: []string{"S"}, label: "S", help: "reverse the sort"},
			func(_ *model, l sortable) { l.Reverse() }),
		{
			name: bindingAllJobs, keys: []string{"a"}, label: "a", hint: "all/mine",
			help:      "show everyone's jobs, or only your own",
			available: func(m *model) bool { return m.on(kindJobs) },
			do:        noCmd((*model).toggleOwnJobs),
		},
		{
			name: bindingStep, keys: []string{"i"}, label: "i", hint: "srun…",
			help:      "read your job's GPUs from inside it, with srun, or stop doing so",
			available: (*model).offersStep,
			do:        noCmd((*model).toggleStep),
		},
		{
			name: "copy", keys: []string{"y"}, label: "y", hint: "copy",
			help:      "copy the nodes' names, the job's id, or the commands shown",
			available: func(m *model) bool { return m.page().commands != nil && m.page().commands() != nil },
			do:        (*model).copySelection,
		},
		{name: bindingCopyScreen, keys: []string{"Y"}, label: "Y", help: "copy the screen as text", do: (*model).copyScreen},
		{
			name: "refresh", keys: []string{"r"}, label: "r",
			help: "refresh the scheduler and Prometheus; on the scorecard, also run the probes again",
			do:   noCmd((*model).refresh),
		},
	}
}

// modeBindings control the map, the charts and freezing. They come early in the footer, because they are the main keys of their pages.
func modeBindings(opts Options) []binding {
	all := []binding{
		{
			name: "range", keys: []string{"t"}, label: "t", hint: "range",
			help:      "change the period that charts and sparklines cover",
			available: func(m *model) bool { return m.page().plot != nil },
			do:        noCmd((*model).nextTimeRange),
		},
		{
			name: "color", keys: []string{"v"}, label: "v", hint: "colour",
			help:      "colour the map by the next figure",
			available: onMap,
			do:        noCmd(func(m *model) { m.state.mapOptions.colour++ }),
		},
		{
			name: "group", keys: []string{"V"}, label: "V", hint: "group",
			help:      "group the map by name, partition, rack or switch",
			available: onMap,
			do:        noCmd(func(m *model) { m.state.mapOptions.group++; m.page().load() }),
		},
	}
	if opts.Player == nil {
		all = slices.Insert(all, 0, binding{
			name: "freeze", keys: []string{"p"}, label: "p", hint: "unfreeze",
			help:      "freeze or unfreeze the screen; polling continues",
			available: func(m *model) bool { return m.state.frozen },
			do:        noCmd((*model).toggleFreeze),
		})
	}
	return all
}

func (m *model) open() tea.Cmd {
	switch s := m.page().selection(); {
	case s.cluster != "":
		return m.switchTo(s.cluster)
	case s.open != nil:
		m.page().move(0) // pin the cursor, so that it is on the same item when the user comes back
		m.openPage(s.open())
	}
	return nil
}

// timeRanges are the periods that the range key steps through.
var timeRanges = []time.Duration{15 * time.Minute, 2 * time.Hour, 24 * time.Hour, 7 * 24 * time.Hour}

func (m *model) nextTimeRange() {
	m.state.timeRange = timeRanges[(slices.Index(timeRanges, m.state.timeRange)+1)%len(timeRanges)]
	m.loadPage()
}

func (m *model) refresh() {
	m.opts.Cluster.Refresh()
	if m.onScorecard() {
		m.opts.Cluster.Reprobe()
	}
	m.actions.notify(table.Quiet, "Refreshing.")
}
