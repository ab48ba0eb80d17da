//go:build linux

package linux_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"gpuctl/formats/linux"
	"gpuctl/test/expect"
)

func TestOnlyAFreshMarkerCounts(t *testing.T) {
	for name, c := range map[string]struct {
		ages []time.Duration
		want bool
	}{
		"none":              {nil, false},
		"fresh":             {[]time.Duration{0}, true},
		"left by a crash":   {[]time.Duration{linux.ResetMarkerLasts + time.Second}, false},
		"from the future":   {[]time.Duration{-time.Hour}, false},
		"one old, one live": {[]time.Duration{time.Hour, time.Minute}, true},
	} {
		t.Run(name, func(t *testing.T) {
			root := t.TempDir()
			expect.OK(t, os.MkdirAll(filepath.Dir(root+linux.ResetMarker), 0o755))
			for i, age := range c.ages {
				path := root + linux.ResetMarker + strings.Repeat("1", i+1)
				expect.OK(t, os.WriteFile(path, nil, 0o600))
				expect.OK(t, os.Chtimes(path, time.Time{}, time.Now().Add(-age)))
			}
			expect.Equal(t, linux.Resetting(os.DirFS(root), time.Now()), c.want)

			command := strings.ReplaceAll(linux.ResettingCommand(), linux.ResetMarker, root+linux.ResetMarker)
			out, err := exec.CommandContext(t.Context(), "sh", "-c", command).CombinedOutput()
			expect.Equal(t, err == nil, c.want)
			expect.Equal(t, string(out), "")
		})
	}
}
