package tui

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// Controls are the user's settings for keys, the mouse, the bell and custom commands.
type Controls struct {
	// Keys maps an action's name to its new keys, separated by spaces, or to "none".
	Keys     map[string]string
	NoMouse  bool
	NoBell   bool // a new critical finding rings no bell, and sends no desktop notification
	Programs []Program
}

// Check reports errors in the keys and in the programs' names. It needs no cluster, so it can run before a login.
func (c Controls) Check() error {
	own := slices.Concat(actionNames(nil), names(commands(allFeatures), func(c command) string { return c.name }))
	for _, b := range bindings(Options{}) {
		if b.yields {
			own = slices.DeleteFunc(own, func(name string) bool { return name == b.name })
		}
	}
	for _, p := range c.Programs {
		if slices.Contains(own, p.Name) || strings.ContainsRune(p.Name, ' ') {
			return fmt.Errorf("commands: %q must be one word, and none that gpuctl uses: %s", p.Name, strings.Join(own, ", "))
		}
	}
	_, err := rebind(bindings(Options{Controls: c}), c.Keys)
	return err
}

// boundKeys returns the bindings with the user's changes.
// Some default keys exist only in a replay, in the demo or with several clusters.
// If the user has taken such a key for something else, the user's choice wins.
func boundKeys(opts Options) ([]binding, error) {
	live, err := rebind(bindings(Options{Controls: opts.Controls}), opts.Keys)
	if err != nil {
		return nil, err
	}
	all := bindings(opts)
	for i, b := range all {
		if !slices.ContainsFunc(live, func(usual binding) bool { return usual.name == b.name }) {
			all[i].keys = slices.DeleteFunc(b.keys, opts.uses)
		}
	}
	return rebind(all, opts.Keys)
}

// uses reports whether the user has given a key to an action or a command.
func (c Controls) uses(key string) bool {
	lists := append(slices.Collect(maps.Values(c.Keys)), names(c.Programs, func(p Program) string { return p.Keys })...)
	return slices.ContainsFunc(lists, func(keys string) bool { return slices.Contains(strings.Fields(keys), key) })
}

// makeRoom takes the user's keys from the bindings that yield, and drops those that have the name of one of the user's commands.
func (c Controls) makeRoom(all []binding) []binding {
	for i, b := range all {
		if b.yields {
			all[i].keys = slices.DeleteFunc(b.keys, c.uses)
		}
	}
	return slices.DeleteFunc(all, func(b binding) bool {
		return b.yields && slices.ContainsFunc(c.Programs, func(p Program) bool { return p.Name == b.name })
	})
}

// allFeatures turns on the keys and commands of a replay, the demo and several clusters, so that one config is valid for all of them.
var allFeatures = Options{Player: struct{ Player }{}, Workshop: struct{ Workshop }{}, Fleet: struct{ Fleet }{}}

func actionNames(own []binding) (names []string) {
	for _, b := range slices.Concat(own, bindings(Options{}), bindings(allFeatures)) {
		if b.name != "" && !slices.Contains(names, b.name) {
			names = append(names, b.name)
		}
	}
	return names
}

func rebind(all []binding, changes map[string]string) ([]binding, error) {
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(changes)) {
		keys := strings.Fields(changes[name])
		switch at := slices.IndexFunc(all, func(b binding) bool { return b.name == name }); {
		case !slices.Contains(actionNames(all), name):
			errs = append(errs, fmt.Errorf("keys: there is no action %q; choose from %s", name, strings.Join(actionNames(all), ", ")))
		case len(keys) == 0:
			errs = append(errs, fmt.Errorf(`keys: %s has no key; give one, in quotes if it is a sign such as "#", or none`, name))
		case at < 0:
		case slices.Equal(keys, []string{"none"}):
			all[at].keys = nil
		default:
			all[at].keys, all[at].label = keys, strings.Join(keys, " ")
		}
	}
	taken := map[string]string{"ctrl+c": "leaving at once"}
	for _, b := range all {
		for _, key := range b.keys {
			if !isKey(key) {
				errs = append(errs, fmt.Errorf("keys: %q, for %s, is not a key; "+
					"write one character, or one of %s, f1 to f12, with ctrl+, alt+ or shift+ before it if wanted",
					key, b.name, strings.ReplaceAll(namedKey, "|", ", ")))
			} else if other := taken[key]; other != "" {
				errs = append(errs, fmt.Errorf("keys: %s is the key of both %s and %s; give one of them another, or none", key, other, b.name))
			}
			taken[key] = cmp.Or(b.name, "the views")
		}
	}
	return all, errors.Join(errs...)
}

const namedKey = "enter|esc|tab|space|backspace|delete|insert|up|down|left|right|home|end|pgup|pgdown"

// keyName matches key names as Bubble Tea spells them. Shift with a character is written as the character that it types.
var keyName = regexp.MustCompile(`^((ctrl\+)?(alt\+)?(shift\+)?(` + namedKey + `|f[1-9]|f1[0-2])|(ctrl\+(alt\+)?|alt\+)[^A-Z])$`)

func isKey(key string) bool { return utf8.RuneCountInString(key) == 1 || keyName.MatchString(key) }

func keyLabels(all []binding) map[string]string {
	labels := map[string]string{}
	for _, b := range all {
		labels[b.name] = "(no key)"
		if len(b.keys) > 0 {
			labels[b.name] = b.keys[0]
		}
	}
	return labels
}
