package tui

import (
	"context"
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"gpuctl/tui/internal/tutorial"
)

// A model is the Bubble Tea model of one cluster. It routes messages to the pages and to the action controller.
type model struct {
	opts     Options
	done     <-chan struct{}
	state    *viewState
	bindings []binding

	viewPages []*page
	view      int
	navigated bool    // the user has given input, or has already been taken to their own jobs
	stack     []*page // the navigation stack, from the view to the page on screen

	clusters       *clusterSet // nil unless several clusters are configured
	actions        *actionController
	tutorial       *tutorial.Tutorial // nil outside the demo
	filterPrompt   *filterPrompt      // nil unless a filter is being typed
	commandPalette *commandPalette    // nil unless it is open

	notifier    *notifier
	critical    *criticalTracker
	latestCount findingCount // of the latest assessment, which a frozen screen does not show

	width, height int
}

type (
	// A changedMsg says that the cluster of a model has a new assessment.
	changedMsg struct {
		of    *model
		cache *derivedCache // may be nil
	}
	tickMsg struct{}
)

// newModel returns the model of the first cluster. It times key presses with wallClock, because the cluster's clock may run faster.
func newModel(ctx context.Context, opts Options, wallClock func() time.Time) (*model, error) {
	m, err := newClusterModel(ctx, opts, wallClock)
	if err == nil && opts.Fleet != nil {
		m.clusters = newClusterSet(m, func(opts Options) (*model, error) { return newClusterModel(ctx, opts, wallClock) })
	}
	return m, err
}

func newClusterModel(ctx context.Context, opts Options, wallClock func() time.Time) (*model, error) {
	s := &viewState{
		derivedCache: newDerivedCache(opts.Cluster.Latest()),
		cluster:      opts.Cluster,
		timeRange:    timeRanges[0],
		readOnly:     opts.ReadOnly,
	}
	s.user = func() string { return s.Snapshot.Site.User }
	if claimer, ok := opts.Executor.(Claimer); ok {
		s.user = claimer.User
	}
	s.clearActive()
	bound, err := boundKeys(opts)
	if err != nil {
		return nil, err
	}
	s.keys = keyLabels(bound)
	m := &model{opts: opts, done: ctx.Done(), state: s, bindings: bound, actions: newActionController(ctx, opts, s, wallClock)}
	m.notifier, m.critical = &notifier{wallClock: wallClock}, newCriticalTracker(s.Assessment, opts.Cluster.Now())
	m.latestCount = countFindings(s.Assessment)
	m.actions.openPage = m.openPage
	if err := m.applyTheme(); err != nil {
		return nil, err
	}
	if opts.Workshop != nil {
		m.tutorial = tutorial.New(opts.Workshop, tutorialCockpit{m}, opts.Tour)
	}
	for _, v := range views {
		m.viewPages = append(m.viewPages, v.open(s))
	}
	m.learnLastLook()
	m.showView(0)
	return m, nil
}

func (m *model) Init() tea.Cmd {
	cmds := []tea.Cmd{m.awaitChange, tick(), m.askBackground()}
	if m.opts.FleetFirst {
		m.navigated = true
		cmds = append(cmds, m.toggleClustersPage())
	}
	return tea.Batch(cmds...)
}

// awaitChange waits for a new assessment, and fills its cache. It runs outside the UI's goroutine.
func (m *model) awaitChange() tea.Msg {
	select {
	case <-m.opts.Cluster.Changed():
		return changedMsg{m, m.state.prepare(m.state.cluster.Latest())}
	case <-m.done:
		return nil
	}
}

// tick causes a frame every second, which updates the clock and the sources' ages.
func tick() tea.Cmd { return tea.Every(time.Second, func(time.Time) tea.Msg { return tickMsg{} }) }

func (m *model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	var cmd tea.Cmd
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		m.width, m.height = msg.Width, msg.Height
	case tea.BackgroundColorMsg:
		m.followBackground(msg)
	case changedMsg:
		if msg.of == m {
			m.load(msg.cache)
		} else if m.on(kindClusters) {
			m.reload()
		}
		m.watchFindings(msg.of)
		cmd = tea.Batch(msg.of.awaitChange, m.ring())
	case tea.EnvMsg:
		m.notifier.env = msg
	case openedMsg:
		cmd = m.addCluster(msg)
	case tickMsg:
		m.opts.Cluster.Focus(m.page().nodesInView())
		cmd = tea.Batch(tick(), m.ring())
	case tea.KeyPressMsg:
		cmd = m.press(msg)
	case tea.MouseMsg:
		cmd = m.mouse(msg)
	case tea.PasteMsg: // pasted text goes to a text field, and is never treated as keys
		m.typeIn(msg)
	case repairEndedMsg:
		m.actions.showRepairEnd(msg)
		m.reload()
	case resultMsg:
		cmd = msg()
		m.state.frozen = false // a frozen screen would hide the change
		m.reload()
	}
	if m.tutorial != nil {
		m.updateTutorial()
	}
	if m.clusters != nil {
		return m.clusters.shown, cmd
	}
	return m, cmd
}

func (m *model) reload() { m.load(nil) }

// load shows the latest assessment. It uses the cache d, which may be nil, if that is for the latest assessment.
func (m *model) load(d *derivedCache) {
	if m.state.frozen {
		return
	}
	m.learnLastLook()
	before := m.page().selection().node
	if latest := m.opts.Cluster.Latest(); d != nil && d.Assessment == latest {
		m.state.setCache(d)
	} else if m.state.Assessment != latest {
		m.state.setCache(newDerivedCache(latest))
	}
	if !m.navigated && m.state.ownJobsFirst() {
		m.navigated = true
		m.showView(m.viewIndex(kindJobs))
	}
	m.loadPage()
	if before != "" && m.page().selection().node != before {
		m.actions.selectionChanged()
	}
}

func (m *model) press(key tea.KeyPressMsg) tea.Cmd {
	name := key.String()
	m.navigated = true
	at := slices.IndexFunc(m.bindings, func(b binding) bool { return slices.Contains(b.keys, name) })
	switch {
	case name == "ctrl+c":
		return tea.Quit
	case m.actions.trackKey(name, at >= 0 && m.bindings[at].name == bindingDrainNow):
		return nil
	case m.actions.dialog != nil:
		return m.actions.pressInDialog(key)
	case m.filterPrompt != nil:
		if m.filterPrompt.press(key) {
			m.filterPrompt = nil
		}
		return nil
	case m.commandPalette != nil:
		return m.pressInCommandPalette(key)
	}
	m.actions.clearNotice()
	m.actions.setSelectedFinding(m.page().selection().finding)
	if at < 0 {
		return nil
	}
	return m.bindings[at].do(m, name)
}

func (m *model) typeIn(paste tea.PasteMsg) {
	switch {
	case m.actions.dialog != nil:
		m.actions.dialog.Type(paste)
	case m.filterPrompt != nil:
		m.filterPrompt.typeIn(paste)
	case m.commandPalette != nil:
		m.commandPalette.typeIn(m, paste)
	}
}

func (m *model) toggleFreeze() {
	m.state.frozen = !m.state.frozen
	if m.state.frozen {
		m.state.clearActive() // newer assessments are not shown, so nothing is derived from them
	}
	m.reload()
}
