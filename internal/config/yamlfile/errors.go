package yamlfile

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"go.yaml.in/yaml/v3"
)

// A LineError is a mistake on one line of a file.
type LineError struct {
	Path string
	Line int
	Text string
}

func (e *LineError) Error() string { return fmt.Sprintf("%s line %d: %s", e.Path, e.Line, e.Text) }

// InOrder joins the errors from reading a file with more errors, sorted by line.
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

// describeValue formats a value for an error message.
func describeValue(n *yaml.Node) string {
	if n.Kind == yaml.ScalarNode {
		return fmt.Sprintf("%.100q", n.Value)
	}
	return shape(n)
}

// plainKey matches the part of a key that can only be a name.
var plainKey = regexp.MustCompile(`^[\pL\d_.-]{0,40}`)

// describeKey truncates a key after its name. If the space after the colon is missing, YAML reads the value, which may be
// secret, as part of the key.
func describeKey(key string) string {
	if name := plainKey.FindString(key); name != key {
		return name + "…"
	}
	return key
}

// shape describes the type of a value without showing the value.
func shape(n *yaml.Node) string {
	switch n.Kind {
	case yaml.SequenceNode:
		return "a list"
	case yaml.MappingNode:
		return "a section"
	default:
		return "a single text value"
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
	const maxLength = 100 // far longer than any candidate; the time grows with the length
	word = strings.ToLower(word[:min(len(word), maxLength)])
	distance := func(known string) int { return levenshtein.ComputeDistance(word, known) }
	nearest = slices.MinFunc(candidates, func(a, b string) int { return distance(a) - distance(b) })
	return nearest, distance(nearest)
}
