package prometheus

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	promapi "github.com/prometheus/client_golang/api/prometheus/v1"

	"gpuctl/cluster"
)

// An Activity is the source of what each node's GPUs did in the past.
type Activity struct {
	source                      *Source
	reportValues, cockpitValues int
}

// Activity returns a source that shares this one's client.
func (s *Source) Activity() Activity { return Activity{s, reportValues, cockpitValues} }

// Poll implements the Source contract. For a report on one job it reads that job's run time. Otherwise it reads the times of all jobs in the window.
func (a Activity) Poll(ctx context.Context, req cluster.PollRequest) (cluster.Update, error) {
	if req.Snapshot.Inventory == nil { // the plan needs the number of nodes
		return cluster.Update{}, nil
	}
	if !req.Complete && isRecentEnough(req.Snapshot.Activity, req) {
		return cluster.Update{}, nil
	}
	s := a.source
	values := a.cockpitValues
	if req.Complete {
		values = a.reportValues
	}
	now, err := s.readClock(ctx, req.Now)
	if err != nil {
		return cluster.Update{}, err
	}
	resolver, err := s.currentResolver(ctx, req.Snapshot, now.at)
	if err != nil {
		return cluster.Update{}, err
	}
	activity, err := s.readActivity(ctx, req, newPlan(req, s.clock, values), resolver)
	if err != nil {
		return cluster.Update{}, err
	}
	if !req.ProbedSince.IsZero() { // a week of data is costly, and only the scorecard needs it
		activity.Weeks, err = s.weeks(ctx, resolver, now.at)
		if err != nil {
			err = fmt.Errorf("cannot read the last week of mounts and links: %w", err)
		}
	}
	return cluster.Update{Activity: activity}, err
}

// isRecentEnough reports whether the activity that is already held needs no refresh. The server reads every sample in the window.
// In a large fleet, that is too much work to add a small part of one long period.
func isRecentEnough(held *cluster.Activity, req cluster.PollRequest) bool {
	const long = time.Hour
	return held != nil && held.Period > long && held.Origin.Age(req.Now) < held.Period/4 && (held.Weeks != nil || req.ProbedSince.IsZero())
}

func (s *Source) readActivity(ctx context.Context, req cluster.PollRequest, p plan, resolver *nodeResolver) (*cluster.Activity, error) {
	s = s.withoutUnknownNames(ctx, p.extent())
	activity := &cluster.Activity{
		Origin: &cluster.Origin{
			Source: source, Via: "the history of the GPU exporter's series", Exact: standardFields[0].query(s, p.step),
			At: req.Now, TTL: time.Hour + p.step/4, Monitored: true,
		},
		From: p.spans[0].from, Period: p.step, Nodes: map[string][]cluster.Period{},
	}
	parts, err := s.narrowToPlan(ctx, p, resolver)
	if err != nil {
		return nil, err
	}
	r := activityReader{activity, req.Snapshot, resolver, p.fields, p.periods()}
	first := 0
	for _, span := range p.spans {
		if first > 0 {
			activity.Jumps = append(activity.Jumps, cluster.Jump{Period: first, To: span.from})
		}
		for end := first + int(span.to.Sub(span.from)/p.step); first < end; {
			count := min(end-first, p.periodsPerQuery())
			for _, part := range parts {
				if err := r.read(ctx, part, first, count); err != nil {
					return nil, err
				}
			}
			first += count
		}
	}
	for _, periods := range activity.Nodes {
		r.fillGaps(periods)
	}
	return activity, nil
}

func (s *Source) narrowToPlan(ctx context.Context, p plan, resolver *nodeResolver) ([]*Source, error) {
	if p.nodes == nil {
		return []*Source{s}, nil
	}
	targets, err := s.pastNodeLabels(ctx, resolver, p.nodes, s.seriesOf(cluster.UtilPercent, cluster.PowerWatts), p.extent())
	return s.narrow(targets, func(s *Source) bool {
		return !slices.ContainsFunc(p.fields, func(f periodField) bool { return len(f.query(s, p.step)) > maxQueryBytes })
	}), err
}

// An activityReader fills in a [cluster.Activity] from range queries.
type activityReader struct {
	*cluster.Activity
	known    *cluster.Snapshot
	resolver *nodeResolver
	fields   []periodField
	periods  int // how many each node has
}

// read reads count consecutive periods, starting at the period with the index first.
func (r activityReader) read(ctx context.Context, s *Source, first, count int) error {
	// A point of a range query covers the period that ends at it.
	within := promapi.Range{Start: r.At(first).Add(r.Period), End: r.At(first + count - 1).Add(r.Period), Step: r.Period}
	for _, f := range r.fields {
		query := f.query(s, r.Period)
		if query == "" { // the server has none of its series
			continue
		}
		matrix, err := s.queryRange(ctx, query, within)
		if err != nil {
			return err
		}
		for _, series := range matrix {
			n := r.known.Node(r.resolver.node(series.Metric))
			if n == nil {
				continue
			}
			if r.Nodes[n.Name] == nil {
				r.Nodes[n.Name] = cluster.UnknownPeriods(r.periods)
			}
			for _, sample := range series.Values {
				if i, ok := pointOf(sample, within); ok && sample.Value >= 0 {
					f.store(&r.Nodes[n.Name][first+i], n, float32(sample.Value))
				}
			}
		}
	}
	return nil
}

// fillGaps fills each period that lies between two scrapes with the values of the period before it.
func (r activityReader) fillGaps(periods []cluster.Period) {
	last := -1 // the last period that had a sample
	for i, p := range periods {
		if math.IsNaN(float64(p.Watts)) && math.IsNaN(float64(p.UtilPercent)) {
			continue
		}
		if last >= 0 && last < i-1 && r.At(i).Sub(r.At(last+1)) <= longestScrape {
			for between := last + 1; between < i; between++ {
				periods[between] = periods[last]
			}
		}
		last = i
	}
}
