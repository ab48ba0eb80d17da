package nvsmi

import (
	"slices"
	"strconv"
	"strings"

	"gpuctl/internal/cluster"
)

// gpmColumns are dmon's names for GPM metrics 2, 3 and 5, which it prints in percent.
var gpmColumns = map[string]cluster.GPUMetric{
	"smutil": cluster.SMActiveRatio,
	"smocc":  cluster.SMOccupancyRatio,
	"mmaact": cluster.TensorRatio,
}

// addActivity sets the GPM readings from dmon's last sample of each GPU, since
// the first has nothing to compare with. It reports whether there was any.
func addActivity(gpus []cluster.GPU, out string, o *cluster.Origin) (found bool) {
	var header []string
	for line := range strings.Lines(out) {
		cells := strings.Fields(strings.TrimPrefix(line, "#"))
		if len(cells) > 0 && cells[0] == "gpu" {
			header = cells
		}
		if len(cells) == 0 || len(cells) != len(header) {
			continue
		}
		at := slices.IndexFunc(gpus, func(g cluster.GPU) bool { return strconv.Itoa(g.Index) == cells[0] })
		if at < 0 || gpus[at].Readings[cluster.Lost].Set() {
			continue
		}
		for i, name := range header {
			if metric, ok := gpmColumns[name]; ok {
				gpus[at].Readings[metric] = read(o, cells[i], 0.01)
				found = found || gpus[at].Readings[metric].Known()
			}
		}
	}
	return found
}
