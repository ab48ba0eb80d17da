package tui

import (
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"gpuctl/cluster"
	"gpuctl/internal/present/table"
)

// A Player controls the replay of a recording. None of its methods may block.
type Player interface {
	// Playback returns the state of the replay. It shows the effect of the other methods at once.
	Playback() cluster.Playback
	Pause(paused bool)
	SetSpeed(speed float64)
	// Seek goes to a time. For a time outside the recording, it goes to the nearer end.
	Seek(to time.Time)
}

// speeds are the playback speeds that the keys step through.
var speeds = []float64{0.25, 0.5, 1, 2, 5, 10, 30, 60, 300}

func replayBindings(opts Options) []binding {
	if opts.Player == nil {
		return nil
	}
	bind := func(name, key, help, hint string, act func(*model)) binding {
		return binding{name: name, keys: []string{key}, label: key, help: help, hint: hint, do: noCmd(act)}
	}
	skip := func(d time.Duration) func(*model) {
		return func(m *model) { m.opts.Player.Seek(m.opts.Player.Playback().At.Add(d)) }
	}
	return []binding{
		bind("replay-pause", "p", "pause or play the replay; at its end, start again", "play/pause", (*model).togglePlay),
		bind("replay-back", ",", "go back 10 seconds", "", skip(-10*time.Second)),
		bind("replay-forward", ".", "go forward 10 seconds", "+10s", skip(10*time.Second)),
		bind("replay-far-back", "<", "go back 5 minutes", "", skip(-5*time.Minute)),
		bind("replay-far-forward", ">", "go forward 5 minutes", "", skip(5*time.Minute)),
		bind("replay-slower", "[", "play slower", "", func(m *model) { m.shiftSpeed(-1) }),
		bind("replay-faster", "]", "play faster", "faster", func(m *model) { m.shiftSpeed(1) }),
		bind("next-incident", "n", "go to the next incident, and pause there", "incident", (*model).nextIncident),
		bind("previous-incident", "N", "go to the previous incident", "", (*model).previousIncident),
	}
}

func replayCommands(opts Options) []command {
	if opts.Player == nil {
		return nil
	}
	return []command{{
		name: "seek", help: "go to a time in the recording: 14:05, 20m, +90s, -5m, 50%, start or end",
		choices: func(m *model, _ string) []string {
			choices := []string{"start", "end"}
			for _, incident := range m.opts.Player.Playback().Incidents {
				// Round up to a whole second, so that the seek does not stop before the incident.
				choices = append(choices, incident.At.Add(time.Second-1).Format(time.TimeOnly))
			}
			return slices.Compact(choices)
		},
		do: func(m *model, argument string) (tea.Cmd, error) {
			to, err := parsePosition(argument, m.opts.Player.Playback())
			if err == nil {
				m.opts.Player.Seek(to)
			}
			return nil, err
		},
	}}
}

func (m *model) togglePlay() {
	s := m.opts.Player.Playback()
	if s.Paused && !s.At.Before(s.End) {
		m.opts.Player.Seek(s.Start)
	}
	m.opts.Player.Pause(!s.Paused)
}

func (m *model) shiftSpeed(by int) {
	at, _ := slices.BinarySearch(speeds, m.opts.Player.Playback().Speed)
	m.opts.Player.SetSpeed(speeds[max(0, min(at+by, len(speeds)-1))])
}

func (m *model) nextIncident() {
	s := m.opts.Player.Playback()
	switch at := slices.IndexFunc(s.Incidents, func(i cluster.Incident) bool { return i.At.After(s.At) }); {
	case at >= 0:
		m.goToIncident(s.Incidents[at])
	case s.Scanned.Before(s.End):
		m.actions.notify(table.Quiet, "No later incident so far; the recording is still being searched.")
	default:
		m.actions.notify(table.Quiet, "There is no later incident in this recording.")
	}
}

func (m *model) previousIncident() {
	s := m.opts.Player.Playback()
	for _, incident := range slices.Backward(s.Incidents) {
		if incident.At.Before(s.At) {
			m.goToIncident(incident)
			return
		}
	}
	m.actions.notify(table.Quiet, "There is no earlier incident in this recording.")
}

func (m *model) goToIncident(i cluster.Incident) {
	m.opts.Player.Pause(true)
	m.opts.Player.Seek(i.At)
	m.actions.notify(incidentTone(i), i.At.Format(time.TimeOnly)+" "+i.Summary)
}

func incidentTone(i cluster.Incident) table.Tone {
	if i.Severe {
		return table.Broken
	}
	return table.Warning
}
