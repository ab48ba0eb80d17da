package present

import (
	"math"
	"slices"
	"strconv"
	"time"

	"gpuctl/cluster"
	"gpuctl/internal/present/plot"
	"gpuctl/internal/present/table"
	"gpuctl/scoring"
)

// A Series is one figure of one subject over time.
type Series struct {
	Name, Description string
	Format            func(float64) string
	Scale             plot.Scale
	Points            []plot.Point // X is in Unix seconds
	Source            string
	Query             string // the query that returned the values, if there was one
}

var gaugeSeries = [cluster.NumGauges]Series{
	cluster.GaugeMFU:     {Name: "MFU (GPU counters)", Description: "mean, with idle GPUs", Format: Estimate},
	cluster.GaugeUtil:    {Name: "Utilisation", Description: "mean of the GPUs", Format: wholePercent},
	cluster.GaugePower:   {Name: "Power", Description: "mean of the GPUs", Format: watts},
	cluster.GaugeTemp:    {Name: "Temperature", Description: "hottest GPU", Format: celsius},
	cluster.GaugeClock:   {Name: "Clock", Description: "mean of the GPUs", Format: megahertz},
	cluster.GaugeMemory:  {Name: "Memory used", Description: "mean of the GPUs", Format: gibibytes},
	cluster.GaugeTraffic: {Name: "Fabric traffic", Description: "sent by the busiest port", Format: traffic},
	cluster.GaugeErrors:  {Name: "Fabric errors", Description: "errors per hour on the worst port", Format: Whole},
}

// A ChartSubject is what a chart is about, with its hardware and the time range to plot.
type ChartSubject struct {
	cluster.Subject
	Job   *scoring.Job // nil unless the subject is a job
	Nodes []*scoring.Node
	GPUs  []*scoring.GPU // nil means all GPUs of the nodes
	Port  *scoring.Port

	Span time.Duration
	// Observed returns the values of a series that gpuctl has read itself during the span. A gap is NaN.
	Observed func(cluster.SeriesKey) []float64
}

// Request returns what to ask the site's monitoring system for. It returns nil if the hardware is not known.
func (p *ChartSubject) Request() *cluster.Plot {
	if len(p.Nodes) == 0 || p.GPUs != nil && len(p.GPUs) == 0 {
		return nil
	}
	request := &cluster.Plot{Subject: p.Subject, Span: p.Span}
	if p.Subject == (cluster.Subject{}) {
		return request
	}
	for _, n := range p.Nodes {
		request.Nodes = append(request.Nodes, n.Name)
	}
	if p.Port != nil {
		request.Port = p.Port.KnownPort
	}
	if p.GPUs != nil {
		request.GPUs = map[string][]*cluster.KnownGPU{}
	}
	for _, g := range p.GPUs {
		request.GPUs[g.Node.Name] = append(request.GPUs[g.Node.Name], g.KnownGPU)
	}
	return request
}

// Series returns the subject's figures that have any value in the range.
func (p *ChartSubject) Series(a *scoring.Assessment) []*Series {
	var series []*Series
	now := a.Snapshot.Time
	observed := func(t Series, key cluster.SeriesKey) *Series {
		values := p.Observed(key)
		for i, v := range values {
			t.Points = append(t.Points, point(now.Add(-p.Span*time.Duration(len(values)-1-i)/time.Duration(len(values))), v))
		}
		t.Source = "own readings"
		return &t
	}
	switch {
	case p.Job != nil:
		var hasMFU bool
		series, hasMFU = logSeries(a, p.Job)
		if p.Job.MFUBasis != "counters" && !hasMFU {
			mfu := Series{Name: "MFU", Description: "from its log or its model", Format: Estimate, Scale: plot.Zoomed}
			series = append(series, observed(mfu, cluster.MFUSeries("", p.Part)))
		}
	case p.Subject == cluster.Subject{}:
		series = append(accountingSeries(a),
			observed(Series{Name: "GPUs in jobs", Format: Whole}, cluster.AllocatedSeries),
			observed(Series{Name: "Pending jobs", Format: Whole}, cluster.PendingSeries))
		series = slices.Insert(series, 0, observed(Series{Name: "MFU", Description: "of the GPUs in jobs", Format: Estimate}, cluster.MFUSeries("", "")))
	}
	for g := range cluster.NumGauges {
		t := observed(gaugeSeries[g], g.Series(p.Subject))
		if p.Node != "" && p.Part != "" {
			t.Description = map[cluster.Gauge]string{cluster.GaugeTraffic: "sent", cluster.GaugeErrors: "errors per hour"}[g]
		}
		p.overlayMonitoring(t, g, a.Snapshot.PlotData)
		series = append(series, t)
	}
	from := point(now.Add(-p.Span), 0).X
	return slices.DeleteFunc(series, func(t *Series) bool {
		t.Points = slices.DeleteFunc(t.Points, func(p plot.Point) bool { return p.X < from })
		return len(t.values()) == 0
	})
}

func point(at time.Time, v float64) plot.Point {
	return plot.Point{X: float64(at.UnixMilli()) / 1000, Y: v}
}

