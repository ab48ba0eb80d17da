package attest_test

import (
	"fmt"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"gpuctl/internal/config/attest"
	"gpuctl/internal/config/yamlfile/yamltest"
	"gpuctl/scoring"
	"gpuctl/test/expect"
)

var today = time.Date(2026, 12, 1, 9, 0, 0, 0, time.UTC)

func loadFile(path string) (scoring.Declared, error) {
	return attest.Load(path, []string{"munge", "slurm"}, today)
}

func load(t *testing.T, text string) (scoring.Declared, error) {
	t.Helper()
	return loadFile(yamltest.Save(t, text))
}

const good = `profile:
  operator: in-house
  tenants_have_root: false
attestations:
  security.pentest:
    result: pass
    name: Security office
    date: 2026-03-04
    reference: "report #12"
waivers:
  monitoring.debug-tools: {name: Security office, date: 2026-03-04, reference: policy 7, expires: 2026-12-31}
backports:
  munge: {version: 0.5.15-2, name: Platform team, date: 2026-03-04, reference: DSA-1}
`

func TestAFileReadsTheSameHoweverItWasSaved(t *testing.T) {
	want, err := load(t, good)
	expect.OK(t, err)
	said := want.Attestations["security.pentest"]
	expect.Equal(t, []any{said.String(), said.Result, want.Profile.TenantsRoot, want.Backports["munge"].Version},
		[]any{"Security office, 2026-03-04: report #12", scoring.ResultPass, "no", "0.5.15-2"})
	yamltest.CheckEncodings(t, strings.Replace(good, "report #12", "report 12", 1), loadFile)
}

func TestADateMayHaveOtherSeparators(t *testing.T) {
	for _, date := range []string{"2026/03/04", "2026.03.04", "2026-3-4"} {
		got, err := load(t, strings.ReplaceAll(good, "2026-03-04", date))
		expect.OK(t, err)
		expect.Equal(t, got.Attestations["security.pentest"].Date.Format(time.DateOnly), "2026-03-04")
	}
}

func TestAnEmptyFileIsAMistake(t *testing.T) {
	_, err := load(t, "")
	expect.Fails(t, err, "is empty", "--template")
}

func TestAMistakeHasItsLineAndItsCause(t *testing.T) {
	for _, c := range [][3]string{
		{"security.pentest", "security.pen-test", `line 5: there is no criterion "security.pen-test"; did you mean security.pentest?`},
		{"security.pentest", "pentest", "did you mean security.pentest?"},
		{"security.pentest", "security.driver-floor", "line 5: security.driver-floor is measured"},
		{"    name: Security office\n", "", "line 5: security.pentest has no name"},
		{"name: Security office\n", "name:\n", "line 7: security.pentest.name has no value"},
		{"date: 2026-03-04\n", "date: 03/04/2026\n", "line 8: security.pentest.date must be a date such as"},
		{"date: 2026-03-04\n", "date: 2027-03-04\n", "line 5: security.pentest is dated 2027-03-04, which is in the future"},
		{`"report #12"`, "report #12", "line 9: security.pentest.reference must be in quotes"},
		{"result: pass", "result: not_applicable", "line 5: security.pentest cannot be not_applicable"},
		{"result: pass", "result: ok", "line 6: security.pentest.result must be one of pass, fail, not_applicable"},
		{"expires: 2026-12-31", "expires: 2025-12-31", "line 11: monitoring.debug-tools expires before its date"},
		{"munge:", "mung:", `line 13: there is no version floor for "mung"; choose from munge, slurm`},
		{"waivers:", "  security.pentest: {}\nwaivers:", "line 10: security.pentest is already in attestations, on line 5"},
		{"waivers:", "references: {uptime_percent: 101}\nwaivers:", "line 10: references.uptime_percent must be a percentage"},
		{"waivers:", "references: {uptime_percent: 0.999}\nwaivers:", "line 10: references.uptime_percent must be a percentage"},
		{"waivers:", "references: {training_mfu_percent: 400}\nwaivers:", "line 10: references.training_mfu_percent must be a percentage"},
		{"operator: in-house", "data_path: data", "line 2: profile.data_path must be a path that begins with /"},
		{"in-house", "inhouse", "line 2: profile.operator must be one of in-house, provider"},
	} {
		_, err := load(t, strings.Replace(good, c[0], c[1], 1))
		expect.Contains(t, fmt.Sprint(err), c[2])
	}
}

func TestTheTemplateDeclaresNothingUntilItIsFilledIn(t *testing.T) {
	template := attest.Template([]string{"munge"})
	d, err := load(t, template)
	expect.OK(t, err)
	expect.Equal(t, []any{d.Profile, d.References, len(d.Attestations)}, []any{scoring.Profile{}, scoring.References{}, 0})

	filled := strings.NewReplacer(
		"result:\n", "result: pass\n", "name:\n", "name: x\n", "date:\n", "date: 2026-01-01\n",
		"reference:\n", "reference: x\n", "version:\n", "version: 1\n",
	).
		Replace(regexp.MustCompile(`(?m)^  # `).ReplaceAllString(template, "  "))
	d, err = load(t, regexp.MustCompile(`(?m)^  \w+_\w+:$`).ReplaceAllString(filled, "$0 2"))
	expect.OK(t, err)
	expect.Equal(t, len(d.Attestations), 80)
	for field, value := range reflect.ValueOf(d.References).Fields() {
		if value.IsZero() {
			t.Errorf("the template lacks references.%s", field.Tag.Get("yaml"))
		}
	}
}

func TestMistakesComeInTheOrderOfTheirLines(t *testing.T) {
	_, err := load(t, strings.NewReplacer("in-house", "x", "pentest", "x", "result: pass", "result: x", "munge:", "x:").Replace(good)+"x: 1\n")
	expect.Equal(t, regexp.MustCompile(`line \d+`).FindAllString(fmt.Sprint(err), -1), []string{"line 2", "line 5", "line 6", "line 13", "line 14"})
}
