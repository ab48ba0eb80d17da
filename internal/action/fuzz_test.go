package action_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gpuctl/cluster"
	"gpuctl/internal/action"
	"gpuctl/test/expect"
)

// Damage to a journal never loses the entries that are written after it.
func FuzzJournal(f *testing.F) {
	const intent = `{"version":1,"id":"last","phase":"intent","time":"2026-03-02T12:00:00Z","action":"drain","nodes":[{"name":"n1","state":"IDLE"}]}` + "\n"
	f.Add(strings.ReplaceAll(intent, "last", "a") +
		`{"version":1,"id":"a","phase":"outcome","job":{"name":"7","result":"done"}}` + "\n" + `{"version":1,"finding":{"id":"x"`)
	path := filepath.Join(f.TempDir(), "journal.jsonl")
	f.Fuzz(func(t *testing.T, before string) {
		before = strings.ReplaceAll(before, "last", "a") // an entry with the same ID would count as the same entry
		expect.OK(t, os.WriteFile(path, []byte(before+"\n"+intent), 0o600))
		records, _, err := (&action.Journal{Path: path}).Read()
		expect.OK(t, err)
		expect.Equal(t, slices.ContainsFunc(records, func(r cluster.JournalRecord) bool { return r.Node == "n1" }), true)
	})
}
