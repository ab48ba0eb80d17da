// Package shelltest runs a collector's script on this machine, against stand-in programs.
package shelltest

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gpuctl/formats/linux"
	"gpuctl/sources/internal/shell"
	"gpuctl/test/expect"
)

// Run runs the commands that ask adds to a script. programs gives the shell code of each stand-in program, by name.
func Run(t *testing.T, programs map[string]string, ask func(*shell.Script)) shell.Results {
	t.Helper()
	dir := t.TempDir()
	for name, body := range programs {
		expect.OK(t, os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\n"+body), 0o755))
	}
	s := shell.NewScript()
	s.Line("PATH=" + dir + ":$PATH")
	ask(s)
	results, err := s.Run(t.Context(), WithOwnResetMarker{filepath.Join(dir, "reset.")})
	expect.OK(t, err)
	return results
}

// WithOwnResetMarker runs scripts on this machine, with Marker in place of [linux.ResetMarker]. So one test's reset pauses no other test.
type WithOwnResetMarker struct{ Marker string }

// Run implements the Runner contract.
func (r WithOwnResetMarker) Run(ctx context.Context, script string, stdout io.Writer) error {
	return shell.Local{}.Run(ctx, strings.ReplaceAll(script, linux.ResetMarker, r.Marker), stdout)
}

// BeginReset is shell code with which a stand-in program of [Run] begins a GPU reset.
const BeginReset = `touch "$(dirname "$0")/reset.0"`

// Prints returns shell code that prints the text.
func Prints(text string) string { return "printf %s " + shell.Quote(text) }
