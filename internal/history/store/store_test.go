package store

import (
	"bufio"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gofrs/flock"

	"gpuctl/cluster"
	"gpuctl/test/clustertest"
	"gpuctl/test/expect"
)

const year = 400 * 24 * time.Hour

func newStore(t *testing.T) *Store { return New(t.TempDir(), "atlas", "", year) }

// outages returns a batch that adds an outage to each of n nodes.
func outages(prefix string, n int) *Batch {
	b := &Batch{At: noon}
	for i := range n {
		b.Outages = append(b.Outages, cluster.OutageRecord{Outage: cluster.Outage{
			Node: prefix + "-" + strconv.Itoa(i), Start: noon.Add(-time.Hour), End: noon, Reason: clustertest.Hostile + "'); DROP TABLE outages; --",
		}})
	}
	return b
}

func mustLoad(t *testing.T, s *Store) *cluster.Past {
	t.Helper()
	past, err := s.Load(t.Context(), Query{Now: noon, Window: time.Hour})
	expect.OK(t, err)
	return past
}

func runSQL(t *testing.T, path, query string) (result string) {
	t.Helper()
	db, err := sql.Open("sqlite", path)
	expect.OK(t, err)
	defer db.Close()
	if err := db.QueryRowContext(t.Context(), query).Scan(&result); !errors.Is(err, sql.ErrNoRows) {
		expect.OK(t, err)
	}
	return result
}

func TestEachClusterHasAPrivateFile(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "state ?#%20") + "/"
	a, b := New(dir, "../a b", "head1", year), New(dir, "../a b", "head2", year)
	expect.OK(t, a.Save(t.Context(), outages("n", 1)))
	expect.Equal(t, mustLoad(t, a).Outages[0].Reason, outages("n", 1).Outages[0].Reason)
	expect.Equal(t, mustLoad(t, b).Outages, nil)
	expect.Equal(t, filepath.Dir(a.path)+"/", dir)
	for path, want := range map[string]os.FileMode{a.path: 0o600, dir: 0o700} {
		info, err := os.Stat(path)
		expect.OK(t, err)
		expect.Equal(t, info.Mode().Perm(), want)
	}
	expect.Fails(t, New(a.path, "boreas", "", year).Save(t.Context(), outages("n", 1)), "the history of the cluster ../a b, not of boreas")
}

func TestAFileThatIsNotOursToChangeIsLeftAlone(t *testing.T) {
	newer, foreign := newStore(t), newStore(t)
	mustLoad(t, newer)
	runSQL(t, newer.path, "PRAGMA user_version = 99")
	runSQL(t, foreign.path, "CREATE TABLE recipes (name)")
	notes := filepath.Join(t.TempDir(), "notes.txt")
	expect.OK(t, os.WriteFile(notes, []byte("cable on order"), 0o600))
	for s, want := range map[*Store]string{
		newer: "upgrade gpuctl", foreign: "another program's database", New(notes, "atlas", "", year): "is not a history",
	} {
		before, _ := os.ReadFile(s.path)
		expect.Fails(t, s.Save(t.Context(), outages("n", 1)), s.path, want)
		after, _ := os.ReadFile(s.path)
		expect.Equal(t, after, before)
	}
}

func TestADamagedFileIsSetAside(t *testing.T) {
	for name, damage := range map[string]func([]byte) []byte{
		"cut short":   func(b []byte) []byte { return b[:len(b)/2] },
		"zeroed":      func(b []byte) []byte { return append(b[:4096], make([]byte, len(b)-4096)...) },
		"overwritten": func([]byte) []byte { return []byte(strings.Repeat("text\n", 500)) },
	} {
		t.Run(name, func(t *testing.T) {
			s := newStore(t)
			expect.OK(t, s.Save(t.Context(), outages("n", 500)))
			content, err := os.ReadFile(s.path)
			expect.OK(t, err)
			content = damage(content)
			expect.OK(t, os.WriteFile(s.path, content, 0o600))

			_, err = s.Load(t.Context(), Query{Now: noon})
			damaged, ok := errors.AsType[*DamagedError](err)
			if !ok {
				t.Fatalf("got %v", err)
			}
			kept, err := os.ReadFile(damaged.KeptAs)
			expect.OK(t, err)
			expect.Equal(t, kept, content)
			expect.OK(t, s.Save(t.Context(), outages("n", 1)))
			expect.Equal(t, len(mustLoad(t, s).Outages), 1)
		})
	}
}

