package prometheus

import (
	"fmt"
	"maps"
	"slices"

	"github.com/prometheus/common/model"

	"gpuctl/cluster"
)

const (
	// sliceLabel is dcgm-exporter's label for a MIG slice.
	sliceLabel = "GPU_I_ID"
	// newDriverLabel is dcgm-exporter's label for the driver's version, under DCGM's names of July 2026.
	newDriverLabel = "DCGM_FI_SYSTEM_DRIVER_VERSION"
	// partitionLabel says how an AMD GPU is split.
	partitionLabel = "gpu_compute_partition_type"
	// exporterLabel is added by the identity queries, to say which exporter a sample is from.
	exporterLabel = "exporter"
)

// podLabels are the pairs of labels in which an exporter gives the namespace and the name of the pod that holds a GPU.
// If Prometheus puts the exporter's own pod in the second pair, it moves the exporter's values to the first.
var podLabels = [...][2]model.LabelName{{"exported_namespace", "exported_pod"}, {"namespace", "pod"}, {"pod_namespace", "pod_name"}}

func allPodLabels() (labels []model.LabelName) {
	for _, pair := range podLabels {
		labels = append(labels, pair[:]...)
	}
	return labels
}

// valueLabels are the labels that a query for values keeps. UUIDs do not compress, so on every series they would be most of the reply.
func (e *exporter) valueLabels() []model.LabelName {
	return []model.LabelName{e.key, sliceLabel, partitionLabel}
}

// gpuQueries ask for the values of all GPU series.
func (s *Source) gpuQueries(into *model.Vector) (groups []queryGroup) {
	for e, names := range s.namesByExporter() {
		groups = append(groups, s.valueQueries(gpuTopic, into, names, e.valueLabels())...)
	}
	return groups
}

// identityQueries ask what each GPU is, and which pods hold it.
// If everySeries is false they read only the temperature and the info series. That is much cheaper, and covers every working GPU.
func (s *Source) identityQueries(everySeries bool) (queries []string) {
	for e, names := range s.namesByExporter() {
		if !everySeries {
			names = slices.DeleteFunc(names, func(name string) bool {
				return s.series[name].metric != cluster.TempCelsius && s.series[name].metric != labelsOnly
			})
		}
		labels := slices.Concat(e.labels(), []model.LabelName{"uuid", newDriverLabel}, allPodLabels())
		format := fmt.Sprintf(`label_replace(%s (%%s), %q, %q, "", "")`, s.by(labels...), exporterLabel, e.name)
		queries = append(queries, pack(format, s.each("%s", names))...)
	}
	return queries
}

// identifiesAll reports whether every GPU that has a value also has an identity.
func (s *Source) identifiesAll(identities, values model.Vector) bool {
	type gpu struct {
		node     uint64
		exporter string
		key      model.LabelValue
	}
	identified := map[gpu]bool{}
	labels := slices.Clone(s.nodeLabels) // SignatureForLabels sorts them
	for e := range s.namesByExporter() {
		for _, sample := range identities {
			if string(sample.Metric[exporterLabel]) == e.name {
				identified[gpu{model.SignatureForLabels(sample.Metric, labels...), e.name, sample.Metric[e.key]}] = true
			}
		}
	}
	return !slices.ContainsFunc(values, func(sample *model.Sample) bool {
		e := s.series[string(sample.Metric[model.MetricNameLabel])].exporter
		return e != nil && !identified[gpu{model.SignatureForLabels(sample.Metric, labels...), e.name, sample.Metric[e.key]}]
	})
}

func (s *Source) namesByExporter() map[*exporter][]string {
	names := map[*exporter][]string{}
	for _, name := range slices.Sorted(maps.Keys(s.series)) {
		e := s.series[name].exporter
		names[e] = append(names[e], name)
	}
	return names
}

// presenceSeries returns series of which every GPU has at least one.
func (s *Source) presenceSeries() []string {
	return s.seriesOf(cluster.TempCelsius, cluster.UtilPercent, cluster.Lost, pausedForReset)
}

// peakQueries ask for each GPU's highest utilisation. They return only GPUs whose samples cover the whole window.
func (s *Source) peakQueries() []string {
	var terms []string
	for _, name := range s.existing(s.seriesOf(cluster.UtilPercent)) {
		f := s.series[name]
		terms = append(terms, fmt.Sprintf("(%[1]s (max_over_time(%[2]s[%[3]s])) * %[4]v and %[1]s (%[2]s offset %[3]s))",
			s.by(f.exporter.key), s.selector(name), model.Duration(cluster.PeakWindow), f.scale))
	}
	return pack("%s", terms)
}
