package attest_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"gpuctl/internal/config/attest"
	"gpuctl/internal/config/yamlfile/yamltest"
	"gpuctl/scoring"
	"gpuctl/test/expect"
)

var answer = scoring.Attestation{
	Result:    scoring.ResultFail,
	Statement: scoring.Statement{Name: "Zoë", Date: time.Date(2026, 12, 1, 0, 0, 0, 0, time.UTC), Reference: `ticket #7: "a", {b}`},
}

func editor(path string) *attest.Editor {
	return &attest.Editor{Path: path, Components: []string{"munge"}, Now: today}
}

func content(t *testing.T, path string) string {
	t.Helper()
	saved, err := os.ReadFile(path)
	expect.OK(t, err)
	return string(saved)
}

func TestAnAnswerChangesNothingElseInTheFile(t *testing.T) {
	const (
		reference = `"ticket #7: \"a\", {b}"`
		block     = "  storage.backups:\n    result: fail\n    name: Zoë\n    date: 2026-12-01\n    reference: " + reference
		fields    = "result: fail, name: Zoë, date: 2026-12-01, reference: " + reference
		other     = "{result: pass, name: é, date: 2026-01-02, reference: 'it''s }'}"
	)
	for name, c := range map[string]struct{ before, after string }{
		"a new entry": {
			"# top\nattestations:\n  security.pentest: " + other + " # why\n    # more\n\n# next\nprofile:\n",
			"# top\nattestations:\n  security.pentest: " + other + " # why\n    # more\n" + block + "\n\n# next\nprofile:\n",
		},
		"a new section":    {"profile:\n  tenants: one # us\n\n# end\n", "profile:\n  tenants: one # us\nattestations:\n" + block + "\n\n# end\n"},
		"no final newline": {"attestations: # none yet", "attestations: # none yet\n" + block},
		"only comments":    {"# to do", "# to do\nattestations:\n" + block},
		"a blank form": {
			"attestations:\n  ## about\n  # storage.backups:\n  #   result:\n  #   name:\n\n  # storage.growth:\n",
			"attestations:\n  ## about\n" + block + "\n\n  # storage.growth:\n",
		},
		"a form with notes": {
			"attestations:\n  # storage.backups:\n  #   result:\n  #   name: ask Ops\n",
			"attestations:\n" + block + "\n  # storage.backups:\n  #   result:\n  #   name: ask Ops\n",
		},
		"an old answer": {
			"attestations:\n  storage.backups: # a\n    name:   'é' # b\n    # c\n    reference: >- # d\n      one\n      two\n" +
				"    date: 2026/1/2\n    result: PASS\n",
			"attestations:\n  storage.backups: # a\n    name:   Zoë # b\n    # c\n    reference: " + reference + " # d\n" +
				"    date: 2026-12-01\n    result: fail\n",
		},
		"an old answer in flow style": {"attestations:\n  storage.backups: " + other + "\n", "attestations:\n  storage.backups: {" + fields + "}\n"},
		"a file in flow style": {
			"{\"attestations\": {\n  security.pentest: " + other + ", # why\n}}\n",
			"{\"attestations\": {\n  security.pentest: " + other + ", storage.backups: {" + fields + "}, # why\n}}\n",
		},
		"an empty section": {"attestations: {} # none\n", "attestations: {storage.backups: {" + fields + "}} # none\n"},
		"a null section":   {"attestations: ~\n", "attestations: {storage.backups: {" + fields + "}}\n"},
		"an alias": {
			"attestations:\n  security.pentest: &s " + other + "\n  storage.backups: *s\n",
			"attestations:\n  security.pentest: &s " + other + "\n  storage.backups: {<<: *s, " + fields + "}\n",
		},
	} {
		for form, save := range map[string]func(string) string{
			"on Linux":   func(text string) string { return text },
			"in Notepad": func(text string) string { return "\ufeff" + strings.ReplaceAll("#\n"+text, "\n", "\r\n") },
			"in UTF-16": func(text string) string {
				encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
				return encoded
			},
		} {
			t.Run(name+" "+form, func(t *testing.T) {
				path := yamltest.Save(t, save(c.before))
				expect.OK(t, editor(path).Attest("storage.backups", answer))
				expect.Equal(t, content(t, path), save(c.after))
			})
		}
	}
}

func TestAFileThatCannotBeEditedSafelyIsLeftAlone(t *testing.T) {
	for text, cause := range map[string]string{
		"attestations: [\n":                     "line",
		"attestations:\n  storage.bakups: {}\n": "did you mean storage.backups?",
		"attestations:\n  storage.backups: &s {result: pass, name: a, date: 2026-01-02, reference: b}\n  storage.growth: *s\n": "other entries",
	} {
		path := yamltest.Save(t, text)
		expect.Fails(t, editor(path).Attest("storage.backups", answer), cause)
		expect.Equal(t, content(t, path), text)
	}
}

func TestSavingKeepsALinkAndTheFilesMode(t *testing.T) {
	target, link := yamltest.Save(t, good), filepath.Join(t.TempDir(), "link.yaml")
	expect.OK(t, os.Chmod(target, 0o640))
	expect.OK(t, os.Symlink(target, link))
	expect.OK(t, editor(link).SetProfile("tenants", "one"))
	expect.Equal(t, content(t, target), strings.Replace(good, "false\n", "false\n  tenants: one\n", 1))
	info, err := os.Stat(target)
	expect.OK(t, err)
	expect.Equal(t, info.Mode().Perm(), 0o640)
}

func TestALinkToAMissingFileIsNotReplaced(t *testing.T) {
	link := filepath.Join(t.TempDir(), "link.yaml")
	expect.OK(t, os.Symlink("missing.yaml", link))
	expect.Fails(t, editor(link).SetProfile("tenants", "one"), "a link to a file that does not exist")
	target, err := os.Readlink(link)
	expect.OK(t, err)
	expect.Equal(t, target, "missing.yaml")
}
