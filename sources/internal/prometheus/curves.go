package prometheus

import (
	"context"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	promapi "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"

	"gpuctl/internal/cluster"
)

// Curves is the source of the past of whatever is being plotted.
type Curves struct {
	source *Source

	subject cluster.Subject // last asked for, and what came of it
	span    time.Duration
	askedAt time.Time
	err     error
}

// Curves returns a source that shares this one's client.
func (s *Source) Curves() *Curves { return &Curves{source: s} }

const (
	curvePoints = 240
	finestStep  = 15 * time.Second
)

// Poll implements the Source contract. It asks once for each plot, and again when that is a step or a minute old.
func (c *Curves) Poll(ctx context.Context, want cluster.Want) (cluster.Update, error) {
	p := want.Plot
	if p == nil {
		return cluster.Update{}, nil
	}
	if err := tooLarge(p, want.Known); err != nil {
		return cluster.Update{}, err
	}
	step := max(finestStep, p.Span/curvePoints).Truncate(time.Second)
	if p.Subject == c.subject && p.Span == c.span && want.Now.Sub(c.askedAt) < max(step, time.Minute) && (c.err != nil || want.Known.Curves != nil) {
		return cluster.Update{}, c.err
	}
	c.subject, c.span, c.askedAt = p.Subject, p.Span, want.Now
	curves := &cluster.Curves{
		Subject: p.Subject, Span: p.Span, From: want.Now.Add(-p.Span).Truncate(step), Step: step,
		Origin: &cluster.Origin{Source: source, Via: "a range query", At: want.Now, TTL: time.Hour, Monitored: true},
	}
	if c.err = c.source.trace(ctx, want, curves); c.err != nil {
		return cluster.Update{}, c.err
	}
	return cluster.Update{Curves: curves}, nil
}

// tooLarge spares the server, which holds every point of every GPU while it aggregates
// them, and gpuctl, which gets them all where only some of a node's GPUs count.
func tooLarge(p *cluster.Plot, known *cluster.Snapshot) error {
	const mostWhole, mostShared = 1024, 128
	nodes, most := len(p.Nodes), mostWhole
	if p.Nodes == nil {
		for _, n := range known.Nodes {
			if shouldHaveGPUs(n) {
				nodes++
			}
		}
	}
	if p.GPUs != nil {
		most = mostShared
	}
	if nodes <= most {
		return nil
	}
	return cluster.Absent(fmt.Sprintf("the past of %s is too much to ask of Prometheus", cluster.Count(nodes, "node")))
}

// A tracing is one plot being read.
type tracing struct {
	*Source
	plot   *cluster.Plot
	names  *names
	within promapi.Range
}

func (s *Source) trace(ctx context.Context, want cluster.Want, into *cluster.Curves) error {
	s.api.align(ctx, want.Now)
	gpuSeries := s.selector(s.seriesOf(cluster.UtilPercent, cluster.TempCelsius))
	current, err := s.query(ctx, s.by()+" ("+gpuSeries+")")
	if err != nil {
		return err
	}
	t := &tracing{s, want.Plot, newNames(want.Known, s.nodeLabels, current), promapi.Range{Start: into.From, End: want.Now, Step: into.Step}}
	for _, part := range []struct {
		wanted  bool
		series  string
		queries func(matchers []string) map[cluster.Gauge]string
	}{
		{t.plot.Port == nil, gpuSeries, t.gpuQueries},
		{t.plot.GPUs == nil, s.selector(portSeriesFor(cluster.TxBytes)), t.portQueries},
	} {
		if !part.wanted {
			continue
		}
		matchers, found, err := t.nodeMatchers(ctx, part.series)
		if err != nil {
			return err
		}
		if !found {
			continue
		}
		for gauge, query := range part.queries(matchers) {
			if into.Values[gauge], err = t.read(ctx, gauge, query); err != nil {
				return err
			}
			into.Queries[gauge] = query
		}
	}
	return nil
}

// nodeMatchers picks the plot's nodes by the values that the server itself has for them, at any time in the range.
func (t *tracing) nodeMatchers(ctx context.Context, series string) (matchers []string, found bool, err error) {
	if t.plot.Nodes == nil {
		return nil, true, nil
	}
	for _, label := range t.nodeLabels {
		values, _, _, err := t.api.LabelValues(ctx, string(label), []string{series}, t.within.Start.Add(t.api.skew()), t.within.End.Add(t.api.skew()))
		if err != nil {
			return nil, false, t.explain(ctx, err)
		}
		var wanted []string
		for _, value := range values {
			if slices.Contains(t.plot.Nodes, t.names.node(model.Metric{label: value})) {
				wanted = append(wanted, regexp.QuoteMeta(string(value)))
			}
		}
		if wanted != nil {
			return []string{string(label) + "=~" + strconv.Quote(strings.Join(wanted, "|"))}, true, nil
		}
	}
	return nil, false, nil
}

// read returns nil if there is no value at all. The server has aggregated already, unless only some of a node's GPUs count.
func (t *tracing) read(ctx context.Context, gauge cluster.Gauge, query string) ([]float64, error) {
	value, _, _, err := t.api.QueryRange(ctx, query, t.within)
	matrix, ok := value.(model.Matrix)
	if !ok || err != nil {
		return nil, t.explain(ctx, err)
	}
	if t.plot.GPUs != nil {
		matrix = slices.DeleteFunc(matrix, func(s *model.SampleStream) bool {
			return !slices.ContainsFunc(t.plot.GPUs[t.names.node(s.Metric)], func(g *cluster.KnownGPU) bool { return isOf(s.Metric, g) })
		})
	}
	if len(matrix) == 0 {
		return nil, nil
	}
	points := int(t.within.End.Sub(t.within.Start)/t.within.Step) + 1
	values, counts := make([]float64, points), make([]float64, points)
	for _, series := range matrix {
		for _, sample := range series.Values {
			switch i, v := int((sample.Timestamp.Time().Sub(t.within.Start)+t.within.Step/2)/t.within.Step), float64(sample.Value); {
			case i < 0 || i >= points || math.IsNaN(v):
			case gauge == cluster.GaugeTemp:
				values[i], counts[i] = max(values[i], v), 1
			default:
				values[i], counts[i] = values[i]+v, counts[i]+1
			}
		}
	}
	for i := range values {
		values[i] /= counts[i] // NaN where there is none
	}
	return values, nil
}

// isOf goes by UUID where the series has one, since indices shift when a GPU is lost.
func isOf(series model.Metric, g *cluster.KnownGPU) bool {
	if uuid := series["UUID"] + series["uuid"]; uuid != "" {
		return strings.HasSuffix(strings.ToLower(g.UUID), strings.ToLower(string(uuid)))
	}
	return string(series["gpu"]+series["ordinal"]+series["gpu_id"]) == strconv.Itoa(g.Index)
}
