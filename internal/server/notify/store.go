package notify

import (
	"cmp"
	"errors"
	"io/fs"
	"log/slog"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

const filePrefix, fileSuffix = "notify-", ".json"

// A store remembers what each route has been sent. It works from memory, and copies that to a file for the next run.
// It is safe for concurrent use.
type store struct {
	dir string // empty if there is no file
	log *slog.Logger

	mu      sync.Mutex
	state   state
	unsaved bool
	failing bool // the last write failed
}

func newStore(dir, openedAs string, log *slog.Logger) *store {
	return &store{dir: dir, log: log, state: state{Format: stateFormat, OpenedAs: openedAs, Sent: map[string]alerts{}}}
}

// open loads the named cluster's file, unless it has done so already, and returns the name in use. The name is empty
// until the scheduler has answered. The store then takes it from the last run, so that alerts stay open while the scheduler is down.
func (s *store) open(name string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	name = cmp.Or(name, s.state.Cluster)
	if name == "" {
		name = s.lastName()
	}
	if name == s.state.Cluster {
		return name
	}
	// Only alerts about gpuctl's own sources can have been sent under the wrong name. They move to the right file.
	moved := s.takeSourceAlerts()
	s.state.Cluster, s.state.Sent = name, s.load(name)
	for route, sent := range moved {
		maps.Copy(sent, s.state.Sent[route])
		s.state.Sent[route], s.unsaved = sent, true
	}
	return name
}

// lastName returns the name that the scheduler last gave to a cluster that was opened in the same way.
func (s *store) lastName() string {
	name, newest := s.state.OpenedAs, time.Time{}
	entries, _ := os.ReadDir(s.dir) // load reports a folder that cannot be read
	for _, entry := range entries {
		info, err := entry.Info()
		if err != nil || !strings.HasPrefix(entry.Name(), filePrefix) || !strings.HasSuffix(entry.Name(), fileSuffix) {
			continue
		}
		saved, err := readState(filepath.Join(s.dir, entry.Name()))
		if err == nil && saved.OpenedAs == s.state.OpenedAs && saved.Cluster != saved.OpenedAs && info.ModTime().After(newest) {
			name, newest = saved.Cluster, info.ModTime()
		}
	}
	return name
}

func (s *store) takeSourceAlerts() map[string]alerts {
	taken := map[string]alerts{}
	for route, sent := range s.state.Sent {
		for id, a := range sent {
			if a.Rule != sourceDown {
				continue
			}
			if taken[route] == nil {
				taken[route] = alerts{}
			}
			taken[route][id], s.unsaved = a, true
			delete(sent, id)
		}
	}
	s.save()
	return taken
}

func (s *store) path(name string) string {
	return filepath.Join(s.dir, filePrefix+url.QueryEscape(name)+fileSuffix)
}

// load returns what a cluster's file holds. It renames a file that it cannot use.
func (s *store) load(name string) map[string]alerts {
	if s.dir == "" {
		return map[string]alerts{}
	}
	path := s.path(name)
	saved, err := readState(path)
	if err == nil {
		return saved.Sent
	}
	if !errors.Is(err, fs.ErrNotExist) {
		aside := path + ".unusable-" + time.Now().UTC().Format("20060102T150405")
		s.log.Warn("Cannot use the file of sent notifications, so open findings will be sent again",
			"file", path, "to", aside, "why", errors.Join(err, os.Rename(path, aside)))
	}
	return map[string]alerts{}
}

// sent returns a route's alerts. The caller may change the map, but not the alerts.
func (s *store) sent(route string) alerts {
	s.mu.Lock()
	defer s.mu.Unlock()
	sent := alerts{}
	maps.Copy(sent, s.state.Sent[route])
	return sent
}

// setSent replaces a route's alerts. It also repeats a write that has failed.
func (s *store) setSent(route string, sent alerts) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !maps.Equal(s.state.Sent[route], sent) {
		s.state.Sent[route], s.unsaved = sent, true
	}
	s.save()
}

func (s *store) save() {
	if !s.unsaved || s.dir == "" {
		return
	}
	err := s.state.write(s.path(s.state.Cluster))
	if err != nil && !s.failing {
		s.log.Warn("Cannot save which notifications were sent, so a restart may repeat some", "why", err)
	}
	s.unsaved, s.failing = err != nil, err != nil
}
