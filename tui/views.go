package tui

import (
	"slices"
	"unicode/utf8"

	tea "charm.land/bubbletea/v2"

	"gpuctl/internal/present"
)

// A view is a top-level page, with a tab.
type view struct {
	open func(*viewState) *page
	key  string // the digit from 1 to 9 or the default key that shows it; empty for none
	// name is the name of the binding of a key that users can change. The digits from 1 to 9 have none.
	name string
}

// views lists the views in the order of their tabs.
var views = []view{
	{open: overview, key: "1"},
	{open: findingsView, key: "W", name: bindingFindings},
	{open: nodesView, key: "2"},
	{open: jobsView, key: "3"},
	{open: queueView, key: "4"},
	{open: fabricView, key: "5"},
	{open: goodputView, key: "6"},
	{open: scorecardView, key: "7"},
	{open: eventsView, key: "8"},
	{open: sourcesView, key: "9"},
	{open: lemonsView, key: "0", name: "lemons"},
	{open: repairsView, key: "P", name: bindingRepairs},
}

// viewBindings returns one binding for all the digits from 1 to 9, and one for each other view that has a key.
func viewBindings() []binding {
	digits := binding{help: "go to a view", do: func(m *model, key string) tea.Cmd {
		m.showView(slices.IndexFunc(views, func(v view) bool { return v.key == key }))
		return nil
	}}
	var named []binding
	for i, v := range views {
		if v.name != "" {
			named = append(named, binding{
				name: v.name, keys: []string{v.key}, label: v.key, yields: true,
				help: "go to the " + present.Capitalised(v.name) + " view",
				do:   noCmd(func(m *model) { m.showView(i) }),
			})
		} else if v.key != "" {
			digits.keys = append(digits.keys, v.key)
		}
	}
	digits.label = "1-" + digits.keys[len(digits.keys)-1]
	return append([]binding{digits}, named...)
}

// viewKey returns the key that shows a view, or "" if it has none of one character.
func (m *model) viewKey(view int) string {
	v := views[view]
	if v.name == "" {
		return v.key
	}
	if key := m.state.keys[v.name]; utf8.RuneCountInString(key) == 1 {
		return key
	}
	return ""
}
