package action

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"time"

	"gpuctl/cluster"
)

// Commands and the cockpit read only the recent part of the journal. That part goes back as far as the longest snooze, within
// these size limits.
const (
	minRecentBytes = 1 << 20
	maxRecentBytes = 32 << 20
)

// A tail is the recent part of the journal, as far as it has been read.
type tail struct {
	parser
	file    fs.FileInfo // nil before the first read, and for a journal in memory
	offset  int64
	version int // increases with every change
	earlier int // the number of entries that were read from files that this one has replaced
}

// refresh reads what has been appended since the last call. The caller holds j.mu.
func (j *Journal) refresh() error {
	t := &j.tail
	if j.InMemory {
		return t.readNew(bytes.NewReader(j.memory), int64(len(j.memory)))
	}
	f, info, err := j.openToRead()
	if f == nil {
		return err
	}
	defer f.Close()
	if t.file == nil || !os.SameFile(t.file, info) || info.Size() < t.offset {
		start := startOfRecent(f, info.Size(), time.Now().Add(-maxSnooze))
		*t = tail{file: info, offset: start, version: t.version + 1, earlier: t.earlier + len(t.entries)}
	}
	return t.readNew(f, info.Size())
}

func (t *tail) readNew(r io.ReaderAt, size int64) error {
	read, err := t.parse(io.NewSectionReader(r, t.offset, size-t.offset), false)
	if read > 0 {
		t.offset += read
		t.version++
	}
	return err
}

// openToRead returns no file and no error if there is no journal yet.
func (j *Journal) openToRead() (*os.File, fs.FileInfo, error) {
	f, err := os.Open(j.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil, nil
	}
	if err != nil {
		return nil, nil, fmt.Errorf("read the journal: %w", err)
	}
	info, err := f.Stat()
	if err != nil {
		return nil, nil, errors.Join(fmt.Errorf("read the journal: %w", err), f.Close())
	}
	return f, info, nil
}

// startOfRecent returns the offset of a line after which the journal has all entries since the given time. It goes back at
// most maxRecentBytes.
func startOfRecent(r io.ReaderAt, size int64, since time.Time) int64 {
	for back := int64(minRecentBytes); back < size; back *= 2 {
		lines := bufio.NewReader(io.NewSectionReader(r, size-back, back))
		partial, _ := lines.ReadBytes('\n') // reading the rest will report any error
		line, _ := lines.ReadBytes('\n')
		var first entry
		old := json.Unmarshal(line, &first) == nil && first.written().Before(since)
		if old || back >= maxRecentBytes {
			return size - back + int64(len(partial))
		}
	}
	return 0
}

// recent returns the recent records, oldest first. If the journal cannot be read, it returns the records that it read earlier.
func (j *Journal) recent() []record {
	j.mu.Lock()
	defer j.mu.Unlock()
	_ = j.refresh() // writing the intent will report the error
	return j.tail.inOrder()
}

// ReadIfChanged returns the recent part of the journal if any process has changed it since the last call, and nil otherwise.
// It first retries the outcomes that could not be written.
func (j *Journal) ReadIfChanged() *cluster.Journal {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.unwritten = slices.DeleteFunc(j.unwritten, func(e entry) bool { return j.write(e) == nil })
	if j.refresh() != nil || j.tail.version == j.lastVersion { // `gpuctl journal` and `gpuctl doctor` report a failure
		return nil
	}
	j.lastVersion = j.tail.version
	return &cluster.Journal{Records: j.tail.toModel(), Version: j.lastVersion}
}

// Read returns all the records, oldest first, and a warning for each line that it had to skip.
func (j *Journal) Read() (records []cluster.JournalRecord, warnings []string, err error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	var text io.Reader = bytes.NewReader(j.memory)
	if !j.InMemory {
		f, _, err := j.openToRead()
		if f == nil {
			return nil, nil, err
		}
		defer f.Close()
		text = f
	}
	var p parser
	if _, err := p.parse(text, true); err != nil {
		return nil, nil, fmt.Errorf("read the journal: %w", err)
	}
	for _, problem := range p.problems {
		warnings = append(warnings, j.Path+" "+problem)
	}
	return p.toModel(), warnings, nil
}
