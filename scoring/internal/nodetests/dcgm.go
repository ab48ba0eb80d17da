package nodetests

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
)

// The format is that of dcgmi/Diag.cpp in https://github.com/NVIDIA/DCGM, versions 3.3.9 and 4.6.0.
type (
	diagReport struct {
		RuntimeError string `json:"runtime_error"`
		Categories   []struct {
			Name  string     `json:"category"`
			Tests []diagTest `json:"tests"`
		} `json:"test_categories"`
	}
	diagTest struct {
		Name    string       `json:"name"`
		Results []diagResult `json:"results"`
		Summary *diagResult  `json:"test_summary"` // DCGM 4
	}
	diagResult struct {
		Status      string        `json:"status"`
		GPU         json.Number   `json:"gpu_id"`       // DCGM 3
		EntityGroup string        `json:"entity_group"` // DCGM 4
		Entity      json.Number   `json:"entity_id"`    // DCGM 4
		Warnings    []diagWarning `json:"warnings"`
	}
	diagWarning struct {
		Text           string `json:"warning"`
		DeploymentText string `json:"warnings"` // the key in DCGM 3's deployment checks
		ID             int    `json:"error_id"`
		Severity       int    `json:"error_severity"`
	}
)

// These numbers are from dcgm_errors.h and dcgm_structs.h.
const (
	errorPersistenceOff = 29
	severityConfig      = 5
	codeDiagError       = 226
	codeIsolateGPU      = 205
)

// setupErrors are the errors that show that the diagnostic could not do its work, and say nothing about the hardware:
// no access to a file, a bad parameter, a missing library, another process, no host engine, a bad environment,
// an abort, a disabled test, too little memory on the GPU or the host, and EUD without root.
var setupErrors = []int{18, 21, 22, 25, 26, 28, 47, 48, 56, 73, 90}

// optionalTests need another package or a certain model of GPU, so healthy nodes often skip them.
var optionalTests = []string{"eud", "cpu_eud", "nvbandwidth", "nccl_tests", "pulse", "memory_bandwidth", "sm_stress"}

// requiredTests returns the tests that a level must have run. dcgmi leaves a test that did not run out of its report.
func requiredTests(level cluster.TestLevel) []string {
	if level == cluster.FullTests {
		return []string{"memory", "pcie", "diagnostic", "targeted_stress", "targeted_power"}
	}
	return []string{"memory", "pcie"}
}

// readDiag parses the report. dcgmi may print a message before it.
func readDiag(text string) *diagReport {
	var root struct {
		V3 *diagReport `json:"DCGM GPU Diagnostic"`
		V4 *diagReport `json:"DCGM Diagnostic"`
	}
	start := strings.IndexByte(text, '{')
	if start < 0 || json.NewDecoder(strings.NewReader(text[start:])).Decode(&root) != nil {
		return nil
	}
	return cmp.Or(root.V4, root.V3)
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
	missing := slices.DeleteFunc(requiredTests(s.level), func(name string) bool { return slices.Contains(tally.passed, name) })
	switch {
	case tally.failures != nil:
		return fail("%s", textfmt.FirstFew(tally.failures))
	case out.Code == codeIsolateGPU:
		return fail("dcgmi found an error that calls for isolating a GPU")
	case report == nil:
		return unknown("its report cannot be read%s", because(cmp.Or(out.Stderr, out.Stdout)))
	case report.RuntimeError != "":
		return unknown("it could not run: %s", oneLine(report.RuntimeError))
	case tally.doubts != nil:
		return unknown("%s", textfmt.FirstFew(tally.doubts))
	case tally.skipped != nil:
		return unknown("it skipped %s", strings.Join(tally.skipped, ", "))
	case len(missing) > 0:
		return unknown("it did not run %s", strings.Join(missing, ", "))
	case out.Code != 0 && (out.Code != codeDiagError || !tally.persistenceOff):
		return unknown("its report shows no error, but it exited with %d", out.Code)
	}
	o := pass("passed %s", strings.Join(tally.passed, ", "))
	if tally.skippedOptional != nil {
		o.Detail += "; skipped the optional " + strings.Join(tally.skippedOptional, ", ")
	}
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

func (d *diagTally) add(s *subject, t *diagTest, deployment bool) {
	name, results := t.key(), t.Results
	if t.Summary != nil {
		results = append(slices.Clip(results), *t.Summary)
	}
	if d.addErrors(name, results) || deployment {
		return
	}
	gpus, skipped := map[json.Number]bool{}, false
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
	var failure, doubt, unexplained string
	persistenceOff := false
	for _, r := range results {
		failed := r.Status == "Fail" || r.Status == "Warn"
		if !failed && r.Status != "Pass" {
			continue
		}
		where := name
		if id := r.gpu(); id != "" {
			where = fmt.Sprintf("%s on GPU %s", name, id)
		}
		if failed {
			unexplained = cmp.Or(unexplained, where+" failed")
		}
		for _, w := range r.Warnings {
			text := where + ": " + oneLine(cmp.Or(w.Text, w.DeploymentText))
			switch {
			case w.ID == errorPersistenceOff:
				persistenceOff = true
			case !failed || w.Severity == severityConfig || slices.Contains(setupErrors, w.ID):
				doubt = cmp.Or(doubt, text)
			default:
				failure = cmp.Or(failure, text)
			}
		}
	}
	d.persistenceOff = d.persistenceOff || persistenceOff
	switch {
	case failure != "":
		d.failures = append(d.failures, failure)
	case doubt != "":
		d.doubts = append(d.doubts, doubt)
	case unexplained != "" && !persistenceOff:
		d.failures = append(d.failures, unexplained)
	default:
		return false
	}
	return true
}

// key returns the test's name as DCGM 4 spells it, without the suffix "_test".
func (t *diagTest) key() string {
	name := strings.ReplaceAll(strings.ToLower(oneLine(t.Name)), " ", "_")
	return strings.TrimSuffix(strings.TrimPrefix(name, "gpu_"), "_test")
}

// gpu returns the number of the result's GPU, or "" if it is not about one GPU.
func (r *diagResult) gpu() json.Number {
	if r.EntityGroup == "GPU" {
		return r.Entity
	}
	if len(r.GPU) > 2 || strings.HasPrefix(string(r.GPU), "-") { // DCGM 3 has a blank value for an error of the whole node
		return ""
	}
	return r.GPU
}
