package tutorial

import (
	"fmt"
	"math"
	"strings"
	"time"
	"unicode"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
	"gpuctl/internal/present/table"
	"gpuctl/tui/internal/draw"
)

// messageTime is how long a message from a simulated person stays in the panel.
const messageTime = time.Minute

// Draw returns the lines of the panel, for a window of the given size.
// The panel has a heading and no frame, so that it takes few lines. It leaves more than half of the window to the page.
func (t *Tutorial) Draw(p *draw.Palette, width, height int) []string {
	e := t.exercise
	if t.hidden || e == nil {
		return nil
	}
	text := p.NewText(width)
	if e.Message != "" && t.cockpit.Screen().Now.Sub(e.MessageAt) < messageTime {
		text.Wrap(p.Bright.Of(e.Message))
	}
	title, keys := e.Title, "{hint} hint  {tour} tour"
	switch {
	case t.tour != nil:
		title, keys = t.writeTour(text)
	case t.hint > 0 && !t.solved():
		title, keys = fmt.Sprintf("%s: hint %d of %d", title, t.hint, len(e.Hints)), "{hint} next hint"
		if t.hint == len(e.Hints) {
			keys = "{hint} back to the task"
		}
		text.Wrap(t.withKeys(p, p.Text, e.Hints[t.hint-1])...)
	case e.Debrief != nil:
		title, keys = "Debrief: "+e.Name, "{palette}inject starts a new exercise"
		writeDebrief(text, e.Debrief, t.hintsUsed)
	default:
		text.Wrap(t.withKeys(p, p.Text, e.Brief)...)
	}
	text.Truncate(max(1, height*2/5-1))
	return append([]string{heading(p, width, title, t.withKeys(p, p.Dim, keys+"  {coach} hide"))}, text.Lines()...)
}

// heading returns a rule with the title on its left. It has the keys on its right, if they fit.
func heading(p *draw.Palette, width int, title string, keys []draw.Span) string {
	rule := func(n int) draw.Span { return p.Accent.Of(strings.Repeat("━", n)) }
	line := draw.NewLine(width).Add(rule(1)).Space(1).Add(p.Title.Of(title)).Space(1)
	if gap := line.Room() - draw.Width(keys...) - 3; gap > 0 {
		line.Add(rule(gap)).Space(1).Add(keys...).Space(1)
	}
	return line.Add(rule(line.Room())).String()
}

// withKeys returns text in a style. It replaces each binding's name in braces with the binding's key.
func (t *Tutorial) withKeys(p *draw.Palette, style draw.Style, text string) (spans []draw.Span) {
	for text != "" {
		words, rest, found := strings.Cut(text, "{")
		name, rest, _ := strings.Cut(rest, "}")
		spans = append(spans, style.Of(words))
		text = strings.TrimLeftFunc(rest, unicode.IsLetter) // a command stays with its key, so that no line breaks between them
		if found {
			spans = append(spans, p.Accent.Of(t.cockpit.KeyLabel(name)+strings.TrimSuffix(rest, text)))
		}
	}
	return spans
}

func writeDebrief(t *draw.Text, d *cluster.Debrief, hintsUsed int) {
	writeResult(t, d, hintsUsed)
	if n := len(d.HealthyDrained); n > 0 {
		cost := gpuHours(d.HealthyGPUHours) + " of that loss"
		if math.Round(d.HealthyGPUHours) <= 0 {
			cost = "nothing yet, but the GPUs will be idle when the jobs end"
		}
		t.Hang(t.Badge(table.Warning), t.Warning.Of("Draining "+textfmt.Count(n, "healthy node")+" costs "+cost+"."))
	}
	t.Wrap(t.Text.Of(d.Lesson))
}

func writeResult(t *draw.Text, d *cluster.Debrief, hintsUsed int) {
	tone, outcome := table.Good, "Fixed in "
	switch {
	case !d.Fixed:
		tone, outcome = table.Quiet, "Ended after "
	case !d.Acted:
		tone, outcome = table.Warning, "It ended by itself after "
	}
	lost, untreated := math.Round(d.LostGPUHours), math.Round(d.UntreatedGPUHours)
	saved := gpuHours(untreated-lost) + " saved"
	if lost > untreated {
		tone, saved = table.Warning, gpuHours(lost-untreated)+" worse than doing nothing"
	}
	hints := ", without a hint"
	if hintsUsed > 0 {
		hints = ", with " + textfmt.Count(hintsUsed, "hint")
	}
	t.Hang(t.Badge(tone), t.Bright.Of(outcome+textfmt.Duration(d.Took)+hints+": "+saved+"."),
		t.Dim.Of(fmt.Sprintf(" GPU-hours lost over the next %s: %s, or %s if you had done nothing.",
			textfmt.Duration(d.Horizon), textfmt.Thousands(int(lost)), textfmt.Thousands(int(untreated)))))
}

func gpuHours(hours float64) string { return textfmt.Count(int(math.Round(hours)), "GPU-hour") }
