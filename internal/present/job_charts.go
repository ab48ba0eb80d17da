package present

import (
	"fmt"
	"math"
	"slices"
	"time"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
	"gpuctl/internal/present/plot"
	"gpuctl/internal/present/table"
	"gpuctl/scoring"
)

// JobCharts returns charts of a job's MFU, step time and loss, where those are known.
// The X axis is the time, or the step if the log has no times.
// A long job's first chart is of its recent MFU alone, because a drop in the last minutes is a few dots in a chart of many hours.
func JobCharts(d *scoring.Dossier) []plot.Chart {
	const recent = 45 * time.Minute
	extended := *d
	extended.Past.MFU = mfuWithStall(d)
	charts, points := jobCharts(&extended, false), extended.Past.MFU
	if len(points) < 2 || points[0].At.IsZero() || points[len(points)-1].At.Sub(points[0].At) < 3*recent {
		return charts
	}
	from := points[len(points)-1].At.Add(-recent)
	at := slices.IndexFunc(points, func(p scoring.JobPoint) bool { return !p.At.Before(from) })
	zoom := charts[0]
	zoom.Title, zoom.Points, zoom.Note = "MFU since "+Clock(from, recent), zoom.Points[at:], ""
	zoom.X = func(v float64) string { return Clock(time.Unix(int64(v), 0), recent) }
	if len(zoom.Points) < 2 {
		return charts
	}
	charts[0].Title = "MFU over " + textfmt.Duration(points[len(points)-1].At.Sub(points[0].At).Round(time.Hour))
	return slices.Insert(charts, 0, zoom)
}

// mfuIsFromLog reports whether the history of a job's MFU comes from its log. The points from counters have no step.
func mfuIsFromLog(d *scoring.Dossier) bool {
	return d.Log != nil && len(d.Past.MFU) > 0 && d.Past.MFU[len(d.Past.MFU)-1].Step != 0
}

// mfuWithStall returns a job's MFU over time. A stalled job logs no steps, so its MFU is 0 from the first missing step until the log was read.
func mfuWithStall(d *scoring.Dossier) []scoring.JobPoint {
	points := d.Past.MFU
	if d.Recent.Activity != scoring.ActivityStalled || !mfuIsFromLog(d) || len(points) < 2 {
		return points
	}
	last := points[len(points)-1]
	due, read := last.At.Add(d.Past.Pace), d.Log.Origin.At
	if last.At.IsZero() || !read.After(due) {
		return points
	}
	first := scoring.JobPoint{At: due}
	if d.Log.StepsLag { // the job may have made steps that are not in the log yet
		first.Value = math.NaN()
	}
	return append(slices.Clip(points), first, scoring.JobPoint{At: read})
}

// lastAndMedian compares a chart's latest value with its median. It returns "" if the chart has no value.
func lastAndMedian(c *plot.Chart) string {
	values := knownValues(c.Points)
	if len(values) == 0 {
		return ""
	}
	last := values[len(values)-1]
	slices.Sort(values)
	return "latest " + c.Y(last) + ", median " + c.Y(values[len(values)/2])
}

// jobCharts can put the step on the X axis even if the log has times. It then leaves out an MFU that is from counters.
func jobCharts(d *scoring.Dossier, byStep bool) (charts []plot.Chart) {
	unit := "step "
	if d.Past.Unnumbered {
		unit = "line "
	}
	for _, c := range []struct {
		chart  plot.Chart
		points []scoring.JobPoint
	}{
		{plot.Chart{Title: "MFU", Y: wholePercent, Scale: plot.Zoomed}, d.Past.MFU},
		{plot.Chart{Title: "Step time", Y: significant(" s"), Scale: plot.Zoomed}, d.Past.StepSeconds},
		{plot.Chart{Title: "Loss", Y: significant(""), Scale: plot.Tight}, d.Past.Loss},
	} {
		if len(c.points) < 2 {
			continue
		}
		first, last := c.points[0], c.points[len(c.points)-1]
		if byStep && last.Step == 0 {
			continue
		}
		byTime := !byStep && !first.At.IsZero()
		c.chart.X = func(v float64) string { return unit + Whole(v) }
		if byTime {
			c.chart.X = func(v float64) string { return Clock(time.Unix(int64(v), 0), last.At.Sub(first.At)) }
		}
		for _, p := range c.points {
			x := float64(p.Step)
			if byTime {
				x = float64(p.At.UnixMilli()) / 1000
			}
			c.chart.Points = append(c.chart.Points, plot.Point{X: x, Y: p.Value})
		}
		if c.chart.Scale == plot.Zoomed { // a loss falls, so its median says nothing
			c.chart.Note = lastAndMedian(&c.chart)
		}
		charts = append(charts, c.chart)
	}
	return charts
}

// Clock formats a time for an axis that covers the given span.
func Clock(t time.Time, span time.Duration) string {
	switch {
	case span > 12*time.Hour:
		return t.Local().Format("2 Jan 15:04")
	case span < 5*time.Minute: // without seconds, the labels would repeat
		return t.Local().Format(time.TimeOnly)
	default:
		return t.Local().Format("15:04")
	}
}

// RunEnds returns the labels for the start and the end of a job's timeline. The job must have run.
func RunEnds(d *scoring.Dossier) (from, to string) {
	start, end := d.Run[0].Start, d.Run[len(d.Run)-1].Ends()
	span := end.Sub(start)
	if start.Local().Day() != end.Local().Day() { // show the dates
		span = max(span, 24*time.Hour)
	}
	return Clock(start, span), Clock(end, span)
}

// A MapCell is one GPU of a job's map.
type MapCell struct {
	Share float64    // its load, from 0 to 1; NaN if that is unknown or stale
	Tone  table.Tone // Warning or Broken for an outlier or a faulty GPU
}

// A MapNode is a job's GPUs on one node.
type MapNode struct {
	Name  string
	Cells []MapCell
}

// GoodMFU is the top of MFU's scale. The best large runs reach about this.
const GoodMFU = 60

// JobMap returns at most maxNodes of a job's nodes, and a caption that says what the cells show.
// The node with the outlier GPU is always included.
func JobMap(d *scoring.Dossier, maxNodes int) (nodes []MapNode, caption string) {
	outlier := 0
	for i, g := range d.Devices {
		if i == 0 || g.Node != d.Devices[i-1].Node {
			nodes = append(nodes, MapNode{Name: g.Node.Name})
		}
		cell := MapCell{Share: math.NaN()}
		if util := g.Current(cluster.UtilPercent); g.MFUPercent.Known && !g.MFUPercent.Stale {
			cell.Share = g.MFUPercent.Value / GoodMFU
		} else if util.Known() && !d.UtilPercent.Stale && !d.CountersMFU.Known {
			cell.Share = util.Value / 100
		}
		if g == d.Odd.GPU {
			outlier, cell.Tone = len(nodes)-1, table.Warning
		}
		if g.Health > scoring.HealthOK {
			cell.Tone = HealthTone(g.Health)
		}
		nodes[len(nodes)-1].Cells = append(nodes[len(nodes)-1].Cells, cell)
	}
	caption = "utilisation of each GPU"
	if d.CountersMFU.Known {
		caption = "MFU of each GPU"
	}
	if len(nodes) > maxNodes && maxNodes > 0 {
		caption += fmt.Sprintf(", on %d of %s", maxNodes, textfmt.Count(len(nodes), "node"))
		nodes = append(nodes[:maxNodes-1], nodes[max(maxNodes-1, outlier)])
	}
	return nodes, caption
}
