// Package yamlfile reads the YAML files that users write into structs, and tells
// each mistake in the file's own terms.
//
// A field's "yaml" tag is its key. A "choices" tag lists the values that text may
// take, and a "least" tag lets a number be lower than 1.
package yamlfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"gpuctl/internal/cluster"

	"github.com/agnivade/levenshtein"
	"go.yaml.in/yaml/v3"
)

// Read lays a file over the struct that into points to. Its error has a line for each mistake.
func Read(path string, into any) error { return read(path, into, true) }

// ReadFilled is [Read] for a file in which a key with no value is a mistake, not a default.
func ReadFilled(path string, into any) error { return read(path, into, false) }

func read(path string, into any, blanks bool) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if err = decode(path, text, reflect.ValueOf(into).Elem(), blanks); err != nil && hint(text) != "" {
		return fmt.Errorf("%s %s", path, hint(text))
	}
	return err
}

func decode(path string, text []byte, into reflect.Value, blanks bool) error {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	for documents := 0; ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("%s is not valid YAML: %s", path, strings.TrimPrefix(err.Error(), "yaml: "))
		}
		d := walker{path: path, blanks: blanks}
		if root := document.Content[0]; !isNull(root) {
			if documents++; documents > 1 {
				d.complain(root, "a second document starts here; remove the --- above it")
			}
			d.section(root, into, "")
		}
		if err := errors.Join(d.mistakes...); err != nil {
			return err
		}
	}
}

// A walker fills a struct from YAML, so that each mistake is told in the
// file's terms: its line, its whole key, and what would be right.
type walker struct {
	path     string
	blanks   bool // a key may have no value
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
		case isNull(value) && d.blanks:
		case isNull(value):
			d.complain(key, "%s has no value; give it one, or remove the line", prefix+key.Value)
		case into.Field(i).Kind() == reflect.Struct:
			d.section(value, into.Field(i), prefix+key.Value+".")
		default:
			if want := set(into.Field(i), value, into.Type().Field(i).Tag); want != "" {
				d.complain(value, "%s must be %s, not %s", prefix+key.Value, want, spell(value))
			}
		}
		seen[key.Value] = key.Line
	}
}

// set stores a value, or returns what it should have been.
func set(field reflect.Value, n *yaml.Node, tag reflect.StructTag) (want string) {
	choices := strings.Fields(tag.Get("choices"))
	switch p := field.Addr().Interface().(type) {
	case *time.Duration:
		var err error
		if *p, err = cluster.ParseDuration(n.Value); err != nil {
			return "a time with its unit, such as 30s, 5m or 1h"
		}
	case *int:
		var err error
		least, _ := strconv.Atoi(cmp.Or(tag.Get("least"), "1"))
		if *p, err = strconv.Atoi(n.Value); err != nil || *p < least || *p > 1000 {
			return fmt.Sprintf("a whole number from %d to 1000", least)
		}
	case *float64:
		var err error
		if *p, err = strconv.ParseFloat(n.Value, 64); err != nil || !(*p > 0 && *p < 1e12) {
			return "a number above 0, without a unit"
		}
	case *map[string]string:
		if n.Decode(p) != nil {
			return "indented lines of `name: value`"
		}
	case *map[string]float64:
		if n.Decode(p) != nil || slices.ContainsFunc(n.Content, isNull) || slices.ContainsFunc(slices.Collect(maps.Values(*p)), func(v float64) bool { return !(v >= 0 && v < 1e12) }) {
			return "indented lines of `name: number`, each from 0 up and without a unit"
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

// hint names what editors and chat windows do to a file, which YAML's own complaint does not.
func hint(text []byte) string {
	for i, line := range strings.Split(string(text), "\n") {
		indent := line[:len(line)-len(strings.TrimLeft(line, " \t"))]
		switch {
		case strings.HasPrefix(line, "```"):
			return fmt.Sprintf("line %d is a Markdown fence; remove it", i+1)
		case strings.Contains(indent, "\t") && strings.TrimSpace(line) != "":
			return fmt.Sprintf("line %d is indented with a tab; use spaces", i+1)
		case strings.Contains(line, ":\u00a0") || strings.HasPrefix(line[len(indent):], "\u00a0"):
			return fmt.Sprintf("line %d has a no-break space (U+00A0); replace it with an ordinary one", i+1)
		}
	}
	return ""
}
