package yamledit

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A Field is a key with a value of one line.
type Field struct{ Key, Value string }

// Set gives values to some keys of a section, which is named by the keys that lead to it. It adds the keys and sections that
// are missing. A new key goes where the file has it in a comment, as a template does, or else at the end of its section.
//
// Set does not support lists. It does not follow aliases, so the caller must check that the result means what it should.
func (d *Document) Set(section []string, fields ...Field) error {
	for _, f := range fields {
		root, err := d.parse()
		if err != nil {
			return err
		}
		if err := d.set(root, append(slices.Clip(section), f.Key), f.Value); err != nil {
			return err
		}
	}
	return nil
}

// parse returns the first document that is not empty, or nil.
func (d *Document) parse() (*yaml.Node, error) {
	for decoder := yaml.NewDecoder(strings.NewReader(d.Text)); ; {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return nil, nil //nolint:nilnil // The file has only comments.
		case err != nil:
			return nil, err
		case !isNull(document.Content[0]):
			return document.Content[0], nil
		}
	}
}

func isNull(n *yaml.Node) bool { return n.Tag == "!!null" }

// set sets the value that a path of keys leads to from a mapping. The mapping is nil if the document is empty.
func (d *Document) set(mapping *yaml.Node, path []string, value string) error {
	if mapping == nil {
		d.insertLines(len(d.Text), blockText(path, value, 0))
		return nil
	}
	if mapping.Kind != yaml.MappingNode {
		return fmt.Errorf("line %d is not a section", mapping.Line)
	}
	for pair := range slices.Chunk(mapping.Content, 2) {
		key, old, rest := pair[0], pair[1], path[1:]
		switch {
		case strings.TrimSpace(key.Value) != path[0]:
			continue
		case len(rest) == 0:
			d.replaceScalar(old, value)
		case old.Kind == yaml.AliasNode:
			d.replace(d.start(old), d.end(old), "{<<: *"+old.Value+", "+flowText(rest, value)+"}")
		case isNull(old) && (old.Value != "" || mapping.Style&yaml.FlowStyle != 0):
			d.replace(d.start(old), d.end(old), "{"+flowText(rest, value)+"}")
		case isNull(old):
			d.addToBlock(d.start(key), d.start(key), key.Column+1, rest, value)
		default:
			return d.set(old, rest, value)
		}
		return nil
	}
	d.add(mapping, path, value)
	return nil
}

func (d *Document) replace(from, to int, text string) { d.Text = d.Text[:from] + text + d.Text[to:] }

func (d *Document) replaceScalar(old *yaml.Node, value string) {
	if old.Kind == yaml.ScalarNode && strings.TrimSpace(old.Value) == value {
		return
	}
	from, text := d.skip(properties, d.start(old)), quote(value)
	if _, comment, ok := strings.Cut(d.Text[from:d.skip(restOfLine, from)], "#"); ok && isBlockScalar(old) {
		text += " #" + comment
	}
	d.replace(from, d.end(old), text)
}

// add adds a key that a mapping does not have.
func (d *Document) add(mapping *yaml.Node, path []string, value string) {
	switch {
	case mapping.Style&yaml.FlowStyle == 0:
		first := mapping.Content[0]
		d.addToBlock(d.start(first), d.end(mapping), first.Column-1, path, value)
	case len(mapping.Content) == 0:
		at := d.skip(properties, d.start(mapping)) + len("{")
		d.replace(at, at, flowText(path, value))
	default:
		at := d.end(mapping.Content[len(mapping.Content)-1])
		d.replace(at, at, ", "+flowText(path, value))
	}
}

const lineEnd = `(?:\r\n|\r|\n)`

// These match the comments and blank lines next to a section's keys.
var (
	commentsBefore = regexp.MustCompile(`(?:` + lineEnd + `[ \t]*(?:#[^\r\n]*)?)*$`)
	commentsAfter  = regexp.MustCompile(`^(?:` + lineEnd + `[ \t]*(?:#[^\r\n]*)?)*`)
)

// addToBlock adds a key to a section in block style. The section's keys and values are between two offsets.
func (d *Document) addToBlock(from, to, indent int, path []string, value string) {
	to = d.skip(restOfLine, to)
	text, margin := blockText(path, value, indent), strings.Repeat(" ", indent)

	from -= len(commentsBefore.FindString(d.Text[:from]))
	section := d.Text[from:d.skip(commentsAfter, to)]
	commented := regexp.MustCompile(lineEnd + margin + `# ` + regexp.QuoteMeta(path[0]) + `:`).FindStringIndex(section)
	if commented == nil {
		commentsOfLastKey := regexp.MustCompile(`^(?:` + lineEnd + margin + ` +#[^\r\n]*)*`)
		d.insertLines(d.skip(commentsOfLastKey, to), text)
		return
	}
	at := from + commented[0]
	formEnd := d.skip(regexp.MustCompile(`^[^\r\n]*(?:`+lineEnd+margin+`#  [^\r\n]*)*`), from+commented[1])
	if blankForm.MatchString(d.Text[at:formEnd]) {
		d.replace(at, formEnd, "")
	}
	d.insertLines(at, text)
}

// blankForm matches a template's commented keys if nothing has been filled in. A new entry replaces them.
var blankForm = regexp.MustCompile(`^(?:\s+# +[\w.-]+:)+\s*$`)

// insertLines inserts lines after the line that ends at an offset.
func (d *Document) insertLines(at int, lines []string) {
	d.replace(at, at, d.newline()+strings.Join(lines, d.newline()))
}

func blockText(path []string, value string, indent int) (lines []string) {
	for depth, key := range path {
		lines = append(lines, strings.Repeat(" ", indent+2*depth)+key+":")
	}
	lines[len(lines)-1] += " " + quote(value)
	return lines
}

func flowText(path []string, value string) string {
	return strings.Join(path, ": {") + ": " + quote(value) + strings.Repeat("}", len(path)-1)
}

// plainText matches text that needs no quotes, in block style or in flow style.
var plainText = regexp.MustCompile(`^[\pL\d/][\pL\d/._ -]*$`)

func quote(value string) string {
	if plainText.MatchString(value) && !strings.EqualFold(value, "null") {
		return value
	}
	return strconv.Quote(value) // YAML's double quotes accept all of Go's escapes
}
