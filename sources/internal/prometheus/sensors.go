package prometheus

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/prometheus/common/model"

	"gpuctl/internal/cluster"
)

// sensorSeries are those of ipmi_exporter and redfish_exporter.
var sensorSeries = map[string]cluster.HostMetric{
	"ipmi_fan_speed_rpm": cluster.FanSensors, "ipmi_fan_speed_ratio": cluster.FanSensors, "redfish_chassis_fan_rpm": cluster.FanSensors,
	"ipmi_temperature_celsius": cluster.TempSensors, "redfish_chassis_temperature_celsius": cluster.TempSensors,
}

func (s *Source) sensorQuery() string {
	return strings.Replace(s.by(model.MetricNameLabel), "max", "count", 1) + " (" + s.selector(slices.Sorted(maps.Keys(sensorSeries))) + ")"
}

// controllerName matches what sites add to a node's name to name its management controller.
var controllerName = regexp.MustCompile(`^(bmc|ipmi|idrac|ilo)-|[-.](bmc|ipmi|idrac|ilo)\b`)

// addSensors counts each node's. While some series name no node, a node without any may have them, and stays unknown.
func addSensors(reports []cluster.Report, samples model.Vector, names *names) {
	counts, strangers := map[string]*[cluster.NumHostMetrics]float64{}, false
	for _, sample := range samples {
		labels := sample.Metric.Clone()
		labels[instanceLabel] = model.LabelValue(controllerName.ReplaceAllString(string(labels[instanceLabel]), ""))
		node := names.node(labels)
		if strangers = strangers || node == ""; counts[node] == nil {
			counts[node] = new([cluster.NumHostMetrics]float64)
		}
		counts[node][sensorSeries[string(labels[model.MetricNameLabel])]] += float64(sample.Value)
	}
	for i := range reports {
		r := &reports[i]
		if counted := counts[r.Node]; counted != nil || !strangers {
			for _, m := range []cluster.HostMetric{cluster.FanSensors, cluster.TempSensors} {
				r.System.Readings[m] = r.Origin.Read(cmp.Or(counted, new([cluster.NumHostMetrics]float64))[m])
			}
		}
	}
}
