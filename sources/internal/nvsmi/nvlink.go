package nvsmi

import (
	"iter"
	"slices"
	"strings"

	"gpuctl/internal/cluster"
)

// underGPUs yields each line of -L or nvlink with the GPU whose heading it is under.
func underGPUs(gpus []cluster.GPU, out string) iter.Seq2[*cluster.GPU, string] {
	return func(yield func(*cluster.GPU, string) bool) {
		at := -1
		for line := range strings.Lines(out) {
			if m := listedGPU.FindStringSubmatch(line); m != nil {
				at = slices.IndexFunc(gpus, func(g cluster.GPU) bool { return g.UUID == m[3] })
			} else if at >= 0 && !yield(&gpus[at], strings.TrimSpace(line)) {
				return
			}
		}
	}
}

// addLinks reads "nvlink -s". A link that sleeps, as Blackwell's can, is up.
func addLinks(gpus []cluster.GPU, out string, o *cluster.Origin) {
	for g, line := range underGPUs(gpus, out) {
		up := &g.Readings[cluster.NVLinksUp]
		switch line = strings.ToLower(line); {
		case strings.Contains(line, "inactive"):
			*up = o.Read(up.Value)
		case strings.HasPrefix(line, "link ") && (strings.HasSuffix(line, "gb/s") || strings.Contains(line, "sleep")):
			*up = o.Read(up.Value + 1)
		}
	}
}

// linkCounters are the lines of "nvlink -e" that mean trouble. Blackwell has only the
// last of them, among counts of packets and corrected bits that are never zero.
var linkCounters = map[string]cluster.GPUMetric{
	"Replay Errors": cluster.NVLinkRetries, "Recovery Errors": cluster.NVLinkRetries, "CRC Errors": cluster.NVLinkCRCErrors,
	"Total link recovery events": cluster.NVLinkRetries,
}

func addLinkErrors(gpus []cluster.GPU, out string, o *cluster.Origin) {
	for g, line := range underGPUs(gpus, out) {
		_, counter, _ := strings.Cut(line, ": ")
		name, count, _ := strings.Cut(counter, ": ")
		if m, ok := linkCounters[name]; ok && read(o, count, 1).Known() {
			g.Readings[m] = o.Read(g.Readings[m].Value + read(o, count, 1).Value)
		}
	}
}

// fabricManager prints "stopped" on a machine with NVSwitches whose fabric manager
// is installed as a service and is not running. Before Hopper nothing else tells.
const fabricManager = `[ -e /dev/nvidia-nvswitch0 ] || exit 0
case $(timeout 5 systemctl show -p LoadState -p ActiveState nvidia-fabricmanager | sort | tr '\n' ' ') in
'ActiveState=failed LoadState=loaded ' | 'ActiveState=inactive LoadState=loaded ') pgrep -x nv-fabricmanage >/dev/null || echo stopped ;;
esac`
