package slurm

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"gpuctl/sources/internal/shell"
	"gpuctl/test/expect"
)

func TestAPingFailsOnlyIfNoControllerAnswers(t *testing.T) {
	for name, c := range map[string]struct {
		scontrol string
		down     bool
	}{
		"up":                  {scontrol: "echo 'Slurmctld(primary) at a is UP'"},
		"the backup is up":    {scontrol: "echo 'Slurmctld(primary) at a is DOWN'; echo 'Slurmctld(backup) at b is UP'; exit 1"},
		"another failure":     {scontrol: "echo 'no slurm.conf' >&2; exit 1"},
		"down":                {scontrol: "echo 'Slurmctld(primary) at a is DOWN'", down: true},
		"ended by timeout(1)": {scontrol: "exit 124", down: true},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			expect.OK(t, os.WriteFile(filepath.Join(dir, "scontrol"), []byte("#!/bin/sh\n"+c.scontrol+"\n"), 0o755))
			expect.OK(t, os.WriteFile(filepath.Join(dir, "timeout"), []byte("#!/bin/sh\nshift\nexec \"$@\"\n"), 0o755)) // macOS has none
			err := NewController(NewClient(shell.Local{}, Options{BinDir: dir}), time.Minute).Ping(t.Context())
			expect.Equal(t, err != nil, c.down)
		})
	}
}
