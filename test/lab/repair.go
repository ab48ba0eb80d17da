package lab

import (
	"cmp"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"gpuctl/test/expect"
)

// A Quirk changes how a node's fake repair tools behave.
type Quirk string

// The quirks. A tool that hangs goes on when its quirk is removed.
const (
	ResetFails               Quirk = "reset-fails"
	ResetHangs               Quirk = "reset-hangs"
	ResetNeedsPersistenceOff Quirk = "reset-needs-persistence-off"
	BugReportHangs           Quirk = "bug-report-hangs"
)

// InstallRepairTools gives a node a fake nvidia-bug-report.sh and a fake GPU reset, which makes all its GPUs healthy, until the test ends.
func (l *Lab) InstallRepairTools(t testing.TB, node string) {
	t.Helper()
	bin := "nodes/" + node + "/bin/"
	made := []string{"state/after-reset", "state/resets", "state/bug-reports", "state/persistence-off"}
	for _, name := range []string{"nvidia-smi-root", "nvidia-bug-report.sh"} {
		script, err := standIns.ReadFile(name)
		expect.OK(t, cmp.Or(err, l.write(bin+name, string(script), 0o755)))
		made = append(made, name)
	}
	expect.OK(t, render(node, slices.Index(l.Nodes, node)+1, Eight(IdleGPU()), func(name, text string) error {
		return l.write(bin+"state/after-reset/"+name, text, 0o644)
	}))
	t.Cleanup(func() {
		var errs []error
		for _, name := range made {
			errs = append(errs, os.RemoveAll(l.Path(bin+name)))
		}
		expect.OK(t, errors.Join(errs...))
	})
}

// SetQuirk gives a node a quirk, until remove is called or the test ends.
func (l *Lab) SetQuirk(t testing.TB, node string, q Quirk) (remove func()) {
	t.Helper()
	name := "nodes/" + node + "/bin/state/" + string(q)
	expect.OK(t, l.write(name, "", 0o644))
	remove = func() { expect.OK(t, os.RemoveAll(l.Path(name))) }
	t.Cleanup(remove)
	return remove
}

// Resets returns the UUID of each GPU of a node whose reset has begun.
func (l *Lab) Resets(node string) []string { return l.stateWords(node, "resets") }

// BugReports returns how often nvidia-bug-report.sh has begun on a node.
func (l *Lab) BugReports(node string) int { return len(l.stateWords(node, "bug-reports")) }

func (l *Lab) stateWords(node, name string) []string {
	text, _ := os.ReadFile(l.Path("nodes/" + node + "/bin/state/" + name)) // the file is missing until the tool has run
	return strings.Fields(string(text))
}
