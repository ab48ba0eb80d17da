package notify

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

const stateFormat = 1

// A state is the content of one cluster's file.
type state struct {
	Format   int               `json:"format"`
	Cluster  string            `json:"cluster"`
	OpenedAs string            `json:"opened_as"` // what the cluster was called until its scheduler answered
	Sent     map[string]alerts `json:"sent"`      // by route, the alerts that it knows as open
}

func readState(path string) (*state, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var s state
	err = json.Unmarshal(text, &s)
	switch {
	case s.Format > stateFormat:
		return nil, fmt.Errorf("it has format %d, and this gpuctl reads format %d; upgrade gpuctl", s.Format, stateFormat)
	case err != nil:
		return nil, err
	case s.Format != stateFormat || s.Cluster == "" || s.Sent == nil:
		return nil, errors.New("it lacks its format, its cluster or its alerts")
	}
	for _, sent := range s.Sent {
		for id, a := range sent {
			if a == nil || a.ID != id {
				return nil, fmt.Errorf("the alert %q is incomplete", id)
			}
		}
	}
	return &s, nil
}

// write replaces the file in one step, so that a crash or a full disk leaves the old content. Only its owner can read it.
func (s *state) write(path string) error {
	text, err := json.MarshalIndent(s, "", "  ")
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	f, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".new-*")
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	_, err = f.Write(append(text, '\n'))
	if err := cmp.Or(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	return os.Rename(f.Name(), path)
}
