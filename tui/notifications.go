package tui

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
	"gpuctl/internal/present/table"
	"gpuctl/tui/internal/draw"
)

// minBellGap is the least time between two bells. The findings that appear meanwhile are announced together.
const minBellGap = 30 * time.Second

// A notifier rings the bell, and asks the terminal for a desktop notification. All clusters share one.
type notifier struct {
	wallClock  func() time.Time
	env        tea.EnvMsg
	first      string // describes the first finding that waits to be announced
	waiting    int
	quietUntil time.Time
}

func (n *notifier) add(text string) {
	n.first = cmp.Or(n.first, text)
	n.waiting++
}

// take returns the text of the next notification, or "" if none is due.
func (n *notifier) take() string {
	now := n.wallClock()
	if n.waiting == 0 || now.Before(n.quietUntil) {
		return ""
	}
	text := n.first
	if n.waiting > 1 {
		text = fmt.Sprintf("%s new critical findings. The first is on %s", textfmt.Thousands(n.waiting), text)
	}
	n.first, n.waiting, n.quietUntil = "", 0, now.Add(minBellGap)
	return text
}

// sequence returns the escape sequence of a desktop notification. Some terminals know both kinds and would show both, so it picks one.
func (n *notifier) sequence(text string) string {
	term := n.env.Getenv("TERM")
	sequence := ansi.Notify("gpuctl: " + text) // OSC 9
	if strings.HasPrefix(term, "rxvt") || strings.HasPrefix(term, "foot") || n.env.Getenv("VTE_VERSION") != "" || n.env.Getenv("KONSOLE_VERSION") != "" {
		sequence = "\x1b]777;notify;gpuctl;" + strings.ReplaceAll(text, ";", ",") + "\a"
	}
	if n.env.Getenv("TMUX") != "" || strings.HasPrefix(term, "tmux") {
		return ansi.TmuxPassthrough(sequence)
	}
	return sequence
}

// watchFindings takes the latest assessment of a cluster, which may be frozen or not on screen, and queues its new critical findings.
func (m *model) watchFindings(of *model) {
	a := of.opts.Cluster.Latest()
	if a == m.state.Assessment {
		of.latestCount = findingsCounted.of(m.state)
	} else {
		of.latestCount = countFindings(a)
	}
	if of.opts.Player != nil { // a recorded fault needs nobody's attention
		return
	}
	for i, f := range of.critical.update(a) {
		text := siteLabel(a.Snapshot) + ": " + f.Subject() + ", " + f.Summary + "; " + f.Cost
		m.notifier.add(text)
		if hidden := of != m || m.state.frozen; hidden && i == 0 && !m.actions.busy {
			m.actions.notify(table.Broken, "New on "+text)
		}
	}
}

// ring returns a command that announces the queued findings, or nil if nothing is due.
func (m *model) ring() tea.Cmd {
	text := m.notifier.take()
	if text == "" || m.opts.NoBell {
		return nil
	}
	return tea.Raw("\a" + m.notifier.sequence(m.escapeForTerminal(text)))
}

// title returns the terminal's title. It follows the cluster also while the screen is frozen.
func (m *model) title() string {
	counts := []string{m.latestCount.String()}
	if m.clusters != nil {
		for _, other := range m.clusters.entries {
			if other.model != nil && other.model != m && other.model.latestCount.critical > 0 {
				counts = append(counts, textfmt.Thousands(other.model.latestCount.critical)+" critical on "+other.name)
			}
		}
	}
	return m.escapeForTerminal(strings.TrimSpace("gpuctl "+siteLabel(m.state.Snapshot)) + ": " + strings.Join(counts, ", "))
}

// siteLabel names a cluster, and says if it is not a real one.
func siteLabel(s *cluster.Snapshot) string {
	switch s.Mode {
	case cluster.Demo:
		return s.Site.Name + " (simulation)"
	case cluster.Replay:
		return s.Site.Name + " (replay)"
	default:
		return s.Site.Name
	}
}

// escapeForTerminal makes text safe to put inside an escape sequence, and short enough for any terminal.
func (m *model) escapeForTerminal(text string) string {
	const maxWidth = 200
	text = ansi.Truncate(textfmt.Printable(text), maxWidth, "...")
	if m.opts.ASCII {
		return draw.ASCII(text)
	}
	return text
}
