package tui

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/charmbracelet/x/ansi"

	"gpuctl/cluster"
	"gpuctl/internal/history/recording"
	"gpuctl/internal/history/replay"
	"gpuctl/scoring"
	"gpuctl/test/expect"
)

// replaying runs a story on a recording of one minute, from 14:00, in which a GPU fails.
func replaying(t *testing.T, warning string, steps func(*cockpit)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		r, err := recording.Open("../test/compat/testdata/format1/demo.rec")
		expect.OK(t, err)
		t.Cleanup(func() { _ = r.Close() })
		p := replay.NewPlayer(r, r.Cluster, warning, scoring.DefaultSettings())
		go p.Run(t.Context()) // the bubble waits for it
		m, err := newModel(t.Context(), Options{Seat: Seat{Cluster: p.Subscribe(), ReadOnly: true}, Player: p, Look: Look{Theme: "auto"}}, time.Now)
		expect.OK(t, err)
		steps((&cockpit{t: t, model: m, engine: p.Engine}).resize(120, 40).playFor(0))
	})
}

func (c *cockpit) playFor(d time.Duration) *cockpit {
	time.Sleep(d)
	synctest.Wait()
	c.model.Update(changedMsg{of: c.model})
	return c
}

func TestKeysControlAReplay(t *testing.T) {
	replaying(t, "", func(c *cockpit) {
		c.sees("playing 1x Dec 01 14:00:00")
		c.playFor(3 * time.Second).press("p").playFor(time.Minute).sees("paused 1x Dec 01 14:00:03")
		c.press(".").playFor(0).sees("14:00:13").press(", ,").playFor(0).sees("paused 1x Dec 01 14:00:00")
		c.press("N").sees("no earlier incident")
		c.press("n").playFor(0).sees("gpu0005", "fell off the bus", "stalls 16 GPUs")
		c.press("<").playFor(0)
		expect.Equal(t, strings.Contains(c.screen(), "fell off"), false)
		c.press("] ] ] ] [ p").playFor(time.Second).sees("playing 10x Dec 01 14:00:10")
		c.playFor(time.Minute).sees("the end", "fell off the bus").press("n").sees("no later incident")
		c.press("p").playFor(0).sees("playing 10x Dec 01 14:00:00")
	})
}

func TestTheReplayBarFitsAndShowsIncidentsAndWarnings(t *testing.T) {
	replaying(t, "night.rec was cut short", func(c *cockpit) {
		for _, width := range []int{minWindowWidth, 80, 300} {
			bar := c.resize(width, 24).sees("night.rec was cut short").model.replayBar()[0]
			expect.Equal(t, ansi.StringWidth(bar), width)
			expect.Contains(t, ansi.Strip(bar), c.model.state.palette.Glyphs.Broken, c.model.state.palette.Glyphs.Mark, "0s of ")
		}
	})
}

func TestSeekGoesToAnIncidentThatItOffers(t *testing.T) {
	replaying(t, "", func(c *cockpit) {
		seek := replayCommands(c.model.opts)[0]
		_, err := seek.do(c.model, seek.choices(c.model, "")[2])
		expect.OK(t, err)
		c.playFor(0).sees("fell off the bus")
		_, err = seek.do(c.model, "soon")
		expect.Fails(t, err, `"soon"`, "14:05", "start or end")
	})
}

func TestPositions(t *testing.T) {
	start := time.Date(2026, 12, 1, 23, 30, 0, 0, time.UTC)
	s := cluster.Playback{Start: start, At: start.Add(10 * time.Minute), End: start.Add(time.Hour)}
	for text, minutes := range map[string]float64{"start": 0, "end": 60, "20m": 20, "+90s": 11.5, "-5m": 5, "50%": 30, "23:45": 15, "00:10:30": 40.5} {
		to, err := parsePosition(text, s)
		expect.OK(t, err)
		expect.Equal(t, to.Sub(start).Minutes(), minutes)
	}
	for text, why := range map[string]string{
		"": "not a position", "+": "not a position", "NaN%": "not a position", "150%": "not a position", "25:00": "not a position",
		"12:00": "from 23:30:00 to 00:30:00", "2h": "outside",
	} {
		_, err := parsePosition(text, s)
		expect.Fails(t, err, why)
	}
}
