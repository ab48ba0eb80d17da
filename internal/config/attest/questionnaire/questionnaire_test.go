package questionnaire_test

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"gpuctl/internal/config/attest"
	"gpuctl/internal/config/attest/questionnaire"
	"gpuctl/scoring"
	"gpuctl/test/expect"
)

func newFile(t *testing.T) *attest.Editor {
	return &attest.Editor{Path: filepath.Join(t.TempDir(), "attest.yaml"), Now: time.Date(2026, 12, 1, 9, 0, 0, 0, time.UTC)}
}

// answer runs the questionnaire with some lines of input, and returns what it printed and what the file then declares.
func answer(t *testing.T, file *attest.Editor, category string, lines ...string) (string, scoring.Declared) {
	t.Helper()
	var out strings.Builder
	in := strings.NewReader(strings.Join(lines, "\n") + "\n")
	expect.OK(t, questionnaire.Run(t.Context(), questionnaire.Options{File: file, Category: category, In: in, Out: &out, Width: 200}))
	declared, err := file.Read()
	expect.OK(t, err)
	return out.String(), declared
}

func TestItContinuesWhereItWasLeft(t *testing.T) {
	file := newFile(t)
	out, d := answer(t, file, "", "in", "one", "", "data", "/data", "", "", "n/a", "y", "", "report #1", "Security", "no", "q")
	expect.Contains(t, out, "The path must begin with /.")
	expect.Contains(t, out, "Type one of these: yes, no.")
	expect.Equal(t, d.Profile, scoring.Profile{Operator: "in-house", Tenants: "one", DataPath: "/data"})
	expect.Equal(t, len(d.Attestations), 1)

	out, d = answer(t, file, "", "n", "no audit yet", "Audit")
	expect.Contains(t, out, "security.baseline-attestation: yes (Security, 2026-12-01: report #1)")
	expect.Equal(t, d.Attestations["security.soc-report"].Result, scoring.ResultFail)

	out, _ = answer(t, file, "pricing")
	expect.Contains(t, out, "no question applies")
}

func TestANamedCategoryKeepsOrChangesEachAnswer(t *testing.T) {
	file := newFile(t)
	answer(t, file, "pricing", "y", "price list", "Sales", "y", "contract", "")
	out, d := answer(t, file, "pricing", "", "n", "no short terms", "Legal")
	expect.Contains(t, out, "Current answer: yes (Sales, 2026-12-01: contract)")
	expect.Equal(t, d.Attestations["pricing.gpu-hour-rate"].Reference, "price list")
	expect.Equal(t, d.Attestations["pricing.term-choice"].Result, scoring.ResultFail)
}

func TestAnExpiredAnswerIsAskedAgain(t *testing.T) {
	file := newFile(t)
	const text = "profile: {operator: provider}\nattestations:\n" +
		"  security.baseline-attestation: {result: pass, name: a, date: 2026-01-01, reference: audit, expires: 2026-06-30}\n"
	expect.OK(t, os.WriteFile(file.Path, []byte(text), 0o600))
	out, d := answer(t, file, "", "y", "", "b", "2026-11-30", "2027-06-30")
	expect.Contains(t, out, "Expired answer")
	renewed := d.Attestations["security.baseline-attestation"]
	expect.Equal(t, renewed.String(), "b, 2026-12-01: audit")
	expect.Equal(t, renewed.Expires.Format(time.DateOnly), "2027-06-30")
}

func TestAnInterruptKeepsTheAnswersSoFar(t *testing.T) {
	file := newFile(t)
	ctx, interrupt := context.WithCancel(t.Context())
	in, keyboard := io.Pipe()
	defer keyboard.Close()
	go func() {
		defer interrupt()
		for _, typed := range []string{"y\nprice list\nSales\n", "y\nhalf an ans"} { // a write returns when it has been read
			_, _ = io.WriteString(keyboard, typed)
		}
	}()
	expect.OK(t, questionnaire.Run(ctx, questionnaire.Options{File: file, Category: "pricing", In: in, Out: io.Discard, Width: 80}))
	d, err := file.Read()
	expect.OK(t, err)
	expect.Equal(t, len(d.Attestations), 1)
}
