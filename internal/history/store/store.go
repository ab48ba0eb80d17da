// Package store keeps what has happened to one cluster in a SQLite file. docs/reference/file-formats.md describes the file.
//
// The file is often in a home folder on NFS or Lustre, and several programs may use it at once, on several machines.
// So it has a rollback journal and no WAL, it is opened anew for each transaction, and gpuctl has a lock of its own (lock.go).
//
// A [Tracker] turns assessments into a [Batch] of changes, and [Store.Save] merges that with what other programs have written.
package store

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// A Store is one cluster's history file. It holds nothing open, and is safe for concurrent use.
type Store struct {
	path    string
	cluster string
	keep    time.Duration
	busy    chan struct{} // has a value during a transaction
	damage  atomic.Pointer[DamagedError]
}

// New returns the store of a cluster. path is its file, or a folder for the files of all clusters. address tells clusters of
// one name apart, and may be empty. Whatever ended longer ago than keep is deleted.
func New(path, cluster, address string, keep time.Duration) *Store {
	if info, err := os.Stat(path); strings.HasSuffix(path, "/") || err == nil && info.IsDir() {
		path = filepath.Join(path, fileName(cluster, address))
	}
	return &Store{path: path, cluster: cluster, keep: keep, busy: make(chan struct{}, 1)}
}

var unsafeInName = regexp.MustCompile(`[^\w.-]+`)

func fileName(cluster, address string) string {
	const maxBytes = 60
	name := unsafeInName.ReplaceAllString(cluster, "_")
	sum := sha256.Sum256([]byte(cluster + "\x00" + address))
	return fmt.Sprintf("history-%s-%x.db", name[:min(len(name), maxBytes)], sum[:4])
}

// A DamagedError says that the file was damaged, and has been set aside. The next transaction begins a new file.
type DamagedError struct{ KeptAs string }

func (e *DamagedError) Error() string {
	return "the history was damaged, so gpuctl begins a new one; the old file is kept as " + e.KeptAs
}

// Damage returns the error of the last transaction that set the file aside, or nil if none has.
func (s *Store) Damage() *DamagedError { return s.damage.Load() }

// errDamaged marks stored data that SQLite accepts, but that gpuctl cannot have written.
var errDamaged = errors.New("damaged")

// An access says what a transaction does with the file.
type access bool

const reads, writes access = false, true

// transact runs do in a transaction, on a file that has the current schema. It returns when ctx ends, even if the file system hangs.
// do may then still be running, so after an error the caller must not use what do writes.
func (s *Store) transact(ctx context.Context, mode access, do func(*txn)) error {
	select {
	case s.busy <- struct{}{}:
	case <-ctx.Done():
		return fmt.Errorf("%s: %w", s.path, errNoAnswer)
	}
	done := make(chan error, 1)
	go func() {
		defer func() { <-s.busy }()
		done <- s.lockAndTransact(ctx, mode, do)
	}()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
	}
	const grace = time.Second // for the transaction to roll back and unlock
	select {
	case err := <-done:
		return err
	case <-time.After(grace):
		return fmt.Errorf("%s: %w", s.path, errNoAnswer)
	}
}

var errNoAnswer = errors.New("its file system does not answer")

func (s *Store) lockAndTransact(ctx context.Context, mode access, do func(*txn)) error {
	if err := os.MkdirAll(filepath.Dir(s.path), 0o700); err != nil {
		return fmt.Errorf("create the history's folder: %w; set history.path, or turn it off with history.keep: 0", err)
	}
	path := s.path
	if target, err := filepath.EvalSymlinks(path); err == nil { // every name of the file must have the same lock
		path = target
	}
	if isUsersFile(path) {
		return fmt.Errorf("%s exists, and is not a history; set history.path to another file", s.path)
	}
	l, err := acquire(ctx, path)
	defer l.release()
	settings := url.Values{}
	if !l.locksWork {
		settings.Set("nolock", "1")
	}
	if err != nil {
		// On a full disk, a claim cannot be made. Nobody can write there either, so it is safe to read without one.
		settings.Set("mode", "ro")
		if mode == reads && ctx.Err() == nil && !errors.Is(err, errBusy) && s.openAndTransact(ctx, path, settings, do) == nil {
			return nil
		}
		return fmt.Errorf("lock %s: %w", s.path, err)
	}
	if err := createPrivate(path); err != nil {
		return fmt.Errorf("open the history: %w", err)
	}
	err = s.openAndTransact(ctx, path, settings, do)
	switch {
	case isDamage(err):
		return s.setAside(path)
	case err != nil:
		return fmt.Errorf("%s: %w", s.path, err)
	}
	return nil
}

// isUsersFile reports whether history.path names a file that was never a history, which must not be set aside as a damaged one.
func isUsersFile(path string) bool {
	if _, err := os.Stat(path + lockSuffix); err == nil || slices.Contains([]string{".db", ".sqlite", ".sqlite3"}, filepath.Ext(path)) {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	const magic = "SQLite format 3"
	start, _ := io.ReadAll(io.LimitReader(file, int64(len(magic)))) // SQLite reports a file that cannot be read
	return len(start) > 0 && string(start) != magic
}

// createPrivate creates the file if it is missing. SQLite would let others read it.
func createPrivate(path string) error {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	return file.Close()
}

func (s *Store) openAndTransact(ctx context.Context, path string, settings url.Values, do func(*txn)) error {
	settings["_pragma"] = []string{"busy_timeout(2000)", "temp_store(memory)"}
	db, err := sql.Open("sqlite", "file:"+(&url.URL{Path: filepath.ToSlash(path)}).EscapedPath()+"?"+settings.Encode())
	if err != nil {
		return err
	}
	defer db.Close()
	// database/sql would roll back in the background when ctx ends, which could outlast the lock.
	tx, err := db.BeginTx(context.WithoutCancel(ctx), nil)
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // it does nothing after a commit, and the next transaction finishes it if it fails
	t := newTxn(ctx, tx)
	if err := migrate(t, migrations, s.cluster); err != nil {
		return err
	}
	do(t)
	if t.err != nil {
		return t.err
	}
	return tx.Commit()
}

func isDamage(err error) bool {
	const primaryCode = 0xff
	e, ok := errors.AsType[*sqlite.Error](err)
	return ok && (e.Code()&primaryCode == sqlite3.SQLITE_CORRUPT || e.Code()&primaryCode == sqlite3.SQLITE_NOTADB) || errors.Is(err, errDamaged)
}

// setAside renames a damaged file. Its journal goes with it, because SQLite would otherwise apply that to the new file.
func (s *Store) setAside(path string) error {
	kept := path + ".damaged-" + time.Now().UTC().Format("20060102-150405.000000")
	if err := os.Rename(path+"-journal", kept+"-journal"); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("set the damaged history aside: %w", err)
	}
	if err := os.Rename(path, kept); err != nil {
		return fmt.Errorf("set the damaged history aside: %w", err)
	}
	s.damage.Store(&DamagedError{KeptAs: kept})
	return s.Damage()
}

// MarkLooked records that the user has the cockpit open. It returns when they last had, or zero.
func (s *Store) MarkLooked(ctx context.Context, now time.Time) (time.Time, error) {
	var before time.Time
	err := s.transact(ctx, writes, func(t *txn) {
		before = t.metaTime("looked")
		t.setMetaTime("looked", now)
	})
	if err != nil {
		return time.Time{}, err
	}
	return before, nil
}
