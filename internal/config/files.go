package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// SiteFile is where a site keeps the settings of all its users.
const SiteFile = "/etc/gpuctl/config.yaml"

// UserFile returns the path of the user's file: named if it is set, or else the default path. It returns "" for a user without
// a home directory.
func UserFile(named string) string {
	return cmp.Or(named, ResolveYAMLPath(defaultUserFile()))
}

// StateDir returns the folder of the files that gpuctl writes, with a slash at its end. It returns "" for a user without a home directory.
func StateDir() string {
	if dir := userFile("XDG_STATE_HOME", ".local/state", ""); dir != "" {
		return dir + "/"
	}
	return ""
}

func defaultUserFile() string { return userFile("XDG_CONFIG_HOME", ".config", "config.yaml") }

// ResolveYAMLPath returns the path of a default file. It changes .yaml to .yml if only the .yml file exists.
func ResolveYAMLPath(path string) string {
	found, _ := findYAML(path) // loading the file reports the error
	return found
}

// findYAML is like [ResolveYAMLPath], but returns an error if both files exist.
func findYAML(path string) (string, error) {
	stem, ok := strings.CutSuffix(path, ".yaml")
	short := stem + ".yml"
	other, err := os.Stat(short)
	if !ok || err != nil {
		return path, nil //nolint:nilerr // there is no second name
	}
	usual, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return short, nil
	case err == nil && !os.SameFile(usual, other):
		return path, fmt.Errorf("both %s and %s exist; merge them into one, and remove the other", path, short)
	}
	return path, nil
}

// userFile follows the XDG base directory rules. It returns "" for a user without a home directory.
func userFile(variable, underHome, name string) string {
	dir := os.Getenv(variable)
	if !filepath.IsAbs(dir) {
		home, err := os.UserHomeDir()
		if err != nil {
			return ""
		}
		dir = filepath.Join(home, underHome)
	}
	return filepath.Join(dir, "gpuctl", name)
}

func expandHome(path string) string {
	rest, tilde := strings.CutPrefix(path, "~/")
	if home, err := os.UserHomeDir(); tilde && err == nil {
		return strings.TrimSuffix(home, "/") + "/" + rest // filepath.Join would drop the slash that marks a folder
	}
	return path
}
