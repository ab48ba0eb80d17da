package action_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"gpuctl/cluster"
	"gpuctl/internal/action"
	"gpuctl/test/expect"
)

func newJournal(t *testing.T) *action.Journal {
	return &action.Journal{Path: filepath.Join(t.TempDir(), "journal.jsonl")}
}

// newTeammate returns a user with a journal of their own.
func newTeammate(t *testing.T, user string) *fixture {
	r := newFixture(t, false)
	r.user, r.now = user, time.Now().Add(-time.Hour)
	return r
}

// exchange copies entries both ways. The server calls the cluster "prod".
func (r *fixture) exchange(server *action.Journal) {
	r.t.Helper()
	var have action.EntrySet
	lines, _ := server.Export("prod", 0)
	have.Add(lines)
	expect.OK(r.t, r.journal.Import(lines, "atlas"))
	expect.OK(r.t, server.Accept(r.journal.Unshared("atlas", r.user, &have), "prod", r.user))
}

func listed(t *testing.T, j *action.Journal) (lines []string) {
	t.Helper()
	records, warnings, err := j.Read()
	expect.OK(t, err)
	for _, r := range records {
		lines = append(lines, fmt.Sprint(r.Cluster, " ", r.User, " ", r.Action, " ", r.Subject(), " ", r.Effect))
	}
	return append(lines, warnings...)
}

func line(id string, at time.Time, rest string) json.RawMessage {
	return fmt.Appendf(nil, `{"version":1,"id":%q,"time":%q,%s}`, id, at.Format(time.RFC3339), rest)
}

const (
	drainIntent  = `"phase":"intent","cluster":"atlas","user":"ana","action":"drain","nodes":[{"name":"n1"}]`
	drainOutcome = `"phase":"outcome","nodes":[{"name":"n1","result":"done"}]`
)

func TestTeammatesEndWithTheSameJournalInOrderOfTime(t *testing.T) {
	ana, bo, server := newTeammate(t, "ana"), newTeammate(t, "bo"), newJournal(t)
	bo.now = ana.now.Add(time.Minute)
	expect.OK(t, ana.do(cluster.Drain, "x", "n1"))
	expect.OK(t, bo.do(cluster.Drain, "y", "n2"))
	for _, r := range []*fixture{bo, ana, bo, ana} {
		r.exchange(server)
	}
	expect.Equal(t, listed(t, server), []string{"prod ana drain n1 done", "prod bo drain n2 done"})
	for _, r := range []*fixture{ana, bo} {
		expect.Equal(t, listed(t, r.journal), []string{"atlas ana drain n1 done", "atlas bo drain n2 done"})
		text, err := os.ReadFile(r.journal.Path)
		expect.OK(t, err)
		expect.Equal(t, strings.Count(string(text), "\n"), 4)
	}
	expect.Equal(t, len(ana.journal.Unshared("atlas", "root", new(action.EntrySet))), 2) // not those of bo
	expect.Equal(t, len(ana.journal.Unshared("atlas", "bo", new(action.EntrySet))), 0)
	expect.Equal(t, len(ana.journal.Unshared("other", "ana", new(action.EntrySet))), 0)
}

func TestAnEntryFollowsTheOneThatItsAuthorSawDespiteASlowClock(t *testing.T) {
	ana, bo, server := newTeammate(t, "ana"), newTeammate(t, "bo"), newJournal(t)
	bo.now = ana.now.Add(-2 * time.Minute)
	expect.OK(t, ana.do(cluster.Drain, "x", "n1"))
	ana.exchange(server)
	bo.exchange(server)
	expect.OK(t, bo.do(cluster.Drain, "y", "n2"))
	bo.exchange(server)
	expect.Equal(t, listed(t, server), []string{"prod ana drain n1 done", "prod bo drain n2 done"})
}

func TestOwnEntriesKeepTheirOrderWhenTheClockIsSetBack(t *testing.T) {
	r := newTeammate(t, "ana")
	expect.OK(t, r.do(cluster.Drain, "x", "n1"))
	r.now = r.now.Add(-24 * time.Hour)
	expect.OK(t, r.do(cluster.Undrain, "", "n1"))
	expect.Equal(t, r.journalled(), []string{"drain n1 done", "undrain n1 done"})
}

