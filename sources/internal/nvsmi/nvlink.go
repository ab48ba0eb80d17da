package nvsmi

import (
	"cmp"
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

// addLinks reads "nvlink -s". A link that sleeps, as Blackwell's can, is up. One that
// gives an error, or is cut from the end of the list, leaves its GPU's count unknown.
func addLinks(gpus []cluster.GPU, out string, o *cluster.Origin) {
	type tally struct{ up, down, unknown int }
	tallies := map[*cluster.GPU]tally{}
	var first, last *cluster.GPU
	for g, line := range underGPUs(gpus, out) {
		t := tallies[g]
		switch line = strings.ToLower(line); {
		case strings.Contains(line, "inactive"):
			t.down++
		case !strings.HasPrefix(line, "link"):
			continue
		case strings.HasSuffix(line, "gb/s") || strings.Contains(line, "sleep"):
			t.up++
		default:
			t.unknown++
		}
		tallies[g], first, last = t, cmp.Or(first, g), g
	}
	for g, t := range tallies {
		cut := g == last && t.down == 0 && t.up < tallies[first].up+tallies[first].down
		if t.unknown == 0 && !cut {
			g.Readings[cluster.NVLinksUp] = o.Read(float64(t.up))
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
