package config

import (
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A Setting describes a key, from the tags of its field in [Config].
type Setting struct {
	Key   string // in full, with dots
	Shape Shape

	Meaning string   // the tag "doc"
	See     string   // a page under docs/
	Flag    string   // that beats it
	Choices []string // if only some words will do
	Default string   // in YAML; empty if it has none
	Example string   // likewise; for names, one line of them

	secret string // what [hide] takes out of its value
}

// A Shape is what a key holds.
type Shape uint8

// The shapes.
const (
	Single  Shape = iota // a value, or a list of them
	Section              // other settings
	Names                // values under names that the user chooses
)

// Settings lists every key, each section before those in it.
func Settings() []Setting { return describe(reflect.ValueOf(Default()).Elem(), "") }

func describe(section reflect.Value, prefix string) (all []Setting) {
	for f, value := range section.Fields() {
		if !f.IsExported() {
			continue
		}
		s := Setting{
			Key: prefix + f.Tag.Get("yaml"), Meaning: f.Tag.Get("doc"), See: f.Tag.Get("see"), Flag: f.Tag.Get("flag"),
			Choices: strings.Fields(f.Tag.Get("choices")), Example: f.Tag.Get("example"), secret: f.Tag.Get("secret"),
		}
		switch t := f.Type; {
		case t.Kind() == reflect.Struct:
			s.Shape = Section
			all = append(append(all, s), describe(value, s.Key+".")...)
			continue
		case t.Kind() == reflect.Map, t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Struct:
			s.Shape = Names
		default:
			s.Default = spell(value.Interface(), "")
		}
		all = append(all, s)
	}
	return all
}

// field returns that of a key, which must exist.
func (c *Config) field(key string) reflect.Value {
	value := reflect.ValueOf(c).Elem()
	for part := range strings.SplitSeq(key, ".") {
		fields := reflect.VisibleFields(value.Type())
		value = value.Field(slices.IndexFunc(fields, func(f reflect.StructField) bool { return f.Tag.Get("yaml") == part }))
	}
	return value
}

// spell writes a value as a user would, less a kind of secret. It is "" for one that is not set.
func spell(value any, secret string) string {
	switch v := value.(type) {
	case string:
		return hide(secret, v)
	case float64:
		return strconv.FormatFloat(v, 'f', -1, 64)
	case time.Duration:
		if v == 0 {
			return ""
		}
		return emptyUnits.ReplaceAllString(v.String(), "$1$2")
	case []string:
		if v == nil {
			return ""
		}
		items := make([]string, len(v))
		for i, item := range v {
			items[i] = hide(secret, item)
		}
		return "[" + strings.Join(items, ", ") + "]"
	default:
		return fmt.Sprint(v)
	}
}

// emptyUnits ends 1h0m0s and 5m0s.
var emptyUnits = regexp.MustCompile(`(h)0m0s$|(m)0s$`)
