package tui

import (
	"slices"

	"gpuctl/cluster"
)

// A pageID identifies a page. The title is only for people: a node could have the same name as a view.
type pageID struct {
	kind    pageKind
	subject string // tells apart the pages of one kind, such as by a node's name
}

type pageKind uint8

const (
	// The views.
	kindOverview pageKind = iota + 1
	kindFindings
	kindNodes
	kindJobs
	kindQueue
	kindFabric
	kindGoodput
	kindScorecard
	kindEvents
	kindSources
	kindLemons
	kindRepairs

	// The pages that open on top of a view.
	kindArray
	kindAttempts
	kindChart
	kindClusters
	kindComparison
	kindCriteria
	kindCriterion
	kindDevice
	kindExplain
	kindFinding
	kindHelp
	kindJob
	kindLastLook
	kindMap
	kindNode
	kindNodeList
	kindOutput
	kindPorts
	kindQueueGroup
	kindRepair
	kindTable
)

// page returns the page on screen.
func (m *model) page() *page { return m.stack[len(m.stack)-1] }

// on reports whether the page on screen is of a kind.
func (m *model) on(kind pageKind) bool { return m.page().id.kind == kind }

// viewIndex returns the position of a view among the tabs.
func (m *model) viewIndex(kind pageKind) int {
	return slices.IndexFunc(m.viewPages, func(p *page) bool { return p.id.kind == kind })
}

// showView empties the navigation stack, and shows a view. The index wraps around at both ends.
func (m *model) showView(view int) {
	m.view = (view + len(m.viewPages)) % len(m.viewPages)
	m.unloadPage()
	m.stack, m.state.markedJobs = nil, nil // in another view, the count of marks must be one of nodes
	m.openPage(m.viewPages[m.view])
}

// unloadPage drops the rows of the page on screen, which would keep their whole assessment in memory.
// It also stops the page's values from being derived for the next assessment.
func (m *model) unloadPage() {
	if len(m.stack) > 0 {
		m.page().unload()
	}
	m.state.clearActive()
}

// openPage pushes a page on the navigation stack. If the stack already has that page, it returns there, so the stack never has a loop.
func (m *model) openPage(p *page) {
	m.unloadPage()
	if at := slices.IndexFunc(m.stack, func(earlier *page) bool { return earlier.id == p.id }); at >= 0 {
		m.stack = m.stack[:at+1]
		if p.replaces {
			m.stack[at] = p
		}
	} else {
		m.stack = append(m.stack, p)
	}
	m.opts.Cluster.Open(m.page().job)
	if c, ok := m.opts.Cluster.(Comparer); ok {
		c.Compare(m.page().otherJob)
	}
	m.opts.Cluster.Probe(m.onScorecard())
	m.loadPage()
}

func (m *model) loadPage() {
	var plotted *cluster.Plot
	m.page().load()
	if m.page().plot != nil {
		plotted = m.page().plot()
	}
	m.opts.Cluster.Plot(plotted)
}

// back clears a filter if there is one. Otherwise it closes the page, or on a view it clears the marks.
// On the Overview without marks, it dismisses "since you last looked".
func (m *model) back() {
	switch list := m.page().filterOf(filtered); {
	case list.Filter() != "":
		_ = list.SetFilter("") // an empty filter is always valid
	case len(m.stack) > 1:
		m.openPage(m.stack[len(m.stack)-2])
	case m.on(kindOverview) && m.state.lastLook.onOverview() && m.state.marked.len() == 0:
		m.state.lastLook.dismissed = true
	default:
		m.state.marked.clear()
		m.state.markedJobs = nil
	}
}
