package recording

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync"
	"time"

	"gpuctl/cluster"
)

const (
	// queueLength is how many updates may wait for the disk.
	queueLength = 16
	// writeTimeout is how long a slow disk may block a caller. After that the recording stops.
	writeTimeout = 10 * time.Second
)

var errSlowDisk = errors.New("the disk is too slow")

// A Recorder writes a recording in the background.
// After an error it ignores further updates, and the part that it has written can still be opened.
type Recorder struct {
	path    string
	logText bool
	updates chan cluster.Update
	done    chan struct{}

	once   sync.Once
	failed chan struct{}
	err    error
}

// Options say what a recording includes.
type Options struct {
	// LogText keeps the last lines of jobs' logs. See [cluster.Update.WithoutLogText].
	LogText bool
	// Checkpointer, if set, makes checkpoints, which are stored now and then and at the end.
	Checkpointer Checkpointer
}

// CheckNew fails if there is a file at path already, as [Create] would.
func CheckNew(path string) error {
	if _, err := os.Lstat(path); err == nil {
		return fmt.Errorf("%s already exists; choose another name, or remove the file", path)
	}
	return nil
}

// Create begins a recording in a new file, which only its owner may read.
func Create(path string, h Header, opts Options) (*Recorder, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		if exists := CheckNew(path); exists != nil {
			return nil, exists
		}
		return nil, fmt.Errorf("record to %s: %w", path, cause(err))
	}
	r, err := start(path, file, h, opts)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("record to %s: %w", path, cause(err)), file.Close(), os.Remove(path))
	}
	return r, nil
}

func start(path string, out io.WriteCloser, h Header, opts Options) (*Recorder, error) {
	w, err := newWriter(out, h, opts.Checkpointer)
	if err != nil {
		return nil, err
	}
	r := &Recorder{
		path: path, logText: opts.LogText,
		updates: make(chan cluster.Update, queueLength), done: make(chan struct{}), failed: make(chan struct{}),
	}
	go func() {
		defer close(r.done)
		for u := range r.updates {
			if r.Err() == nil {
				r.fail(w.update(&u))
			}
		}
		if r.Err() == nil {
			r.fail(w.end())
		}
		r.fail(out.Close())
	}()
	return r, nil
}

// Add records an update, which must not be modified afterwards. Add must not be called after [Recorder.Close].
func (r *Recorder) Add(u cluster.Update) {
	if !r.logText {
		u = u.WithoutLogText()
	}
	select {
	case r.updates <- u:
	case <-r.failed:
	case <-time.After(writeTimeout):
		r.fail(errSlowDisk)
	}
}

// Failed is closed once the recording has stopped for an error.
func (r *Recorder) Failed() <-chan struct{} { return r.failed }

// Err says why the recording has stopped; nil if it has not.
func (r *Recorder) Err() error {
	select {
	case <-r.failed:
		return r.err
	default:
		return nil
	}
}

// Close ends the recording, and returns the first error that it met.
func (r *Recorder) Close() error {
	close(r.updates)
	select {
	case <-r.done:
	case <-r.failed:
	case <-time.After(3 * writeTimeout):
		r.fail(errSlowDisk)
	}
	return r.Err()
}

func (r *Recorder) fail(err error) {
	if err != nil {
		r.once.Do(func() {
			r.err = fmt.Errorf("the recording to %s has stopped: %w; what was written until then can be replayed", r.path, cause(err))
			close(r.failed)
		})
	}
}

// cause removes the path from an error, because the caller's message already has it.
func cause(err error) error {
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		return inner.Err
	}
	return err
}
