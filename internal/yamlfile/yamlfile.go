// Package yamlfile reads the YAML files that users write into structs, and tells
// each mistake in the file's own terms.
//
// A field's "yaml" tag is its key. A "choices" tag lists the values that text may
// take, a "least" tag lets a number be lower than 1, and a "required" tag says that the key must be given.
// An "is" tag asks for a "percent" or an "absolute" path. A section that is "optional" may be left empty.
package yamlfile

import (
	"bytes"
	"cmp"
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
	d.mistakes = append(d.mistakes, &LineError{d.path, at.Line, fmt.Sprintf(format, args...)})
}

// A LineError is a mistake on one line of a file.
type LineError struct {
	Path string
	Line int
	Text string
}

func (e *LineError) Error() string { return fmt.Sprintf("%s line %d: %s", e.Path, e.Line, e.Text) }

// InOrder joins the mistakes that reading a file gave with some more, in the order of their lines.
func InOrder(read error, more ...error) error {
	all := []error{read}
	if joined, ok := read.(interface{ Unwrap() []error }); ok {
		all = joined.Unwrap()
	}
	line := func(err error) int {
		if e, ok := errors.AsType[*LineError](err); ok {
			return e.Line
		}
		return 0
	}
	all = slices.Concat(all, more)
	slices.SortStableFunc(all, func(a, b error) int { return line(a) - line(b) })
	return errors.Join(all...)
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
	if layer, ok := into.Addr().Interface().(*Layer); ok {
		*layer = Layer{path: d.path, node: n}
		return
	}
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
		case isNull(value) && (d.blanks || into.Type().Field(i).Tag.Get("optional") != ""):
		case isNull(value):
			d.complain(key, "%s has no value; give it one, or remove the line", prefix+key.Value)
		case into.Field(i).Kind() == reflect.Slice && into.Field(i).Type().Elem().Kind() == reflect.Struct:
			d.entries(value, into.Field(i), prefix+key.Value)
		case into.Field(i).Kind() == reflect.Struct && into.Field(i).Type() != reflect.TypeFor[time.Time]():
			d.section(value, into.Field(i), prefix+key.Value+".")
		default:
			if want := set(into.Field(i), value, into.Type().Field(i).Tag); want != "" {
				d.complain(value, "%s must be %s, not %s", prefix+key.Value, want, spell(value))
			}
		}
		seen[key.Value] = key.Line
	}
	for field := range into.Type().Fields() {
		if key := field.Tag.Get("yaml"); field.Tag.Get("required") != "" && seen[key] == 0 {
			d.complain(n, "%s has no %s", strings.TrimSuffix(prefix, "."), key)
		}
	}
}

// An Entry is one of a section's keys, where the user chooses them. A slice of entries stands for such a section.
type Entry[T any] struct {
	Key   string
	Line  int
	Value T
}

func (d *walker) entries(n *yaml.Node, into reflect.Value, name string) {
	if n.Kind != yaml.MappingNode {
		d.complain(n, "%s must be indented lines of `name:`, each with its fields below it, not %s", name, spell(n))
		return
	}
	seen := map[string]int{}
	for pair := range slices.Chunk(n.Content, 2) {
		key, value := strings.TrimSpace(pair[0].Value), cmp.Or(pair[1].Alias, pair[1])
		if seen[key] > 0 {
			d.complain(pair[0], "%s is already in %s, on line %d", key, name, seen[key])
		}
		seen[key] = pair[0].Line
		entry := reflect.New(into.Type().Elem()).Elem()
		entry.FieldByName("Key").SetString(key)
		entry.FieldByName("Line").SetInt(int64(pair[0].Line))
		located := *value // a missing field is told of at its entry's line
		located.Line = pair[0].Line
		d.section(&located, entry.FieldByName("Value"), key+".")
		into.Set(reflect.Append(into, entry))
	}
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
	if nearest, edits := Nearest(key, keys); edits <= 2 {
		return "did you mean " + prefix + nearest + "?"
	}
	return "the keys here are " + strings.Join(keys, ", ")
}

// Nearest returns the candidate that is most like a word, and how many edits apart they are.
func Nearest(word string, candidates []string) (nearest string, edits int) {
	distance := func(known string) int { return levenshtein.ComputeDistance(strings.ToLower(word), known) }
	nearest = slices.MinFunc(candidates, func(a, b string) int { return distance(a) - distance(b) })
	return nearest, distance(nearest)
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
