package drain

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"gpuctl/internal/cluster"
)

// A Journal is an append-only file of JSON lines, private to its owner.
// Several gpuctls may share one. It is safe for concurrent use.
type Journal struct {
	Path     string
	InMemory bool // it has no file, as the demo's has none

	mu     sync.Mutex
	memory []byte
	told   int64   // its size when News last had some
	owed   []entry // outcomes that there was no room for
}

func (j *Journal) append(e entry) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.write(e)
}

// appendOrOwe keeps an entry that cannot be written, for [Journal.News] to try again.
func (j *Journal) appendOrOwe(e entry) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	err := j.write(e)
	if err != nil {
		j.owed = append(j.owed, e)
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
	if j.InMemory {
		j.memory = append(append(j.memory, line...), '\n')
		return nil
	}
	f, err := j.open()
	if err != nil {
		return err
	}
	if endsMidLine(f) { // after a crash or a full disk
		line = append([]byte{'\n'}, line...)
	}
	_, err = f.Write(append(line, '\n'))
	return cmp.Or(err, f.Sync(), f.Close())
}

func endsMidLine(f *os.File) bool {
	info, err := f.Stat()
	if err != nil {
		return false
	}
	last := []byte{'\n'}
	_, _ = f.ReadAt(last, info.Size()-1) // an empty file leaves it as it is
	return last[0] != '\n'
}

// News returns the journal if it has grown since the last call, by whoever's hand, and otherwise nil.
// It first writes any outcome that a full disk has kept out.
func (j *Journal) News() *cluster.Journal {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.owed = slices.DeleteFunc(j.owed, func(e entry) bool { return j.write(e) == nil })
	size := int64(len(j.memory))
	if info, err := os.Stat(j.Path); !j.InMemory && err == nil {
		size = info.Size()
	}
	if size == j.told {
		return nil
	}
	records, _, err := j.read()
	if err != nil {
		return nil // `gpuctl journal` and `gpuctl doctor` say why
	}
	j.told = size
	return &cluster.Journal{Records: records}
}

// Writable says why the journal could not be added to, or nil. It leaves nothing behind.
func (j *Journal) Writable() error {
	if j.InMemory {
		return nil
	}
	f, err := os.OpenFile(j.Path, os.O_APPEND|os.O_RDWR, 0)
	for dir := j.Path; errors.Is(err, fs.ErrNotExist) && dir != filepath.Dir(dir); {
		dir = filepath.Dir(dir)
		if f, err = os.CreateTemp(dir, ".gpuctl-"); err == nil {
			defer os.Remove(f.Name())
		}
	}
	if err != nil {
		return err
	}
	return f.Close()
}

// Read returns the records, oldest first, and a warning for each line that it had to skip.
func (j *Journal) Read() (records []cluster.JournalRecord, warnings []string, err error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.read()
}

func (j *Journal) read() (records []cluster.JournalRecord, warnings []string, err error) {
	text := j.memory
	if !j.InMemory {
		if text, err = os.ReadFile(j.Path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, nil, fmt.Errorf("read the journal: %w", err)
		}
	}
	byNode := map[[3]string]int{}
	for i, line := range slices.Collect(bytes.Lines(text)) {
		var e entry
		err := json.Unmarshal(line, &e)
		switch {
		case len(bytes.TrimSpace(line)) == 0:
		case e.Version > journalVersion:
			warnings = append(warnings, fmt.Sprintf("%s line %d is from a newer gpuctl (format %d); upgrade to read it", j.Path, i+1, e.Version))
		case err != nil || e.Version == 0:
			warnings = append(warnings, fmt.Sprintf("%s line %d is damaged, and was skipped", j.Path, i+1))
		case e.Finding != nil:
			r := e.record(entryNode{State: e.Finding.Verdict})
			r.Finding, r.Until, r.Effect, r.Detail = e.Finding.ID, e.Finding.Until, cluster.Done, ""
			records = append(records, r)
		default:
			if e.Job != nil {
				e.Nodes = []entryNode{*e.Job}
			}
			for _, n := range e.Nodes {
				if at, ok := byNode[[3]string{e.ID, n.Name, n.Workload}]; ok {
					records[at].Effect, records[at].StateAfter, records[at].Detail = cluster.Effect(n.Result), n.State, n.Detail
				} else if e.Phase == "intent" {
					byNode[[3]string{e.ID, n.Name, n.Workload}], records = len(records), append(records, e.record(n))
				}
			}
		}
	}
	return records, warnings, nil
}