func TestAMigrationKeepsTheDataOrChangesNothing(t *testing.T) {
	s := newStore(t)
	expect.OK(t, s.Save(t.Context(), outages("n", 3)))
	upgrade := func(script string) error {
		return s.transact(t.Context(), writes, func(t *txn) {
			t.err = migrate(t, append(migrations[:len(migrations):len(migrations)], script), "atlas")
		})
	}
	expect.Fails(t, upgrade("DELETE FROM outages; ALTER TABLE missing ADD ticket TEXT"), "change it to version")
	expect.Equal(t, len(mustLoad(t, s).Outages), 3)

	expect.OK(t, upgrade("ALTER TABLE outages ADD ticket TEXT NOT NULL DEFAULT 'none'"))
	expect.Equal(t, runSQL(t, s.path, "SELECT count(*) FROM outages WHERE ticket = 'none'"), "3")
	expect.Equal(t, runSQL(t, s.path, "PRAGMA user_version"), strconv.Itoa(len(migrations)+1))
}

func TestWhatIsOlderThanKeepIsDeleted(t *testing.T) {
	s := newStore(t)
	expect.OK(t, s.Save(t.Context(), outages("n", 1)))
	expect.OK(t, s.Save(t.Context(), &Batch{At: noon.Add(year - time.Hour)}))
	expect.Equal(t, len(mustLoad(t, s).Outages), 1)
	expect.OK(t, s.Save(t.Context(), &Batch{At: noon.Add(year + time.Hour)}))
	expect.Equal(t, mustLoad(t, s).Outages, nil)
}

func TestAFloodOfXidsIsThinnedAndKeepsItsStart(t *testing.T) {
	s, flood := newStore(t), []cluster.Xid{}
	for i := range 50 {
		at := noon.Add(time.Duration(i-60) * time.Minute)
		flood = append(flood, cluster.Xid{At: at, Uptime: time.Duration(i + 1), Code: 13, Origin: clustertest.Origin("kernel log", at)})
	}
	for range 2 {
		expect.OK(t, s.Save(t.Context(), &Batch{At: noon, Xids: map[string][]cluster.Xid{"n1": flood}}))
	}
	stored := mustLoad(t, s).Xids["n1"]
	expect.Equal(t, []any{len(stored), stored[0].Uptime}, []any{20, time.Duration(1)})
}

const batchSize = 400

// writeForEver is the program that TestKilledWritersLoseNothingThatWasSaved kills.
func writeForEver(path, name string) {
	s := New(path, "atlas", "", year)
	for i := 0; ; i++ {
		prefix := fmt.Sprint(name, ".", i)
		if err := s.Save(context.Background(), outages(prefix, batchSize)); err == nil {
			fmt.Println(prefix)
		} else if !errors.Is(err, errBusy) {
			panic(err)
		}
	}
}

func TestMain(m *testing.M) {
	if path := os.Getenv("STORE_TO_WRITE"); path != "" {
		writeForEver(path, os.Args[1])
	}
	m.Run()
}

