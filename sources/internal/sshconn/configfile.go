package sshconn

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"gpuctl/formats/limit"
)

// readConfig adds the SSH config's settings for alias to words. It is for machines that have no ssh program to ask. It follows
// Host and Include, and warns about each Match that it cannot evaluate. See ssh_config(5).
func readConfig(file, alias string, words keywords) (warnings []string, err error) {
	home, _ := os.UserHomeDir() // without a home, the user's config is not found
	r := configReader{alias: strings.ToLower(alias), name: strings.ToLower(alias), words: words, home: home}
	err = r.readAll(file)
	if err != nil || !r.wantsFinal {
		return r.warnings, err
	}
	// `Match final` asks for a second pass, in which Host lines see the host's real name.
	r.name = r.hostName()
	r.final = true
	r.warnings = nil
	err = r.readAll(file)
	return r.warnings, err
}

type configReader struct {
	alias, name string // name is what Host lines match
	words       keywords
	home, base  string // base is the directory for a relative Include
	warnings    []string

	wantsFinal, final bool
}

// readAll reads file. If file is empty, it reads the user's config and then the system's.
func (r *configReader) readAll(file string) error {
	r.base = filepath.Join(r.home, ".ssh")
	if file != "" {
		return r.read(file, 0)
	}
	for _, file := range []string{filepath.Join(r.base, "config"), "/etc/ssh/ssh_config"} {
		r.base = filepath.Dir(file)
		if err := r.read(file, 0); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func (r *configReader) read(file string, depth int) error {
	const maxDepth = 16
	if depth > maxDepth {
		return fmt.Errorf("%s: Include forms a loop", file)
	}
	text, err := limit.ReadFile(file, limit.File)
	if err != nil {
		return err
	}
	applies := true
	for n, line := range strings.Split(strings.TrimPrefix(string(text), "\ufeff"), "\n") {
		keyword, value := splitLine(line)
		switch {
		case keyword == "host":
			applies = matchHost(splitArgs(value), r.name)
		case keyword == "match":
			var known bool
			applies, known = r.match(splitArgs(strings.ToLower(value)))
			if !known {
				r.warnings = append(r.warnings, fmt.Sprintf("%s line %d: skipped `Match %s`, which only OpenSSH can evaluate", file, n+1, value))
			}
		case keyword == "" || !applies:
		case keyword == "include":
			if err := r.include(splitArgs(value), depth); err != nil {
				return err
			}
		default:
			r.set(keyword, value)
		}
	}
	return nil
}

func (r *configReader) set(keyword, value string) {
	switch keyword {
	case "proxyjump", "proxycommand": // whichever comes first disables the other
		if r.words.first("proxyjump")+r.words.first("proxycommand") == "" {
			r.words.add(keyword, value)
		}
	case "userknownhostsfile", "globalknownhostsfile":
		r.words.add(keyword, value)
	default:
		if args := splitArgs(value); len(args) > 0 && !slices.Contains(r.words[keyword], args[0]) {
			r.words.add(keyword, args[0])
		}
	}
}

func (r *configReader) include(patterns []string, depth int) error {
	for _, pattern := range patterns {
		if rest, ok := strings.CutPrefix(pattern, "~/"); ok {
			pattern = filepath.Join(r.home, rest)
		} else if !filepath.IsAbs(pattern) {
			pattern = filepath.Join(r.base, pattern)
		}
		files, _ := filepath.Glob(pattern) // a bad pattern matches nothing, as for ssh
		for _, file := range files {
			if err := r.read(file, depth+1); err != nil {
				return err
			}
		}
	}
	return nil
}

// match evaluates a Match line. known is false if the line depends on more than the host's name.
func (r *configReader) match(criteria []string) (applies, known bool) {
	switch {
	case len(criteria) > 0 && criteria[0] == "final":
		r.wantsFinal = true
		applies, known = r.match(criteria[1:])
		return applies && r.final, known
	case len(criteria) == 0, len(criteria) == 1 && criteria[0] == "all":
		return true, true
	case len(criteria) == 2 && criteria[0] == "originalhost":
		return matchHost(strings.Split(criteria[1], ","), r.alias), true
	case len(criteria) == 2 && criteria[0] == "host":
		return matchHost(strings.Split(criteria[1], ","), r.hostName()), true
	default:
		return false, false
	}
}

func (r *configReader) hostName() string {
	return strings.ToLower(strings.ReplaceAll(cmp.Or(r.words.first("hostname"), r.alias), "%h", r.alias))
}

func matchHost(patterns []string, name string) bool {
	matched := false
	for _, pattern := range patterns {
		pattern, negated := strings.CutPrefix(strings.ToLower(pattern), "!")
		if ok, _ := path.Match(strings.ReplaceAll(pattern, "[", `\[`), name); ok {
			if negated {
				return false
			}
			matched = true
		}
	}
	return matched
}

// splitLine reads "Keyword value" or "Keyword=value". A comment has no keyword.
func splitLine(line string) (keyword, value string) {
	line = strings.TrimSpace(line)
	end := strings.IndexAny(line, " \t=")
	if end < 0 || line[0] == '#' {
		return "", ""
	}
	return strings.ToLower(line[:end]), strings.TrimSpace(strings.TrimPrefix(strings.TrimSpace(line[end:]), "="))
}

// splitArgs splits at spaces outside double quotes, up to a comment.
func splitArgs(value string) []string {
	var args []string
	for value = strings.TrimSpace(value); value != "" && value[0] != '#'; value = strings.TrimSpace(value) {
		var arg string
		if value[0] == '"' {
			arg, value, _ = strings.Cut(value[1:], `"`)
		} else if end := strings.IndexAny(value, " \t"); end >= 0 {
			arg, value = value[:end], value[end:]
		} else {
			arg, value = value, ""
		}
		args = append(args, arg)
	}
	return args
}