// overlayMonitoring replaces gpuctl's own values with the monitoring system's, where it has some. gpuctl's values are coarser, but
// reach up to now.
func (p *ChartSubject) overlayMonitoring(t *Series, g cluster.Gauge, data *cluster.PlotData) {
	if data == nil || data.Subject != p.Subject || data.Span != p.Span {
		return
	}
	scale := 1.0
	if g == cluster.GaugeMFU {
		scale = 100 / p.ratedMHz()
	}
	for i := range t.Points {
		at := time.UnixMilli(int64(t.Points[i].X * 1000))
		// Before a job started, its GPUs ran other jobs.
		if v := scale * data.At(g, at); !math.IsNaN(v) && (p.Job == nil || at.After(p.Job.Start)) {
			t.Points[i].Y, t.Source, t.Query = v, data.Origin.Source, data.Queries[g]
		}
	}
}

// ratedMHz returns the GPUs' rated clock. It returns NaN if they differ, because the monitoring system has averaged over all of them.
func (p *ChartSubject) ratedMHz() float64 {
	gpus, rated := p.GPUs, math.NaN()
	for i := 0; p.GPUs == nil && i < len(p.Nodes); i++ {
		gpus = append(gpus, p.Nodes[i].Devices...)
	}
	for _, g := range gpus {
		if g.RatedMHz > 0 && rated > 0 && g.RatedMHz != rated {
			return math.NaN()
		} else if g.RatedMHz > 0 {
			rated = g.RatedMHz
		}
	}
	return rated
}

// accountingSeries returns the series that come from accounting. They cover its window.
func accountingSeries(a *scoring.Assessment) (series []*Series) {
	if WhyNoGoodput(a) == "" {
		r, t := a.Goodput, &Series{Name: "Goodput", Description: "productive share of the GPU time in jobs", Format: Estimate, Source: "accounting"}
		for i, v := range r.Trend {
			t.Points = append(t.Points, point(r.From.Add(r.To.Sub(r.From)*time.Duration(2*i+1)/time.Duration(2*len(r.Trend))), v))
		}
		series = append(series, t)
	}
	if a.Wait != nil {
		t := &Series{Name: "Queue wait", Description: "median wait of the jobs that became eligible then", Format: formatSeconds, Source: "accounting"}
		for _, p := range a.Wait.Groups[0].Trend {
			t.Points = append(t.Points, point(p.From, math.NaN()))
			if p.P50.Known && !p.P50.Above {
				t.Points[len(t.Points)-1].Y = p.P50.Wait.Seconds()
			}
		}
		series = append(series, t)
	}
	return series
}

// logSeries returns the series from a job's log, and whether its MFU is one of them.
func logSeries(a *scoring.Assessment, j *scoring.Job) (series []*Series, hasMFU bool) {
	d := a.Dossier(j.ID, "", scoring.JobDescription{})
	if d == nil || d.Log == nil {
		return nil, false
	}
	of := func(t Series, points []scoring.JobPoint) {
		for _, p := range points {
			if !p.At.IsZero() {
				t.Points = append(t.Points, point(p.At, p.Value))
			}
		}
		t.Source = "its log"
		if t.Points != nil {
			series = append(series, &t)
		}
	}
	if mfuIsFromLog(d) {
		of(Series{Name: "MFU", Format: Percent, Scale: plot.Zoomed}, mfuWithStall(d))
		hasMFU = len(series) > 0
	}
	of(Series{Name: "Step time", Format: significant(" s"), Scale: plot.Zoomed}, d.Past.StepSeconds)
	of(Series{Name: "Loss", Format: significant(""), Scale: plot.Tight}, d.Past.Loss)
	return series, hasMFU
}

func significant(unit string) func(float64) string {
	return func(v float64) string { return strconv.FormatFloat(v, 'g', 3, 64) + unit }
}

func (t *Series) values() []float64 { return knownValues(t.Points) }

func knownValues(points []plot.Point) (values []float64) {
	for _, p := range points {
		if !math.IsNaN(p.Y) {
			values = append(values, p.Y)
		}
	}
	return values
}

// SeriesColumns returns the columns of a series. The series must have at least one value.
func SeriesColumns() []table.Column[*Series] {
	type row = *Series
	summary := func(title string, hideOrder int, of func([]float64) float64) table.Column[row] {
		return table.Column[row]{
			Title: title, HideOrder: hideOrder, Format: Whole,
			Get:  func(t row) table.Value { return table.NumberValue(of(t.values())) },
			Show: func(t row) string { return t.Format(of(t.values())) },
		}
	}
	return []table.Column[row]{
		{Title: "FIGURE", Get: func(t row) table.Value { return table.TextValue(t.Name) }},
		summary("LAST", 0, func(v []float64) float64 { return v[len(v)-1] }),
		summary("LOWEST", 1, slices.Min), summary("HIGHEST", 1, slices.Max),
		{Title: "SOURCE", HideOrder: 2, Get: func(t row) table.Value { return table.TextValue(t.Source).WithTone(table.Quiet) }},
		{
			Title: "MEANING", HideOrder: 3, Flexible: true,
			Get: func(t row) table.Value { return table.TextValue(t.Description).WithTone(table.Quiet) },
		},
	}
}
