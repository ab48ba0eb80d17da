package tui

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
)

// parsePosition parses the argument of the seek command. A relative step such as +90s may go past either end, as the keys do.
// Any other position must be inside the recording.
func parsePosition(text string, s cluster.Playback) (time.Time, error) {
	text = strings.TrimSpace(text)
	switch {
	case text == "start":
		return s.Start, nil
	case text == "end":
		return s.End, nil
	case strings.HasPrefix(text, "+"), strings.HasPrefix(text, "-"):
		if d, err := textfmt.ParseDuration(text[1:]); err == nil && text[0] == '-' {
			return s.At.Add(-d), nil
		} else if err == nil {
			return s.At.Add(d), nil
		}
	}
	to, understood := fixedPosition(text, s)
	switch {
	case !understood:
		return to, fmt.Errorf("%q is not a position in the recording; "+
			"give a time (14:05, 14:05:30), a length from the start (20m), a step (+90s, -5m), a share (50%%), start or end", text)
	case s.Start.Sub(to) >= time.Second || to.Sub(s.End) >= time.Second:
		return to, fmt.Errorf("%s is outside the recording, which runs for %s, from %s to %s",
			text, textfmt.Duration(s.End.Sub(s.Start)), s.Start.Format(time.TimeOnly), s.End.Format(time.TimeOnly))
	}
	return to, nil
}

func fixedPosition(text string, s cluster.Playback) (time.Time, bool) {
	if number, ok := strings.CutSuffix(text, "%"); ok {
		percent, err := strconv.ParseFloat(number, 64)
		return s.Start.Add(time.Duration(float64(s.End.Sub(s.Start)) * percent / 100)), err == nil && percent >= 0 && percent <= 100
	}
	for _, layout := range []string{time.TimeOnly, "15:04"} {
		if clock, err := time.Parse(layout, text); err == nil {
			return nearestDay(clock, s), true
		}
	}
	d, err := textfmt.ParseDuration(text)
	return s.Start.Add(d), err == nil
}

// nearestDay adds a date to a time of day.
// It uses the date of the current position, or the day after or before if only that is inside the recording.
func nearestDay(clock time.Time, s cluster.Playback) (to time.Time) {
	year, month, day := s.At.Date()
	for _, days := range []int{0, 1, -1} {
		to = time.Date(year, month, day+days, clock.Hour(), clock.Minute(), clock.Second(), 0, s.At.Location())
		if s.Start.Sub(to) < time.Second && to.Sub(s.End) < time.Second {
			break
		}
	}
	return to
}
