package prometheus

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	promapi "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"

	"gpuctl/internal/cluster"
)

// An Activity is the source of what each node's GPUs did in the past.
type Activity struct{ source *Source }

// Activity returns a source that shares this one's client.
func (s *Source) Activity() Activity { return Activity{s} }

// activityParts are the fields of a period. The server aggregates, so a reply has one series for each node.
var activityParts = []struct {
	metric  cluster.GPUMetric
	reducer string
	field   func(*cluster.Period) *float32
}{
	{cluster.UtilPercent, "max", func(p *cluster.Period) *float32 { return &p.PeakUtilPercent }},
	{cluster.UtilPercent, "avg", func(p *cluster.Period) *float32 { return &p.UtilPercent }},
	{cluster.TensorRatio, "avg", func(p *cluster.Period) *float32 { return &p.TensorRatio }},
	{cluster.ClockMHz, "avg", func(p *cluster.Period) *float32 { return &p.ClockMHz }},
	{cluster.PowerWatts, "avg", func(p *cluster.Period) *float32 { return &p.Watts }},
}

// Poll implements the Source contract. A report on one job covers that job's life, and all else the window.
func (a Activity) Poll(ctx context.Context, want cluster.Want) (cluster.Update, error) {
	if want.Known.Inventory == nil { // the size of the reply depends on it
		return cluster.Update{}, nil
	}
	if !want.Complete && serves(want.Known.Activity, want) {
		return cluster.Update{}, nil
	}
	a.source.api.align(ctx, want.Now)
	from, to := want.Now.Add(-want.Window), want.Now
	if r := want.Known.Record; want.Complete && r != nil && len(r.Attempts) > 0 && !r.Attempts[0].Start.IsZero() {
		from, to = r.Attempts[0].Start, cmp.Or(r.Attempts[len(r.Attempts)-1].End, to)
	}
	period := cluster.ActivityPeriod(to.Sub(from), len(want.Known.Nodes))
	periods := int(to.Sub(from)/period) + 1
	activity := &cluster.Activity{
		Origin: &cluster.Origin{Source: source, Via: "the past of the GPU exporter's series", At: want.Now, TTL: time.Hour + period/4, Monitored: true},
		From:   to.Truncate(time.Second).Add(-time.Duration(periods) * period), Period: period, Nodes: map[string][]cluster.Period{},
	}
	activity.Origin.Exact = a.query(cluster.UtilPercent, "max", period)
	// node_exporter's series may name only an address, which the GPUs' tie to a node.
	gpus, err := a.source.queryAt(ctx, a.source.by()+" ("+a.source.selector(a.source.seriesOf(cluster.UtilPercent))+")", time.Time{})
	if err != nil {
		return cluster.Update{}, err
	}
	names := newNames(want.Known, a.source.nodeLabels, gpus)
	if !want.ProbedSince.IsZero() { // a week is much to ask, and only the scorecard needs it
		activity.Weeks = a.source.weeks(ctx, names)
	}
	for _, part := range activityParts {
		value, _, _, err := a.source.api.QueryRange(ctx, a.query(part.metric, part.reducer, period), promapi.Range{Start: activity.At(1), End: activity.At(periods), Step: period})
		matrix, ok := value.(model.Matrix)
		if !ok || err != nil {
			return cluster.Update{}, a.source.explain(ctx, err)
		}
		for _, series := range matrix {
			node := names.node(series.Metric)
			if node == "" {
				continue
			}
			if activity.Nodes[node] == nil {
				activity.Nodes[node] = cluster.UnknownPeriods(periods)
			}
			for _, sample := range series.Values {
				// A value covers the period up to its time. One that a blank went into is absurd.
				const absurd = 1e5
				i, v := int((sample.Timestamp.Time().Sub(activity.From)+period/2)/period)-1, float64(sample.Value)
				if i >= 0 && i < periods && v >= 0 && v < absurd {
					*part.field(&activity.Nodes[node][i]) = float32(v)
				}
			}
		}
	}
	return cluster.Update{Activity: activity}, nil
}

// serves reports whether what is held will do. The server goes through every sample in the
// window, which in a large fleet is much work for a little more of one long period.
func serves(held *cluster.Activity, want cluster.Want) bool {
	const long = time.Hour
	return held != nil && held.Period > long && held.Origin.Age(want.Now) < held.Period/4 && (held.Weeks != nil || want.ProbedSince.IsZero())
}

// query wants samples from both halves of a period, so that a few beside a gap do not stand for all of it.
//
// A mean is of samples, and not of series: an exporter that labels a GPU with its pod or job
// begins a new series with each, and a minute of one must not weigh as much as an hour of the next.
func (a Activity) query(metric cluster.GPUMetric, reducer string, period time.Duration) string {
	s := a.source
	// Prometheus 2 puts a sample at either end in a range, so the halves are kept a moment apart.
	whole, half, offset := model.Duration(period), model.Duration(period/2), model.Duration(period/2+time.Millisecond)
	var terms []string
	for _, name := range s.seriesOf(metric) {
		selector, sum, scale := s.selector([]string{name}), s.aggregate("sum"), s.series[name].scale
		samples := fmt.Sprintf("(%[1]s (count_over_time(%[2]s[%[3]s])) + %[1]s (count_over_time(%[2]s[%[3]s] offset %[4]s)))", sum, selector, half, offset)
		if reducer == "max" {
			terms = append(terms, fmt.Sprintf("(%s (max_over_time(%s[%s])) * %v and %s)", s.by(), selector, whole, scale, samples))
		} else {
			terms = append(terms, fmt.Sprintf("(%s (sum_over_time(%s[%s])) * %v / %s)", sum, selector, whole, scale, samples))
		}
	}
	return strings.Join(terms, " or ")
}
