package config

import (
	"maps"
	"reflect"
	"strings"
)

// A Giver is what has set a value. The zero Giver stands for the default.
type Giver string

// The givers.
const (
	FromSite     Giver = "site"
	FromUser     Giver = "user"
	FromCluster  Giver = "cluster" // the chosen cluster's section, in either file
	FromVariable Giver = "variable"
	FromFlag     Giver = "flag"
	FromMinimum  Giver = "minimum" // which has raised it
)

// An Origin says where a value came from.
type Origin struct {
	Giver Giver
	Place string // the file, the variable or the flag
	Line  int    // in the file
}

// Set gives a value to a setting that is text or a switch, which must exist.
func (c *Config) Set(key, value string, from Origin) {
	if field := c.field(key); field.Kind() == reflect.Bool {
		field.SetBool(value == "true")
	} else {
		field.SetString(value)
	}
	c.note(key, from)
}

func (c *Config) note(key string, from Origin) {
	if c.origins == nil {
		c.origins = map[string]Origin{}
	}
	c.origins[key] = from
}

func (c *Config) noteLines(from Giver, path string, lines map[string]int) {
	for key, line := range lines {
		c.note(key, Origin{from, path, line})
	}
}

// take copies some settings, or whole sections, with their origins.
func (c *Config) take(from *Config, keys []string) {
	for _, key := range keys {
		within := func(other string) bool { return strings.HasPrefix(other+".", key+".") }
		c.field(key).Set(from.field(key))
		maps.DeleteFunc(c.origins, func(other string, _ Origin) bool { return within(other) })
		for other, origin := range from.origins {
			if within(other) {
				c.note(other, origin)
			}
		}
	}
}
