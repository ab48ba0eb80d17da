package prometheus

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	promapi "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
)

// Plots is the source of the history of whatever is being plotted.
type Plots struct {
	source *Source
	recent map[plotKey]plotRead // one for each plot that a viewer has asked for lately
}

type plotKey struct {
	subject cluster.Subject
	span    time.Duration
}

type plotRead struct {
	expires time.Time
	err     error
}

// Plots returns a source that shares this one's client.
func (s *Source) Plots() *Plots { return &Plots{source: s, recent: map[plotKey]plotRead{}} }

const (
	plotPoints = 240
	finestStep = 15 * time.Second
)

// Poll implements the Source contract. It reads a plot once, and again after one step or one minute, whichever is longer.
func (c *Plots) Poll(ctx context.Context, req cluster.PollRequest) (cluster.Update, error) {
	p := req.Plot
	if p == nil {
		return cluster.Update{}, nil
	}
	if err := tooLarge(p, req.Snapshot); err != nil {
		return cluster.Update{}, err
	}
	maps.DeleteFunc(c.recent, func(_ plotKey, r plotRead) bool { return !req.Now.Before(r.expires) })
	key := plotKey{p.Subject, p.Span}
	if last, ok := c.recent[key]; ok && (last.err != nil || req.Snapshot.PlotData != nil) {
		return cluster.Update{}, last.err
	}
	step := max(finestStep, p.Span/plotPoints).Truncate(time.Second)
	data, err := c.source.readPlot(ctx, req, step)
	c.recent[key] = plotRead{expires: req.Now.Add(max(step, time.Minute)), err: err}
	return cluster.Update{PlotData: data}, err
}

// tooLarge returns an error for a plot of too many nodes. The server holds every point of every GPU in memory while it aggregates them.
// If only some of a node's GPUs are plotted, gpuctl also receives every point, so the limit is lower.
func tooLarge(p *cluster.Plot, known *cluster.Snapshot) error {
	const maxWholeNodes, maxSharedNodes = 1024, 128
	nodes, maxNodes := len(p.Nodes), maxWholeNodes
	if p.Nodes == nil {
		for _, n := range known.Nodes {
			if shouldHaveGPUs(n) {
				nodes++
			}
		}
	}
	if p.GPUs != nil {
		maxNodes = maxSharedNodes
	}
	if nodes <= maxNodes {
		return nil
	}
	return cluster.Absent(fmt.Sprintf("the history of %s is too large for one Prometheus query", textfmt.Count(nodes, "node")))
}

// A plotReader reads one plot.
type plotReader struct {
	*Source
	plot     *cluster.Plot
	resolver *nodeResolver
	within   promapi.Range
}

func (s *Source) readPlot(ctx context.Context, req cluster.PollRequest, step time.Duration) (*cluster.PlotData, error) {
	now, err := s.readClock(ctx, req.Now)
	if err != nil {
		return nil, err
	}
	resolver, err := s.currentResolver(ctx, req.Snapshot, now.at)
	if err != nil {
		return nil, err
	}
	p := req.Plot
	t := &plotReader{s, p, resolver, promapi.Range{Start: s.clock.floor(req.Now.Add(-p.Span), step), End: s.clock.floor(req.Now, step), Step: step}}
	data := &cluster.PlotData{
		Subject: p.Subject, Span: p.Span, From: t.within.Start, Step: step,
		Origin: &cluster.Origin{Source: source, Via: "a range query", At: req.Now, TTL: time.Hour, Monitored: true},
	}
	if p.Port == nil {
		if err := t.readCurves(ctx, s.seriesOf(cluster.UtilPercent, cluster.TempCelsius), t.gpuCurves(), data); err != nil {
			return nil, err
		}
	}
	if p.GPUs == nil {
		if err := t.readCurves(ctx, portSeriesFor(cluster.TxBytes), t.portCurves(), data); err != nil {
			return nil, err
		}
	}
	return data, nil
}

// readCurves reads some curves into the plot's data. It finds the plot's nodes by the given series, which all of them must have.
func (t *plotReader) readCurves(ctx context.Context, series []string, curves []curve, into *cluster.PlotData) (err error) {
	var labels [][]nodeLabel
	if t.plot.Nodes != nil {
		labels, err = t.pastNodeLabels(ctx, t.resolver, t.plot.Nodes, series, span{t.within.Start, t.within.End})
		if err != nil {
			return err
		}
	}
	for _, g := range curves {
		parts := []*Source{t.Source}
		if t.plot.Nodes != nil {
			parts = t.narrow(labels, func(s *Source) bool { return len("count()")+len(g.devices(s)) <= maxQueryBytes })
		}
		into.Values[g.Gauge], into.Queries[g.Gauge], err = t.read(ctx, g, parts)
		if err != nil {
			return err
		}
	}
	return nil
}

// read returns a curve's values, or nil if it has none. The server aggregates them, unless only some of a node's GPUs are plotted.
func (t *plotReader) read(ctx context.Context, g curve, parts []*Source) (values []float64, query string, err error) {
	points := int(t.within.End.Sub(t.within.Start)/t.within.Step) + 1
	values, counts := make([]float64, points), make([]float64, points)
	reducer, add := "avg", func(i int, v float64) { values[i], counts[i] = values[i]+v, counts[i]+1 }
	weighted := !g.highest && len(parts) > 1 && t.plot.GPUs == nil // the parts have different numbers of devices, so their means cannot be averaged
	switch {
	case g.highest:
		reducer, add = "max", func(i int, v float64) { values[i], counts[i] = max(values[i], v), 1 }
	case weighted:
		reducer, add = "sum", func(i int, v float64) { values[i] += v }
	}
	if t.plot.GPUs != nil {
		reducer = ""
	}
	var queries []string
	for _, part := range parts {
		devices := "(" + g.devices(part) + ")"
		queries = append(queries, reducer+devices)
		err := t.eachPoint(ctx, reducer+devices, add)
		if err == nil && weighted {
			err = t.eachPoint(ctx, "count"+devices, func(i int, v float64) { counts[i] += v })
		}
		if err != nil {
			return nil, "", err
		}
	}
	query = strings.Join(queries, "\n")
	if slices.Max(counts) == 0 {
		return nil, query, nil
	}
	for i := range values {
		values[i] /= counts[i] // a point without samples becomes NaN
	}
	return values, query, nil
}

func (t *plotReader) eachPoint(ctx context.Context, query string, add func(point int, v float64)) error {
	matrix, err := t.queryRange(ctx, query, t.within)
	for _, series := range matrix {
		isPlotted := func(g *cluster.KnownGPU) bool { return isSeriesOf(series.Metric, g) }
		if t.plot.GPUs != nil && !slices.ContainsFunc(t.plot.GPUs[t.resolver.node(series.Metric)], isPlotted) {
			continue
		}
		for _, sample := range series.Values {
			if i, within := pointOf(sample, t.within); within && !math.IsNaN(float64(sample.Value)) {
				add(i, float64(sample.Value))
			}
		}
	}
	return err
}

// isSeriesOf reports whether a series is about g. It compares UUIDs if the series has one, because indices shift when a GPU is lost.
func isSeriesOf(series model.Metric, g *cluster.KnownGPU) bool {
	if uuid := series["UUID"] + series["uuid"]; uuid != "" {
		return strings.HasSuffix(strings.ToLower(g.UUID), strings.ToLower(string(uuid)))
	}
	return string(series["gpu"]+series["ordinal"]+series["gpu_id"]) == strconv.Itoa(g.Index)
}
