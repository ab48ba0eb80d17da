package tui

import (
	"fmt"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"gpuctl/internal/present"
	"gpuctl/tui/internal/draw"
)

func clusterBindings(opts Options) []binding {
	if opts.Fleet == nil {
		return nil
	}
	return []binding{{
		name: "clusters", keys: []string{"F"}, label: "F", hint: "clusters",
		help:      "list the clusters side by side, to go to another",
		available: func(m *model) bool { return !m.on(kindClusters) },
		do:        func(m *model, _ string) tea.Cmd { return m.toggleClustersPage() },
	}}
}

func clusterCommands(opts Options) []command {
	if opts.Fleet == nil {
		return nil
	}
	return []command{{
		name: "cluster", help: "go to another cluster, or list them all",
		choices: func(*model, string) []string { return opts.Fleet.Names() },
		do: func(m *model, name string) (tea.Cmd, error) {
			switch {
			case name == "":
				return m.toggleClustersPage(), nil
			case !slices.Contains(opts.Fleet.Names(), name):
				return nil, fmt.Errorf("there is no cluster %q; choose from %s", name, strings.Join(opts.Fleet.Names(), ", "))
			default:
				return m.switchTo(name), nil
			}
		},
	}}
}

// toggleClustersPage opens or closes the list of clusters.
// It clears the marks, which on that page would seem to belong to the selected cluster.
func (m *model) toggleClustersPage() tea.Cmd {
	if m.on(kindClusters) {
		m.back()
		return nil
	}
	m.state.marked.clear()
	opening := m.openInBackground()
	m.openPage(clustersPage(m.state, m.clusters))
	return opening
}

func clustersPage(s *viewState, f *clusterSet) *page {
	clusters := newTable(s, tableSpec[present.ClusterRow]{
		title: "Clusters", columns: present.ClusterColumns(), minRows: 6,
		rows:   f.rows,
		key:    func(m present.ClusterRow) string { return m.Name },
		prefer: func(m present.ClusterRow) bool { return m.Name == s.clusterName() },
	})
	return &page{
		id: pageID{kind: kindClusters}, title: "Clusters", help: clustersHelp,
		blocks: []block{clusters, detail(clusters, "Selected", 8, writeClusterSummary)},
	}
}

func (f *clusterSet) rows() []present.ClusterRow {
	rows := make([]present.ClusterRow, len(f.entries))
	for i, entry := range f.entries {
		rows[i].Name = entry.name
		switch {
		case entry.model != nil:
			rows[i].Assessment = entry.model.opts.Cluster.Latest()
		case entry.opening || entry.err == nil:
			rows[i].Problem = "logging in…"
		default:
			rows[i].Problem = entry.err.Error()
		}
	}
	return rows
}

func writeClusterSummary(t *draw.Text, m present.ClusterRow) {
	if trouble := m.Note(); trouble != "" {
		t.Field("Note", t.Warning.Of(trouble))
	}
	if m.Assessment == nil {
		t.Field("Enter", t.Dim.Of("logs in; the login may ask for a password or a second factor"))
	}
	for _, line := range present.Status() {
		if line.Title != "" && m.Readable() {
			_, text := line.Cell(m.Assessment)
			t.Field(line.Title, t.Text.Of(text))
		}
	}
}
