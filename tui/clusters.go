package tui

import (
	"cmp"
	"io"
	"slices"

	tea "charm.land/bubbletea/v2"

	"gpuctl/internal/present/table"
)

// A Fleet is several named clusters.
type Fleet interface {
	// Names lists the clusters. It does not block.
	Names() []string
	// Open logs in to a cluster and begins to poll it. It may use the terminal only if ask is true.
	// Open may be called for several clusters at the same time.
	Open(name string, ask bool) (Seat, error)
}

// A clusterSet gives each cluster its own model.
// As a result, a mark, a dialog, a plan or an undo can never reach another cluster's executor.
type clusterSet struct {
	entries []*clusterEntry
	shown   *model
	build   func(Options) (*model, error)
}

type clusterEntry struct {
	name    string
	model   *model // nil until the login has succeeded
	opening bool
	err     error
}

type openedMsg struct {
	*clusterEntry
	seat     Seat
	err      error
	switchTo bool // the user asked to switch to this cluster
}

func newClusterSet(first *model, build func(Options) (*model, error)) *clusterSet {
	f := &clusterSet{shown: first, build: build}
	for _, name := range first.opts.Fleet.Names() {
		entry := &clusterEntry{name: name}
		f.entries = append(f.entries, entry)
		if name == first.state.clusterName() {
			entry.model = first
		}
	}
	return f
}

// openInBackground logs in to the clusters that need no password. It tries each cluster only once, so that it cannot lock an account.
func (m *model) openInBackground() tea.Cmd {
	var cmds []tea.Cmd
	fleet := m.opts.Fleet
	for _, entry := range m.clusters.entries {
		if entry.model == nil && !entry.opening && entry.err == nil {
			entry.opening = true
			cmds = append(cmds, func() tea.Msg {
				seat, err := fleet.Open(entry.name, false)
				return openedMsg{clusterEntry: entry, seat: seat, err: err}
			})
		}
	}
	return tea.Batch(cmds...)
}

func (m *model) addCluster(msg openedMsg) tea.Cmd {
	entry, opts := msg.clusterEntry, m.opts
	opts.Seat = msg.seat
	entry.opening, entry.err = false, msg.err
	if entry.err == nil {
		entry.model, entry.err = m.clusters.build(opts)
	}
	m.loadPage()
	if entry.err != nil {
		if msg.switchTo {
			m.actions.notify(table.Broken, entry.name+": "+entry.err.Error())
		}
		return nil
	}
	entry.model.clusters, entry.model.notifier = m.clusters, m.notifier
	if msg.switchTo {
		m.showCluster(entry.model)
	} else {
		entry.model.unloadPage() // it is not on screen
	}
	return entry.model.awaitChange
}

func (m *model) switchTo(name string) tea.Cmd {
	entry := m.clusters.entries[slices.Index(m.opts.Fleet.Names(), name)]
	switch {
	case m.actions.busy:
		m.actions.notify(table.Warning, "A change to "+m.state.clusterName()+" is under way. Switch clusters when it has finished.")
	case entry.model != nil:
		m.showCluster(entry.model)
	case entry.opening:
		m.actions.notify(table.Quiet, "Still logging in to "+name+".")
	default:
		l := &login{fleet: m.opts.Fleet, opened: openedMsg{clusterEntry: entry, switchTo: true}}
		entry.opening = true
		return tea.Exec(l, func(err error) tea.Msg {
			l.opened.err = cmp.Or(l.opened.err, err)
			return l.opened
		})
	}
	return nil
}

func (m *model) showCluster(next *model) {
	m.unloadPage()
	if m.on(kindClusters) {
		m.stack = m.stack[:len(m.stack)-1]
	}
	m.state.marked.clear()
	m.opts.Cluster.Focus(nil)
	m.opts.Cluster.Open("")
	m.opts.Cluster.Probe(false)
	m.opts.Cluster.Plot(nil)

	m.clusters.shown = next
	next.width, next.height = m.width, m.height
	next.opts.Look = m.opts.Look
	next.state.palette = m.state.palette
	next.state.frozen = false
	next.reload()
	next.openPage(next.page())
	next.actions.selectionChanged() // a D that follows at once was meant for the previous cluster
	next.actions.notify(table.Quiet, "This is "+next.state.clusterName()+".")
}

// A login opens a cluster while it has the terminal, so that SSH can ask for a password or a second factor.
type login struct {
	fleet  Fleet
	opened openedMsg
	out    io.Writer
}

func (*login) SetStdin(io.Reader)      {}
func (l *login) SetStdout(w io.Writer) { l.out = w }
func (*login) SetStderr(io.Writer)     {}

func (l *login) Run() error {
	_, _ = io.WriteString(l.out, "Logging in to "+l.opened.name+"…\n")
	l.opened.seat, l.opened.err = l.fleet.Open(l.opened.name, true)
	return nil
}
