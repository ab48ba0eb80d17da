package config

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"

	"gpuctl/internal/config/yamlfile"
)

// A Value is the effective value of a setting.
type Value struct {
	Key     string
	Text    string // without secrets; empty if it is not set
	Meaning string
	Origin
}

// Effective lists the effective value of every setting. A setting with user-chosen names has one value for each name.
func (c *Config) Effective() (values []Value) {
	for _, s := range Settings() {
		if s.Shape == Section {
			continue
		}
		texts := c.textsOf(s)
		if len(texts) == 0 {
			values = append(values, Value{Key: s.Key, Meaning: s.Meaning})
		}
		for _, key := range slices.Sorted(maps.Keys(texts)) {
			values = append(values, Value{key, texts[key], s.Meaning, cmp.Or(c.origins[key], c.origins[s.Key])})
		}
	}
	return values
}

// textsOf returns the formatted values of a setting, by full key.
func (c *Config) textsOf(s Setting) map[string]string {
	texts, field := map[string]string{}, c.field(s.Key)
	switch entries := field.Interface().(type) {
	case []yamlfile.Entry[yamlfile.Layer]:
		texts[s.Key] = formatValue(c.ClusterNames(), "")
	case []yamlfile.Entry[Command]:
		return entryTexts(s.Key, entries)
	case []yamlfile.Entry[Test]:
		return entryTexts(s.Key, entries)
	default:
		if s.Shape == Single {
			return map[string]string{s.Key: formatValue(entries, s.secret)}
		}
		for name, value := range field.Seq2() {
			texts[s.Key+"."+name.String()] = formatValue(value.Interface(), s.secret)
		}
	}
	return texts
}

// entryTexts returns the formatted fields of a section's entries, by full key.
func entryTexts[T any](section string, entries []yamlfile.Entry[T]) map[string]string {
	texts, latest := map[string]string{}, map[string]T{} // the user's entry replaces the site's
	for _, entry := range entries {
		latest[entry.Key] = entry.Value
	}
	for name, entry := range latest {
		for f, value := range reflect.ValueOf(entry).Fields() {
			if !value.IsZero() {
				texts[strings.Join([]string{section, name, f.Tag.Get("yaml")}, ".")] = formatValue(value.Interface(), f.Tag.Get("secret"))
			}
		}
	}
	return texts
}
