package connect

import (
	"fmt"
	"testing"

	"gpuctl/cluster"
	"gpuctl/test/expect"
)

func TestASourceIsReportedOnceWhenItFailsAndOnceWhenItRecovers(t *testing.T) {
	var notes []string
	console := Console{Notef: func(format string, args ...any) { notes = append(notes, fmt.Sprintf(format, args...)) }}
	before := new(cluster.Snapshot)
	for _, state := range []cluster.SourceState{cluster.SourceLoading, cluster.SourceOK, cluster.SourceFailed, cluster.SourceFailed, cluster.SourceOK} {
		after := &cluster.Snapshot{Sources: []cluster.SourceStatus{{Name: "slurm", State: state, Error: "no answer"}}}
		console.noteSourceChanges(before, after)
		before = after
	}
	expect.Equal(t, notes, []string{"warning: slurm: no answer", "slurm can be read again"})
}

// The engine calls a source stale, not failed, once it has worked.
func TestASourceThatStopsAnsweringIsReported(t *testing.T) {
	var notes []string
	console := Console{Notef: func(format string, args ...any) { notes = append(notes, fmt.Sprintf(format, args...)) }}
	ok := &cluster.Snapshot{Sources: []cluster.SourceStatus{{Name: "slurm", State: cluster.SourceOK}}}
	stale := &cluster.Snapshot{Sources: []cluster.SourceStatus{{Name: "slurm", State: cluster.SourceStale, Error: "no answer"}}}
	console.noteSourceChanges(ok, stale)
	console.noteSourceChanges(stale, stale)
	console.noteSourceChanges(stale, ok)
	expect.Equal(t, notes, []string{"warning: slurm: no answer", "slurm can be read again"})
}
