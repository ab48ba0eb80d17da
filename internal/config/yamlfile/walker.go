package yamlfile

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"gpuctl/cluster/textfmt"
)

const (
	maxEntries = 1000 // in one section, such as clusters
	maxErrors  = 100  // after this many, the rest of the file is not checked
)

// A walker fills a struct from YAML. It reports each mistake in the file's terms: the line, the full key, and what would be valid.
type walker struct {
	path        string
	allowBlanks bool // a key may have no value
	errs        []error
}

func (d *walker) errorf(at *yaml.Node, format string, args ...any) {
	d.errs = append(d.errs, &LineError{d.path, at.Line, fmt.Sprintf(format, args...)})
}

func isNull(n *yaml.Node) bool { return n.Tag == "!!null" }

// keysOf returns the keys of a section, and the field of each. It includes the keys of embedded structs.
func keysOf(section reflect.Type) (keys []string, fields []reflect.StructField) {
	for _, field := range reflect.VisibleFields(section) {
		if field.IsExported() && !field.Anonymous {
			keys = append(keys, field.Tag.Get("yaml"))
			fields = append(fields, field)
		}
	}
	return keys, fields
}

func (d *walker) section(n *yaml.Node, into reflect.Value, prefix string) {
	if layer, ok := into.Addr().Interface().(*Layer); ok {
		*layer = Layer{path: d.path, node: n}
		return
	}
	keys, fields := keysOf(into.Type())
	if n.Kind != yaml.MappingNode {
		if prefix == "" {
			d.errorf(n, "expected lines of `key: value`, with keys among %s", strings.Join(keys, ", "))
		} else {
			d.errorf(n, "%s is a section, not a value; put its keys (%s) on indented lines below it",
				strings.TrimSuffix(prefix, "."), strings.Join(keys, ", "))
		}
		return
	}
	seen := map[string]int{}
	for pair := range slices.Chunk(n.Content, 2) {
		key, value := pair[0], pair[1]
		switch i := slices.Index(keys, key.Value); {
		case len(d.errs) >= maxErrors:
			return
		case i < 0:
			d.errorf(key, "there is no key %q; %s", prefix+describeKey(key.Value), suggest(key.Value, keys, prefix))
		case seen[key.Value] > 0:
			d.errorf(key, "%s is already set on line %d", prefix+key.Value, seen[key.Value])
		case isNull(value) && (d.allowBlanks || fields[i].Tag.Get("optional") != ""):
		case isNull(value):
			d.errorf(key, "%s has no value; give it one, or remove the line", prefix+key.Value)
		default:
			d.value(value, into.FieldByIndex(fields[i].Index), prefix+key.Value, fields[i].Tag)
		}
		seen[key.Value] = key.Line
	}
	for _, field := range fields {
		if key := field.Tag.Get("yaml"); field.Tag.Get("required") != "" && seen[key] == 0 {
			d.errorf(n, "%s has no %s", strings.TrimSuffix(prefix, "."), key)
		}
	}
}

func (d *walker) value(n *yaml.Node, into reflect.Value, name string, tag reflect.StructTag) {
	secret := tag.Get("secret") != ""
	switch t := into.Type(); {
	case t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Struct:
		d.entries(n, into, name)
	case t.Kind() == reflect.Struct && t != reflect.TypeFor[time.Time]():
		d.section(n, into, name+".")
	case t.Kind() == reflect.Map:
		d.mapEntries(n, into, name, secret)
	default:
		switch want := set(into, n, tag); {
		case want == "":
		case secret && n.Kind == yaml.ScalarNode:
			d.errorf(n, "%s must be %s", name, want)
		default:
			d.errorf(n, "%s must be %s, not %s", name, want, describeValue(n))
		}
	}
}

// An Entry is one key of a section whose keys the user chooses. A slice of entries represents such a section.
type Entry[T any] struct {
	Key   string
	Line  int
	Value T
}

func (d *walker) entries(n *yaml.Node, into reflect.Value, name string) {
	if n.Kind != yaml.MappingNode {
		d.errorf(n, "%s must be indented lines of `name:`, each with its fields below it, not %s", name, shape(n))
		return
	}
	if len(n.Content)/2 > maxEntries {
		d.errorf(n, "%s is over the limit of %s entries", name, textfmt.Thousands(maxEntries))
		return
	}
	seen := map[string]int{}
	for pair := range slices.Chunk(n.Content, 2) {
		key, value := strings.TrimSpace(pair[0].Value), pair[1]
		if seen[key] > 0 {
			d.errorf(pair[0], "%s is already in %s, on line %d", key, name, seen[key])
		}
		seen[key] = pair[0].Line
		entry := reflect.New(into.Type().Elem()).Elem()
		entry.FieldByName("Key").SetString(key)
		entry.FieldByName("Line").SetInt(int64(pair[0].Line))
		located := *value // report a missing field at the line of its entry
		located.Line = pair[0].Line
		d.section(&located, entry.FieldByName("Value"), key+".")
		into.Set(reflect.Append(into, entry))
	}
}

// mapEntries adds lines of `name: value` to a map of texts or of numbers.
func (d *walker) mapEntries(n *yaml.Node, into reflect.Value, name string, secret bool) {
	if n.Kind != yaml.MappingNode {
		d.errorf(n, "%s must be indented lines of `name: value`, not %s", name, shape(n))
		return
	}
	if into.IsNil() {
		into.Set(reflect.MakeMap(into.Type()))
	}
	seen := map[string]int{}
	for pair := range slices.Chunk(n.Content, 2) {
		key, value := pair[0], reflect.New(into.Type().Elem()).Elem()
		switch want := setMapValue(value, pair[1]); {
		case len(d.errs) >= maxErrors:
			return
		case key.Kind != yaml.ScalarNode:
			d.errorf(key, "a name in %s must be a single text value, not %s", name, describeValue(key))
		case secret && strings.ContainsAny(key.Value, ": ="): // the name may hold the value
			d.errorf(key, "each entry of %s must be `name: value`, with a space after the colon", name)
		case seen[key.Value] > 0:
			d.errorf(key, "%.100s is already in %s, on line %d", key.Value, name, seen[key.Value])
		case want != "" && secret:
			d.errorf(key, "%s.%.100s must be %s", name, key.Value, want)
		case want != "":
			d.errorf(key, "%s.%.100s must be %s, not %s", name, key.Value, want, describeValue(pair[1]))
		case !isNull(pair[1]) || !into.MapIndex(reflect.ValueOf(key.Value)).IsValid(): // a blank keeps the value from an earlier file
			into.SetMapIndex(reflect.ValueOf(key.Value), value)
		}
		seen[key.Value] = key.Line
	}
}
