package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/agnivade/levenshtein"
	"go.yaml.in/yaml/v3"
)

// readFile applies a file to c. Its error has a line for each mistake.
func (c *Config) readFile(path string) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return fmt.Errorf("read the config: %w", err)
	}
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	for documents := 0; ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("%s is not valid YAML: %s", path, strings.TrimPrefix(err.Error(), "yaml: "))
		}
		d := walker{path: path}
		if root := document.Content[0]; !isNull(root) {
			if documents++; documents > 1 {
				d.complain(root, "a second document starts here; remove the --- above it")
			}
			d.section(root, reflect.ValueOf(c).Elem(), "")
		}
		if err := errors.Join(d.mistakes...); err != nil {
			return err
		}
	}
}

// A walker fills a struct from YAML, so that each mistake is told in the
// config's terms: its line, its whole key, and what would be right.
type walker struct {
	path     string
	mistakes []error
}

func (d *walker) complain(at *yaml.Node, format string, args ...any) {
	d.mistakes = append(d.mistakes, fmt.Errorf("%s line %d: %s", d.path, at.Line, fmt.Sprintf(format, args...)))
}

func isNull(n *yaml.Node) bool { return n.Tag == "!!null" }

func keysOf(section reflect.Type) []string {
	var keys []string
	for field := range section.Fields() {
		keys = append(keys, field.Tag.Get("yaml"))
	}
	return keys
}

func (d *walker) section(n *yaml.Node, into reflect.Value, prefix string) {
	keys := keysOf(into.Type())
	if n.Kind != yaml.MappingNode {
		if prefix == "" {
			d.complain(n, "expected lines of `key: value`, with keys among %s", strings.Join(keys, ", "))
		} else {
			d.complain(n, "%s is a section, not a value; put its keys (%s) on indented lines below it", strings.TrimSuffix(prefix, "."), strings.Join(keys, ", "))
		}
		return
	}
	seen := map[string]int{}
	for pair := range slices.Chunk(n.Content, 2) {
		key, value := pair[0], pair[1]
		if value.Alias != nil {
			value = value.Alias
		}
		switch i := slices.Index(keys, key.Value); {
		case i < 0:
			d.complain(key, "there is no key %q; %s", prefix+key.Value, suggest(key.Value, keys, prefix))
		case seen[key.Value] > 0:
			d.complain(key, "%s is already set on line %d", prefix+key.Value, seen[key.Value])
		case isNull(value):
		case into.Field(i).Kind() == reflect.Struct:
			d.section(value, into.Field(i), prefix+key.Value+".")
		default:
			if want := set(into.Field(i), value, strings.Fields(into.Type().Field(i).Tag.Get("choices"))); want != "" {
				d.complain(value, "%s must be %s, not %s", prefix+key.Value, want, spell(value))
			}
		}
		seen[key.Value] = key.Line
	}
}

// set stores a value, or returns what it should have been.
func set(field reflect.Value, n *yaml.Node, choices []string) (want string) {
	switch p := field.Addr().Interface().(type) {
	case *time.Duration:
		var err error
		if *p, err = ParseDuration(n.Value); err != nil {
			return "a time with its unit, such as 30s, 5m or 1h"
		}
	case *int:
		var err error
		if *p, err = strconv.Atoi(n.Value); err != nil || *p < 1 || *p > 1000 {
			return "a whole number from 1 to 1000"
		}
	case *bool:
		switch strings.ToLower(n.Value) {
		case "true", "yes", "on":
			*p = true
		case "false", "no", "off":
			*p = false
		default:
			return "true or false"
		}
	case *[]string:
		if n.Decode(p) != nil {
			return "a list, such as [a, b]"
		}
	case *string:
		if *p = strings.TrimSpace(n.Value); len(choices) > 0 && !slices.Contains(choices, *p) {
			return "one of " + strings.Join(choices, ", ")
		}
		if n.Kind != yaml.ScalarNode {
			return "one piece of text"
		}
	}
	return ""
}

func spell(n *yaml.Node) string {
	switch n.Kind {
	case yaml.SequenceNode:
		return "a list"
	case yaml.MappingNode:
		return "a section"
	default:
		return strconv.Quote(n.Value)
	}
}

func suggest(key string, keys []string, prefix string) string {
	if section, rest, dotted := strings.Cut(key, "."); dotted && slices.Contains(keys, section) {
		return fmt.Sprintf("write `%s:` and then `%s:` on an indented line below it", section, rest)
	}
	distance := func(known string) int { return levenshtein.ComputeDistance(strings.ToLower(key), known) }
	if nearest := slices.MinFunc(keys, func(a, b string) int { return distance(a) - distance(b) }); distance(nearest) <= 2 {
		return "did you mean " + prefix + nearest + "?"
	}
	return "the keys here are " + strings.Join(keys, ", ")
}

// ParseDuration reads a length of time that is not negative, such as 90s, 1h30m or 7d.
func ParseDuration(s string) (time.Duration, error) {
	var total time.Duration
	rest := s
	if days, after, ok := strings.Cut(s, "d"); ok {
		if n, err := strconv.ParseUint(days, 10, 15); err == nil {
			total, rest = time.Duration(n)*24*time.Hour, "0s"+after
		}
	}
	d, err := time.ParseDuration(rest)
	if err != nil || d < 0 {
		return 0, fmt.Errorf("%q is not a time such as 90m, 24h or 7d", s)
	}
	return total + d, nil
}
