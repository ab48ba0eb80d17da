package notify

import (
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"gpuctl/test/expect"
)

const stateFile = "notify-atlas.json"

func TestTheStateFileIsPrivate(t *testing.T) {
	withFault(t, func(t *testing.T, w *world) {
		info, err := os.Stat(filepath.Join(w.dir, stateFile))
		expect.OK(t, err)
		if runtime.GOOS != "windows" {
			expect.Equal(t, info.Mode().Perm(), 0o600)
		}
	})
}

func TestAnUnusableFileIsSetAside(t *testing.T) {
	for _, content := range []string{
		`{"format": 1, "cluster": "atl`, "", "null", `{"format": 1, "cluster": "atlas", "sent": {"webhook": {"a": null}}}`, `{"format": 2, "sent": []}`,
	} {
		withFault(t, func(t *testing.T, w *world) {
			w.stop()
			expect.OK(t, os.WriteFile(filepath.Join(w.dir, stateFile), []byte(content), 0o600))
			w.restart()
			w.pass(brief)
			w.expectChat("opened " + ecc)

			aside, err := filepath.Glob(filepath.Join(w.dir, stateFile+".unusable-*"))
			expect.OK(t, err)
			kept, err := os.ReadFile(aside[0])
			expect.OK(t, err)
			expect.Equal(t, string(kept), content)
		})
	}
}

func TestAFileThatCannotBeWrittenCausesNoRepeats(t *testing.T) {
	inWorld(t, 2, func(t *testing.T, w *world) {
		expect.OK(t, os.RemoveAll(w.dir))
		expect.OK(t, os.WriteFile(w.dir, nil, 0o600)) // a file in place of the folder stops root too
		w.nodes[0].readings = uncorrectable
		w.pass(time.Minute)
		w.expectChat("opened " + ecc)

		expect.OK(t, os.Remove(w.dir))
		w.pass(brief)
		w.restart()
		w.pass(time.Minute)
		w.expectChat()
	})
}

func TestAnAlertThatWasSentBeforeTheClusterHadANameEnds(t *testing.T) {
	const down = "warning source-down/slurm"
	inWorld(t, 2, func(_ *testing.T, w *world) {
		w.schedulerDown = true
		w.restart()
		w.pass(2 * sourceDownAfter)
		w.expectChat("opened " + down)

		w.schedulerDown = false
		w.pass(brief)
		w.expectChat("ended " + down)
		w.restart()
		w.pass(time.Minute)
		w.expectChat()
		w.expectAlerts("resolved " + down)
	})
}

func TestAClustersNameCannotLeaveTheFolder(t *testing.T) {
	s := newStore("state", "login", slog.New(slog.DiscardHandler))
	expect.Equal(t, s.path("/../../a:b"), filepath.Join("state", "notify-%2F..%2F..%2Fa%3Ab.json"))
}
