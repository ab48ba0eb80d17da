package present

import (
	"strings"
	"time"

	"gpuctl/cluster/textfmt"
	"gpuctl/internal/present/table"
	"gpuctl/scoring"
)

// distributionColumns returns a queue's histogram and trend: as small charts for people, and as numbers in JSON.
func distributionColumns() []table.Column[*scoring.Queue] {
	type row = *scoring.Queue
	return []table.Column[row]{
		{
			Title: "HISTOGRAM", HideOrder: 6,
			Get: func(q row) table.Value { return table.TextValue(histogramChart(q.Histogram)).WithTone(table.Quiet) },
		},
		{
			Title: "TREND", HideOrder: 7,
			Get: func(q row) table.Value { return table.TextValue(trendChart(q.Trend)).WithTone(table.Quiet) },
		},
		table.Nested("histogram", "jobs by their wait", []table.Column[scoring.WaitBin]{
			{
				Key: "from_seconds", Doc: table.Number.Doc("the shortest wait in the bin"),
				Get: func(b scoring.WaitBin) table.Value { return table.SecondsValue(b.From) },
			},
			{
				Key: "below_seconds", Doc: table.Number.Doc("the wait at which the next begins"),
				Get: func(b scoring.WaitBin) table.Value { return table.SecondsValue(b.Below).If(b.Below > 0) },
			},
			{
				Key: "started_jobs", Doc: table.Number.Doc("jobs that started after such a wait"),
				Get: func(b scoring.WaitBin) table.Value { return table.IntValue(b.Started) },
			},
			{
				Key: "waiting_jobs", Doc: table.Number.Doc("jobs that have waited so long, and still do"),
				Get: func(b scoring.WaitBin) table.Value { return table.IntValue(b.Waiting) },
			},
		}, func(q row) []scoring.WaitBin { return q.Histogram }),
		table.Nested("trend", "the median wait in each 24th of the period, by when jobs became eligible", []table.Column[scoring.WaitPoint]{
			{
				Key: "from_time", Doc: table.Time.Doc("when the part begins"),
				Get: func(p scoring.WaitPoint) table.Value { return table.TimeValue(p.From) },
			},
			{
				Key: "p50_seconds", Doc: table.Number.Doc("the median, once it has been reached"),
				Get: func(p scoring.WaitPoint) table.Value { return exactQuantile(p.P50) },
			},
			{
				Key: "p50_above_seconds", Doc: table.Number.Doc("until then, what it is known to exceed"),
				Get: func(p scoring.WaitPoint) table.Value { return table.SecondsValue(p.P50.Wait).If(p.P50.Above) },
			},
		}, func(q row) []scoring.WaitPoint { return q.Trend }),
	}
}

// BinLabel names a bar of the histogram: "<1m" for the first, "1m-5m", or "24h+" for the last.
func BinLabel(b scoring.WaitBin) string {
	switch {
	case b.Below == 0:
		return textfmt.Duration(b.From) + "+"
	case b.From == 0:
		return "<" + textfmt.Duration(b.Below)
	default:
		return textfmt.Duration(b.From) + "-" + textfmt.Duration(b.Below)
	}
}

// TallestBin returns the number of jobs in the tallest bar of a histogram.
func TallestBin(bins []scoring.WaitBin) (jobs int) {
	for _, b := range bins {
		jobs = max(jobs, b.Started+b.Waiting)
	}
	return jobs
}

// TrendPeak returns the highest median of a trend. It ignores the medians of which only a lower bound is known.
func TrendPeak(points []scoring.WaitPoint) (peak time.Duration, known bool) {
	for _, p := range points {
		if p.P50.Known && !p.P50.Above {
			peak, known = max(peak, p.P50.Wait), true
		}
	}
	return peak, known
}

// DistributionLegend says how to read a queue's HISTOGRAM and TREND.
func DistributionLegend(q *scoring.Queue) string {
	var labels []string
	for _, b := range q.Histogram {
		labels = append(labels, BinLabel(b))
	}
	return "HISTOGRAM counts jobs by wait (" + strings.Join(labels, " ") + "); " +
		"TREND is the median wait over time, with > where too many jobs still wait to know it; each row has its own scale"
}

const noJobsGlyph = '·'

func chartCell(share float64) rune {
	levels := []rune("▁▂▃▄▅▆▇")
	return levels[min(len(levels)-1, int(share*float64(len(levels))))]
}

func histogramChart(bins []scoring.WaitBin) string {
	cells, tallest := make([]rune, len(bins)), TallestBin(bins)
	for i, b := range bins {
		cells[i] = noJobsGlyph
		if b.Started+b.Waiting > 0 {
			cells[i] = chartCell(float64(b.Started+b.Waiting) / float64(tallest))
		}
	}
	return string(cells)
}

func trendChart(points []scoring.WaitPoint) string {
	cells := make([]rune, len(points))
	peak, _ := TrendPeak(points)
	for i, p := range points {
		switch {
		case !p.P50.Known:
			cells[i] = noJobsGlyph
		case p.P50.Above:
			cells[i] = '>'
		default:
			cells[i] = chartCell(float64(p.P50.Wait) / float64(max(peak, time.Minute)))
		}
	}
	return string(cells)
}