func TestKilledWritersLoseNothingThatWasSaved(t *testing.T) {
	s := newStore(t)
	var mu sync.Mutex
	var saved []string
	var writers sync.WaitGroup
	for writer := range 3 {
		writers.Go(func() {
			random := rand.New(rand.NewPCG(1, uint64(writer)))
			for life := range 5 {
				cmd := exec.CommandContext(t.Context(), os.Args[0], fmt.Sprint(writer, ".", life))
				cmd.Env, cmd.Stderr = append(os.Environ(), "STORE_TO_WRITE="+s.path), os.Stderr
				out, _ := cmd.StdoutPipe()
				if err := cmd.Start(); err != nil {
					t.Error(err)
					return
				}
				for lines, first := bufio.NewScanner(out), true; lines.Scan(); first = false {
					if first { // it is now in its next write, or waiting for the lock
						time.AfterFunc(time.Duration(random.IntN(20_000))*time.Microsecond, func() { _ = cmd.Process.Kill() })
					}
					mu.Lock()
					saved = append(saved, lines.Text())
					mu.Unlock()
				}
				_ = cmd.Wait()
			}
		})
	}
	writers.Wait()

	counts := map[string]int{}
	for _, o := range mustLoad(t, s).Outages {
		prefix, _, _ := strings.Cut(o.Node, "-")
		counts[prefix]++
	}
	expect.Equal(t, len(saved) >= 15, true)
	for _, prefix := range saved {
		expect.Equal(t, counts[prefix], batchSize)
	}
	for prefix, count := range counts {
		expect.Equal(t, []any{prefix, count}, []any{prefix, batchSize})
	}
	expect.Equal(t, runSQL(t, s.path, "PRAGMA integrity_check"), "ok")
}

// Each lock has a file lock of its own here, as programs on different machines do when the file system's locks are local or missing.
func TestTheClaimAloneKeepsOtherMachinesOut(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "history.db.claim")
	try := func(host string, locksWork bool) (*lock, bool) {
		l := &lock{file: flock.New(dir + host), locksWork: locksWork}
		claimed, err := l.tryClaim(dir, host)
		if err != nil {
			t.Error(err)
		}
		return l, claimed
	}

	var holders, total int // the race detector does not see the file system, so a mutex guards these
	var mu sync.Mutex
	var machines sync.WaitGroup
	for machine := range 4 {
		machines.Go(func() {
			for done := 0; done < 25 && !t.Failed(); {
				l, claimed := try("login"+strconv.Itoa(machine), machine%2 == 0)
				if !claimed {
					continue
				}
				for _, change := range []int{1, -1} {
					mu.Lock()
					holders, total = holders+change, total+1
					if holders > 1 {
						t.Error("two machines hold the claim")
					}
					mu.Unlock()
					time.Sleep(100 * time.Microsecond)
				}
				l.release()
				done++
			}
		})
	}
	machines.Wait()
	expect.Equal(t, total, 200)

	dead, _ := try("login1", true)
	_, byOther := try("login2", true)
	_, withoutLock := try("login1", false)
	expect.Equal(t, []bool{byOther, withoutLock}, []bool{false, false})
	old := time.Now().Add(-staleAfter - time.Minute)
	expect.OK(t, os.Chtimes(dead.claim, old, old))
	_, byOther = try("login2", true)
	expect.Equal(t, byOther, true)
}

func TestSQLiteWorksWithoutFileLocks(t *testing.T) {
	s := newStore(t)
	expect.OK(t, s.openAndTransact(t.Context(), s.path, url.Values{"nolock": {"1"}}, func(t *txn) { t.saveOutages(outages("n", 2).Outages) }))
	expect.Equal(t, len(mustLoad(t, s).Outages), 2)
	expect.Equal(t, runSQL(t, s.path, "PRAGMA journal_mode"), "delete")
}

func TestACallerDoesNotWaitForAFileSystemThatHangs(t *testing.T) {
	s, release := newStore(t), make(chan struct{})
	ctx, cancel := context.WithCancel(t.Context())
	expect.Fails(t, s.transact(ctx, writes, func(*txn) { cancel(); <-release }), "does not answer")
	close(release)
	mustLoad(t, s)
}
