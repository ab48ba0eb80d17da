package clustertest

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gpuctl/cluster"
	"gpuctl/scoring"
)

// A Sample is output that another project captured from a real system.
type Sample struct {
	Name  string
	Text  string
	Fault bool // The manifest says that the sample shows a fault.
}

// EachSample runs a subtest for each file of the folder in GPUCTL_SAMPLES that
// matches the pattern, such as "telemetry/infiniband/sysfs-*". The samples have
// their own licences and are not part of gpuctl, so without them it skips.
func EachSample(t *testing.T, pattern string, test func(*testing.T, Sample)) {
	t.Helper()
	root := samplesFolder(t)
	read := func(path string) string {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		return string(text)
	}
	collection, _, _ := strings.Cut(pattern, "/")
	manifest := read(filepath.Join(root, collection, "MANIFEST.tsv"))
	paths, err := filepath.Glob(filepath.Join(root, pattern))
	if err != nil || len(paths) == 0 {
		t.Fatalf("no sample matches %s in %s: %v", pattern, root, err)
	}
	for _, path := range paths {
		name := filepath.Base(path)
		_, entry, _ := strings.Cut(manifest, "/"+name+"\t")
		entry, _, _ = strings.Cut(entry, "\n")
		t.Run(name, func(t *testing.T) {
			test(t, Sample{Name: name, Text: read(path), Fault: strings.Contains(entry, "FAULT")})
		})
	}
}

func samplesFolder(t testing.TB) string {
	t.Helper()
	root := os.Getenv("GPUCTL_SAMPLES")
	if root == "" {
		t.Skip("GPUCTL_SAMPLES is not set")
	}
	return root
}

// Rules scores a cluster of which only the reports are known, and returns the rule of each finding.
func Rules(reports ...cluster.Report) (rules []string) {
	inventory := &cluster.Inventory{Origin: reports[0].Origin}
	for i := range reports {
		reports[i].Node = cmp.Or(reports[i].Node, "n1")
		if !slices.ContainsFunc(inventory.Machines, func(m cluster.Machine) bool { return m.Name == reports[i].Node }) {
			inventory.Machines = append(inventory.Machines, cluster.Machine{Name: reports[i].Node})
		}
	}
	s := new(cluster.Snapshot).Merge(cluster.Update{At: reports[0].Origin.At, Inventory: inventory, Reports: reports})
	a, _ := scoring.Assess(scoring.State{}, s, scoring.DefaultSettings())
	for _, f := range a.Findings {
		rules = append(rules, f.Rule)
	}
	return rules
}