func TestExportContinuesFromItsCursorAndRestartsWithANewFile(t *testing.T) {
	server, other, now := newJournal(t), newJournal(t), time.Now()
	expect.OK(t, server.Accept([]json.RawMessage{line("a", now, drainIntent+`,"ticket":{"n":12345678901234567890}`)}, "prod", "ana"))
	expect.OK(t, server.Accept([]json.RawMessage{line("b", now, drainIntent), line("b", now, drainOutcome)}, "test", "ana"))
	lines, next := server.Export("prod", 0)
	expect.Equal(t, len(lines), 1)
	expect.Equal(t, strings.Contains(string(lines[0]), `"ticket":{"n":12345678901234567890}`), true)

	expect.OK(t, server.Accept([]json.RawMessage{line("a", now, drainOutcome)}, "prod", "ana"))
	lines, next = server.Export("prod", next)
	expect.Equal(t, len(lines), 1)
	lines, next = server.Export("prod", next)
	expect.Equal(t, len(lines), 0)

	for i := range 6 {
		expect.OK(t, other.Accept([]json.RawMessage{line(fmt.Sprint(i), now, drainIntent)}, "prod", "ana"))
	}
	expect.OK(t, os.Rename(other.Path, server.Path))
	lines, _ = server.Export("prod", next)
	expect.Equal(t, len(lines), 6)
}

func TestAnEntryThatWasImportedTwiceCountsOnce(t *testing.T) {
	j, now := newJournal(t), time.Now()
	text := fmt.Sprintf("%s\n%s\n", line("a", now, drainIntent), line("a", now, drainOutcome))
	expect.OK(t, os.WriteFile(j.Path, []byte(text+text), 0o600))
	expect.Equal(t, listed(t, j), []string{"atlas ana drain n1 done"})
}

func TestAcceptRecordsTheCallerUnlessThatIsRoot(t *testing.T) {
	server, now := newJournal(t), time.Now()
	expect.OK(t, server.Accept([]json.RawMessage{line("a", now, drainIntent+`,"uſer":"cy","Cluster":"test"`)}, "prod", "bo"))
	expect.OK(t, server.Accept([]json.RawMessage{line("b", now, drainIntent), line("b", now, drainOutcome)}, "prod", "root"))
	expect.Fails(t, server.Accept([]json.RawMessage{line("a", now, drainOutcome)}, "prod", "ana"), "no action of ana")
	expect.Equal(t, listed(t, server), []string{"prod bo drain n1 unknown", "prod ana drain n1 done"})
}

func TestABadEntryIsRefusedAndTheOthersAreAccepted(t *testing.T) {
	now := time.Now()
	const day = 24 * time.Hour
	snooze := `"phase":"note","action":"snooze","finding":{"id":"x","until":"` + now.Add(91*day).Format(time.RFC3339) + `"}`
	for name, bad := range map[string]json.RawMessage{
		"not JSON":          []byte(`{"version":1`),
		"null":              []byte(`null`),
		"newer format":      line("x", now, drainIntent+`,"version":2`),
		"no id":             line("", now, drainIntent),
		"unknown phase":     line("x", now, drainIntent+`,"phase":"later"`),
		"future":            line("x", now.Add(time.Hour), drainIntent),
		"too old":           line("x", now.Add(-91*day), drainIntent),
		"too large":         line("x", now, drainIntent+`,"reason":"`+strings.Repeat("x", 4<<20)+`"`),
		"long snooze":       line("x", now, snooze),
		"two subjects":      line("x", now, drainIntent+`,"finding":{"id":"x"}`),
		"claim as a snooze": line("x", now, `"phase":"note","action":"claim","finding":{"id":"x"}`),
		"long note":         line("x", now, `"phase":"note","action":"note","about":{"node":"n1"},"reason":"`+strings.Repeat("x", 1001)+`"`),
		"lone outcome":      line("x", now, drainOutcome),
	} {
		t.Run(name, func(t *testing.T) {
			server := newJournal(t)
			err := server.Accept([]json.RawMessage{bad, line("a", now, drainIntent)}, "prod", "ana")
			expect.Equal(t, errors.Is(err, action.ErrRefused), true)
			expect.Equal(t, listed(t, server), []string{"prod ana drain n1 unknown"})
		})
	}
}

func TestAFailedWriteIsNotARefusal(t *testing.T) {
	server := &action.Journal{Path: t.TempDir()}
	err := server.Accept([]json.RawMessage{[]byte("{"), line("a", time.Now(), drainIntent)}, "prod", "ana")
	expect.Fails(t, err, "directory")
	expect.Equal(t, errors.Is(err, action.ErrRefused), false)
}

// Whatever a client sends is written as its own, on the server's cluster, and can be read back.
func FuzzAccept(f *testing.F) {
	f.Add([]byte(line("a", time.Now(), drainIntent)))
	f.Add([]byte(line("a", time.Now(), "\n"+`"phase":"note","action":"claim","USER":"bo","about":{`+"\n"+`"node":"n1"}`)))
	f.Fuzz(func(t *testing.T, sent []byte) {
		server := &action.Journal{InMemory: true}
		err := server.Accept([]json.RawMessage{sent}, "prod", "cy")
		records := listed(t, server)
		expect.Equal(t, len(records) == 0, err != nil)
		for _, r := range records {
			expect.Equal(t, strings.HasPrefix(r, "prod cy "), true)
		}
	})
}
