package prometheus

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"gpuctl/internal/cluster"
)

// scrapeReach is how far back a point looks for a sample. A longer silence is a gap.
const scrapeReach = 90 * time.Second

func (t *tracing) gpuQueries(matchers []string) map[cluster.Gauge]string {
	// The bounds drop DCGM's markers for no value, and the zeros of sensors that a model lacks.
	each := func(metric cluster.GPUMetric, bounds string) string {
		over, reach := "avg", t.within.Step
		if reach < scrapeReach {
			over, reach = "last", scrapeReach
		}
		var terms []string
		for _, name := range t.seriesOf(metric) {
			f, more := t.series[name], slices.Clone(matchers)
			if f.perSlice {
				more = append(more, sliceLabel+`=""`)
			}
			if f.kind != "" {
				more = append(more, "type="+strconv.Quote(string(f.kind)))
			}
			terms = append(terms, fmt.Sprintf("%s (%s_over_time(%s[%s])) * %v %s",
				t.by("gpu", "ordinal", "gpu_id", "uuid", "UUID"), over, t.selector([]string{name}, more...), model.Duration(reach), f.scale, bounds))
		}
		return "(" + strings.Join(terms, " or ") + ")"
	}
	mean, highest := "avg", "max"
	if t.plot.GPUs != nil {
		mean, highest = "", ""
	}
	clock := each(cluster.ClockMHz, "< 1e4")
	return map[cluster.Gauge]string{
		cluster.GaugeMFU:    mean + "(" + each(cluster.TensorRatio, "<= 1") + " * " + clock + ")",
		cluster.GaugeUtil:   mean + each(cluster.UtilPercent, "<= 100"),
		cluster.GaugePower:  mean + each(cluster.PowerWatts, "> 0 < 5000"),
		cluster.GaugeTemp:   highest + each(cluster.TempCelsius, "> 0 < 200"),
		cluster.GaugeClock:  mean + clock,
		cluster.GaugeMemory: mean + each(cluster.MemoryUsedBytes, "< 1e12"),
	}
}

func (t *tracing) portQueries(matchers []string) map[cluster.Gauge]string {
	if p := t.plot.Port; p != nil {
		matchers = append(matchers, "device="+strconv.Quote(p.Device), "port="+strconv.Quote(strconv.Itoa(p.Number)))
	}
	var sent, errors []string
	for _, name := range portSeriesFor(cluster.TxBytes) {
		sent = append(sent, fmt.Sprintf("rate(%s[%s])", t.selector([]string{name}, matchers...), model.Duration(max(t.within.Step, 2*scrapeReach))))
	}
	// Each counter gets a label, so that a port's can be added up.
	for _, name := range portSeriesOf(func(m cluster.PortMetric) bool { return m >= cluster.LinkRecoveries }) {
		series := t.selector([]string{name}, matchers...)
		errors = append(errors, fmt.Sprintf(`label_replace(increase(%[1]s[1h]) and %[1]s, "counter", "%[2]d", "", "")`, series, portSeries[name].Metric))
	}
	return map[cluster.Gauge]string{
		cluster.GaugeTraffic: "max(" + strings.Join(sent, " or ") + ")",
		cluster.GaugeErrors:  "max(sum without (counter) (" + strings.Join(errors, " or ") + "))",
	}
}
