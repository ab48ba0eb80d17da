package joblog

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"gpuctl/cluster"
)

// paths remembers where jobs wrote their output, because Slurm before 24.05 forgets that minutes after a job ends.
// The file has one line of JSON for each job, and several processes may append to it.
type paths struct {
	file string

	entries map[pathKey]pathEntry // nil until the file has been read
	err     error
}

const (
	pathsFormat = 1
	// If the file is larger than maxPathBytes, its older half is dropped.
	maxPathBytes = 4 << 20
)

// A pathKey identifies a job. It includes the user and the name, because ids wrap around.
type pathKey struct {
	Cluster string `json:"cluster"`
	Job     string `json:"job"`
	User    string `json:"user"`
	Name    string `json:"name"`
}

type pathEntry struct {
	Format int `json:"format"`
	pathKey
	Paths   []string `json:"paths"`
	Comment string   `json:"comment,omitempty"`
}

func keyOf(site string, j *cluster.Job) pathKey { return pathKey{site, j.Key.ID, j.User, j.Name} }

// load reads the file once. It skips a line that a crash has truncated, or that has a later format.
func (p *paths) load() {
	if p.entries != nil {
		return
	}
	p.entries = map[pathKey]pathEntry{}
	data, _ := os.ReadFile(p.file) // if the file cannot be read, the next write reports the error
	if len(data) > maxPathBytes {
		_, data, _ = bytes.Cut(data[len(data)/2:], []byte("\n"))
		if next := p.file + ".new"; os.WriteFile(next, data, 0o600) == nil {
			_ = os.Rename(next, p.file) // if this fails, a later run shortens the file
		}
	}
	for line := range bytes.Lines(data) {
		if e := (pathEntry{}); json.Unmarshal(line, &e) == nil && e.Format == pathsFormat {
			p.entries[e.pathKey] = e
		}
	}
}

func (p *paths) lookup(site string, j *cluster.Job) (cluster.Output, bool) {
	p.load()
	e, ok := p.entries[keyOf(site, j)]
	return cluster.Output{Paths: e.Paths, Comment: e.Comment}, ok
}

// improve returns the remembered output of a job if the scheduler's is empty or only a guess.
func (p *paths) improve(site string, j *cluster.Job, o cluster.Output) cluster.Output {
	if len(o.Paths) > 0 && !o.Guessed {
		return o
	}
	if remembered, ok := p.lookup(site, j); ok {
		return remembered
	}
	return o
}

func (p *paths) remember(site string, j *cluster.Job, o cluster.Output) {
	if known, ok := p.lookup(site, j); ok && slices.Equal(known.Paths, o.Paths) && known.Comment == o.Comment || len(o.Paths) == 0 {
		return
	}
	e := pathEntry{pathsFormat, keyOf(site, j), o.Paths, o.Comment}
	p.entries[e.pathKey] = e
	p.err = nil
	if p.file == "" {
		return
	}
	if err := p.append(e); err != nil {
		p.err = cluster.Marked(cluster.ErrPartial, "cannot save the paths of logs: "+err.Error())
	}
}

func (p *paths) append(e pathEntry) error {
	line, err := json.Marshal(e)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(p.file), 0o700); err != nil {
		return err
	}
	f, err := os.OpenFile(p.file, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = f.Write(append([]byte("\n"), line...)) // the newline first, in case the last line was cut short
	return errors.Join(err, f.Close())
}
