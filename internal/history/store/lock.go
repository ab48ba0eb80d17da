package store

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

const (
	lockSuffix  = ".lock"
	lockTimeout = 5 * time.Second
	lockRetry   = 10 * time.Millisecond
	// staleAfter is the age at which another machine's claim is taken to be that of a program that died. A transaction takes seconds at most.
	staleAfter = 10 * time.Minute
)

var errBusy = errors.New("another gpuctl is using it")

// A lock gives one program the file. It has two parts, because file locks may be missing (Lustre without flock), or may hold
// on one machine only (Lustre's localflock, NFS's nolock).
//
// The first is a file lock, which the kernel frees when its holder dies. The second is a claim: a folder with one file, which is
// named after its holder. Renaming a folder is atomic on every file system, and fails if one with a file is in the way.
type lock struct {
	file      *flock.Flock
	locksWork bool   // the file system has file locks, at least within this machine
	claim     string // the path of the holder's file
}

// acquire returns a lock that must be released, even with an error.
func acquire(ctx context.Context, path string) (*lock, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, lockTimeout, errBusy)
	defer cancel()
	l := &lock{file: flock.New(path+lockSuffix, flock.SetFlag(os.O_CREATE|os.O_RDWR), flock.SetPermissions(0o600))}
	l.locksWork, _ = l.file.TryLockContext(ctx, lockRetry) // any error but a timeout means that there are no locks
	host, _ := os.Hostname()
	for ctx.Err() == nil {
		if claimed, err := l.tryClaim(path+".claim", host); claimed || err != nil {
			return l, err
		}
		select {
		case <-time.After(lockRetry):
		case <-ctx.Done():
		}
	}
	return l, context.Cause(ctx)
}

func (l *lock) tryClaim(dir, host string) (bool, error) {
	l.removeStale(dir, host)
	holder := rand.Text() + "@" + host
	if l.locksWork {
		holder += lockedSuffix
	}
	draft := dir + "-" + holder
	if err := os.Mkdir(draft, 0o700); err != nil {
		return false, errors.Unwrap(err)
	}
	defer os.RemoveAll(draft)
	if err := os.WriteFile(filepath.Join(draft, holder), nil, 0o600); err != nil {
		return false, errors.Unwrap(err)
	}
	_ = os.Rename(draft, dir) // NFS may report that a rename failed when only its reply was lost, so the result is read back
	claim := filepath.Join(dir, holder)
	if _, err := os.Stat(claim); errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, errors.Unwrap(err)
	}
	l.claim = claim
	return true, nil
}

// lockedSuffix marks the claim of a holder that also has the file lock.
const lockedSuffix = "+locked"

// removeStale removes the claim of a holder that has died. Two programs may do so at once: each removes only the file that it
// has judged, and a folder can be removed only while it is empty.
func (l *lock) removeStale(dir, host string) {
	holders, _ := os.ReadDir(dir)
	for _, holder := range holders {
		lostLock := l.locksWork && strings.HasSuffix(holder.Name(), "@"+host+lockedSuffix)
		if info, err := holder.Info(); lostLock || err == nil && time.Since(info.ModTime()) > staleAfter {
			_ = os.Remove(filepath.Join(dir, holder.Name()))
		}
	}
	_ = os.Remove(dir)
}

// release ignores errors, because a claim that stays becomes stale.
func (l *lock) release() {
	if l.claim != "" {
		_ = os.Remove(l.claim)
		_ = os.Remove(filepath.Dir(l.claim))
	}
	_ = l.file.Close()
}
