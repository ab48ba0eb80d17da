package tui

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"gpuctl/cluster"
	"gpuctl/test/expect"
)

func TestAChartMarksFaultsDrainsAndCheckpoints(t *testing.T) {
	story(t, setup{withJobLog: true}, func(c *cockpit) {
		c.pause().press("D").observe(cluster.Update{}).press("c").sees("chart of "+faulty, "last 15m", "fell off the bus", faulty+": drain")
		c.press("t").sees("last 2h")
		lane := strings.Split(c.screen(), "\n")[3]
		expect.Equal(t, []bool{strings.Contains(lane, "+"), strings.Contains(lane, "✖")}, []bool{true, true})
	})
}

func TestAChartIsFilledFromMonitoringAndKeepsItsGaps(t *testing.T) {
	story(t, setup{}, func(c *cockpit) {
		c.selectNode("gpu0002").press("c :").write("range 10h").press("enter")
		curves := &cluster.PlotData{
			Subject: cluster.Subject{Node: "gpu0002"}, Span: 10 * time.Hour, Origin: &cluster.Origin{Source: "prometheus"},
			From: time.Now().Add(-10 * time.Hour), Step: time.Hour,
		}
		// Half of the H100's rated 1,830 MHz, then a gap.
		curves.Values[cluster.GaugeMFU] = slices.Concat(slices.Repeat([]float64{915}, 4), slices.Repeat([]float64{math.NaN()}, 7))
		curves.Queries[cluster.GaugeMFU] = "avg(tensor * clock)"
		c.observe(cluster.Update{PlotData: curves}).sees("~50.0% prometheus")

		subject, _ := c.model.state.chartSubject(c.viewer, curves.Subject, c.model.state.timeRange)
		points := subject.Series(c.model.state.Assessment)[0].Points
		expect.Equal(t, points[0].Y, 50)
		expect.Equal(t, math.IsNaN(points[len(points)/2].Y), true)
		c.press("y").copied("avg(tensor * clock)")

		c.press("t") // data that was read for one range is not used for another
		expect.Equal(t, strings.Contains(c.screen(), "prometheus"), false)
	})
}

func TestEnterOnAHeadlineFigureExplainsIt(t *testing.T) {
	story(t, setup{}, func(c *cockpit) {
		c.press("l l").sees("> GPUs").press("enter").sees("in jobs + free + set aside + out of service", "= 512, on 64 nodes", "scheduler: simulation")
		c.press("esc l enter").sees("tensor activity × SM clock", "× H100, rated 990 TFLOP/s at 1,830 MHz")
		c.press("esc l enter").sees("productive GPU-hours ÷", "accounting: simulation")
		c.press("esc l enter").sees("Kaplan–Meier", "still waiting")
		c.press("7 e").sees("mean of the categories", "security")
	})
}
