// Package golden compares what the code produces with files in the tree:
// expected output, generated references, and lists of names that are promised to stay.
package golden

import (
	"errors"
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"gpuctl/test/expect"
)

var update = flag.Bool("update", false, "rewrite the golden files, and add to the promises")

// File fails the test unless a file holds the text. With -update it writes the file.
// scripts/update runs the tests whose names begin with TestGolden.
func File(t testing.TB, path, text string) {
	t.Helper()
	if *update {
		expect.OK(t, os.MkdirAll(filepath.Dir(path), 0o755))
		expect.OK(t, os.WriteFile(path, []byte(text), 0o644))
	}
	if diff := cmp.Diff(read(t, path), text); diff != "" {
		t.Errorf("%s is stale; if the change is meant, run scripts/update (-file +code):\n%s", path, diff)
	}
}

// Promised is [File] for a set of lines that may grow but never shrink.
// If the file has a line that the code no longer produces, the test fails, even with -update.
func Promised(t testing.TB, path string, lines []string) {
	t.Helper()
	lines = slices.Compact(slices.Sorted(slices.Values(lines)))
	var broken []string
	for line := range strings.Lines(read(t, path)) {
		if _, kept := slices.BinarySearch(lines, strings.TrimSuffix(line, "\n")); !kept {
			broken = append(broken, line)
		}
	}
	if broken != nil {
		t.Errorf("users rely on these lines of %s; put back what has gone or changed (see docs/reference/compatibility.md):\n%s",
			path, strings.Join(broken, ""))
		return
	}
	File(t, path, strings.Join(lines, "\n")+"\n")
}

// read returns the text of a file, or "" if the file does not exist.
func read(t testing.TB, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if !errors.Is(err, fs.ErrNotExist) {
		expect.OK(t, err)
	}
	return strings.ReplaceAll(string(text), "\r\n", "\n") // Git may check files out with CRLF on Windows.
}
