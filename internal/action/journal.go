package action

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"time"

	"github.com/gofrs/flock"
)

// A Journal is an append-only file of JSON lines, private to its owner.
// Several gpuctl processes may share one. It is safe for concurrent use.
type Journal struct {
	Path     string
	InMemory bool // keep the entries in memory and use no file, as the demo does

	mu          sync.Mutex
	memory      []byte
	tail        tail
	lastVersion int     // the version of tail that ReadIfChanged last returned
	unwritten   []entry // outcomes that could not be written, for example because the disk was full
}

func (j *Journal) append(e entry) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.write(e)
}

// appendOrQueue appends an entry. If that fails, it keeps the entry for [Journal.ReadIfChanged] to retry.
func (j *Journal) appendOrQueue(e entry) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	err := j.write(e)
	if err != nil {
		j.unwritten = append(j.unwritten, e)
	}
	return err
}

func (j *Journal) open() (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(j.Path), 0o700); err != nil {
		return nil, err
	}
	return os.OpenFile(j.Path, os.O_APPEND|os.O_CREATE|os.O_RDWR, 0o600)
}

func (j *Journal) write(e entry) error {
	line, err := json.Marshal(e)
	if err != nil {
		return err
	}
	return j.writeLines(append(line, '\n'))
}

// writeLines appends complete lines with one write.
func (j *Journal) writeLines(lines []byte) error {
	if j.InMemory {
		j.memory = append(j.memory, lines...)
		return nil
	}
	f, err := j.open()
	if err != nil {
		return err
	}
	if endsMidLine(f) { // after a crash or a full disk
		lines = append([]byte{'\n'}, lines...)
	}
	_, err = f.Write(lines)
	return cmp.Or(err, f.Sync(), f.Close())
}

func endsMidLine(f *os.File) bool {
	info, err := f.Stat()
	if err != nil {
		return false
	}
	last := []byte{'\n'}
	_, _ = f.ReadAt(last, info.Size()-1) // an empty file leaves last unchanged
	return last[0] != '\n'
}

// Writable returns an error if entries cannot be appended to the journal. It leaves no file behind.
func (j *Journal) Writable() error {
	if j.InMemory {
		return nil
	}
	f, err := os.OpenFile(j.Path, os.O_APPEND|os.O_RDWR, 0)
	for dir := j.Path; errors.Is(err, fs.ErrNotExist) && dir != filepath.Dir(dir); {
		dir = filepath.Dir(dir)
		f, err = os.CreateTemp(dir, ".gpuctl-")
		if err == nil {
			defer os.Remove(f.Name())
		}
	}
	if err != nil {
		return err
	}
	return f.Close()
}

// lock waits while another gpuctl process that shares the journal makes a change, so that this process rechecks the nodes
// after that change. The lock is best effort: the change goes ahead if locking fails or takes too long.
func (j *Journal) lock(ctx context.Context) (unlock func()) {
	if j.InMemory || os.MkdirAll(filepath.Dir(j.Path), 0o700) != nil { // writing the intent will report the error
		return func() {}
	}
	path := j.Path
	if runtime.GOOS == "windows" { // Windows cannot read a locked file
		path += ".lock"
	}
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	l := flock.New(path, flock.SetFlag(os.O_CREATE|os.O_RDWR), flock.SetPermissions(0o600))
	_, _ = l.TryLockContext(ctx, 100*time.Millisecond)
	return func() { _ = l.Close() }
}
