package cluster_test

import (
	"slices"
	"strings"
	"testing"

	"gpuctl/internal/cluster"
	"gpuctl/internal/expect"
)

// A hostlist keeps to its limits, and its names fold into one that gives them back.
func FuzzExpandHosts(f *testing.F) {
	f.Add("a[1-3,07]b[0-1],c")
	f.Add("n[8-11,099-101],n1234567890[1-2]")
	f.Fuzz(func(t *testing.T, list string) {
		hosts, _ := cluster.ExpandHosts(list)
		if len(hosts) > cluster.MaxHosts || slices.ContainsFunc(hosts, func(host string) bool { return len(host) > 255 }) {
			t.Fatalf("%d hosts, or one that is too long", len(hosts))
		}
		hosts = hosts[:min(len(hosts), 1000)]
		again, err := cluster.ExpandHosts(cluster.FoldHosts(hosts))
		expect.OK(t, err)
		slices.Sort(hosts)
		slices.Sort(again)
		expect.Equal(t, strings.Join(again, ","), strings.Join(slices.Compact(hosts), ","))
	})
}

func FuzzParseDuration(f *testing.F) {
	f.Add("7d1h30m")
	f.Add("32767d2562047h")
	f.Fuzz(func(t *testing.T, text string) {
		d, err := cluster.ParseDuration(text)
		if err != nil {
			return
		}
		again, err := cluster.ParseDuration(d.String())
		if d < 0 || err != nil || again != d {
			t.Errorf("%q is %v, which reads back as %v (%v)", text, d, again, err)
		}
	})
}
