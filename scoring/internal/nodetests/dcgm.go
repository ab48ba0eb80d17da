package nodetests

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
)

// These numbers are from dcgm_errors.h and dcgm_structs.h.
const (
	errorPersistenceOff = 29
	codeDiagError       = 226
	codeIsolateGPU      = 205
)

// setupErrors are the errors that show that the diagnostic could not do its work, and say nothing about the hardware:
// no access to a file, a bad parameter, a missing library, a conflicting driver, another process, no host engine, a bad environment,
// an abort, a disabled test, no ECC, too little free memory, no GPU given, EUD without root, and a skipped test.
var setupErrors = []int{18, 96, 21, 22, 23, 25, 26, 28, 47, 48, 55, 60, 56, 73, 82, 90, 117}

// optionalTests need another package or a certain model of GPU, so healthy nodes often skip them.
var optionalTests = []string{"eud", "cpu_eud", "nvbandwidth", "nccl_tests", "pulse", "memory_bandwidth", "sm_stress"}

// requiredTests returns the tests that a level must have run. dcgmi leaves a test that did not run out of its report.
func requiredTests(level cluster.TestLevel) []string {
	if level == cluster.FullTests {
		return []string{"memory", "pcie", "diagnostic", "targeted_stress", "targeted_power"}
	}
	return []string{"memory", "pcie"}
}

func judgeDiag(s *subject, out *cluster.CommandOutput) *outcome {
	report := readDiag(out.Stdout)
	var tally diagTally
	if report != nil {
		for _, category := range report.Categories {
			for _, t := range category.Tests {
				tally.add(s, &t, category.Name == "Deployment")
			}
		}
	}
	o := tally.conclude(s.level, report, out)
	if tally.persistenceOff {
		o.Detail += "; persistence mode is off"
	}
	return o
}

// A diagTally sorts the tests of a report by outcome.
type diagTally struct {
	failures, doubts                 []string // sentences
	passed, skipped, skippedOptional []string // names of tests, without the deployment checks
	persistenceOff                   bool
}

func (d *diagTally) conclude(level cluster.TestLevel, report *diagReport, out *cluster.CommandOutput) *outcome {
	missing := slices.DeleteFunc(requiredTests(level), func(name string) bool { return slices.Contains(d.passed, name) })
	switch {
	case d.failures != nil:
		return fail("%s", textfmt.FirstFew(d.failures))
	case out.Code == codeIsolateGPU:
		return fail("dcgmi found an error that means a GPU must be taken out of use")
	case report == nil:
		return unknown("its report cannot be read%s", because(cmp.Or(out.Stderr, out.Stdout)))
	case report.RuntimeError != "":
		return unknown("it could not run: %s", oneLine(report.RuntimeError))
	case d.doubts != nil:
		return unknown("%s", textfmt.FirstFew(d.doubts))
	case d.skipped != nil:
		return unknown("it skipped %s", strings.Join(d.skipped, ", "))
	case len(missing) > 0:
		return unknown("it did not run %s", strings.Join(missing, ", "))
	case out.Code != 0 && (out.Code != codeDiagError || !d.persistenceOff):
		return unknown("its report shows no error, but it exited with %d", out.Code)
	}
	o := pass("passed %s", strings.Join(d.passed, ", "))
	if d.skippedOptional != nil {
		o.Detail += "; skipped the optional " + strings.Join(d.skippedOptional, ", ")
	}
	return o
}

func (d *diagTally) add(s *subject, t *diagTest, deployment bool) {
	name, results := t.key(), t.Results
	if t.Summary != nil {
		results = append(slices.Clip(results), *t.Summary)
	}
	if d.addErrors(name, results) || deployment {
		return
	}
	gpus, skipped := map[string]bool{}, false
	for _, r := range results {
		if r.Status != "Pass" {
			skipped = true
		} else if id := r.gpu(); id != "" {
			gpus[id] = true
		}
	}
	missed := s.missedGPUs(name, len(gpus))
	switch {
	case (skipped || missed != nil) && slices.Contains(optionalTests, name):
		d.skippedOptional = append(d.skippedOptional, name)
	case skipped:
		d.skipped = append(d.skipped, name)
	case missed != nil:
		d.doubts = append(d.doubts, missed.Detail)
	default:
		d.passed = append(d.passed, name)
	}
}

// addErrors records a test that failed, or that passed in spite of an error. It reports whether it did.
func (d *diagTally) addErrors(name string, results []diagResult) bool {
	var failure, doubt, onGPU, overall string // the last two are for a result that gives no reason
	persistenceOff := false
	for _, r := range results {
		if r.Status != "Pass" && r.Status != "Warn" && r.Status != "Fail" {
			continue
		}
		where := name
		if id := r.gpu(); id != "" {
			where = fmt.Sprintf("%s on GPU %s", name, id)
		}
		switch {
		case r.Status != "Pass" && name == "persistence_mode":
			persistenceOff = true
			continue
		case r.Status == "Pass" || len(r.Warnings) > 0:
		case r.Status == "Warn":
			doubt = cmp.Or(doubt, where+" gave a warning")
		case r.gpu() != "":
			onGPU = cmp.Or(onGPU, where+" failed")
		default:
			overall = where + " failed"
		}
		for _, w := range r.Warnings {
			text := where + ": " + oneLine(cmp.Or(w.Text, w.DeploymentText))
			switch id := cmp.Or(w.ID, r.ErrorID); {
			case id == errorPersistenceOff:
				persistenceOff = true
			case r.Status != "Fail" || slices.Contains(setupErrors, id):
				doubt = cmp.Or(doubt, text)
			default:
				failure = cmp.Or(failure, text)
			}
		}
	}
	if persistenceOff { // it makes the test's summary fail
		d.persistenceOff, overall = true, ""
	}
	switch {
	case failure == "" && doubt != "":
		d.doubts = append(d.doubts, doubt)
	case failure != "" || onGPU != "" || overall != "":
		d.failures = append(d.failures, cmp.Or(failure, onGPU, overall))
	default:
		return false
	}
	return true
}
