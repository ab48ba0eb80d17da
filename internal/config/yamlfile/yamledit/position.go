package yamledit

import (
	"regexp"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

var (
	// lineBreak matches everything that the parser counts as the end of a line.
	lineBreak = regexp.MustCompile(`\r\n|[\r\n\x{85}\x{2028}\x{2029}]`)

	restOfLine   = regexp.MustCompile(`^[^\r\n]*`)
	properties   = regexp.MustCompile(`^(?:[&!][^\s,{}]*\s*)*`) // a node's anchor and tag
	doubleQuoted = regexp.MustCompile(`(?s)^"(?:[^"\\]|\\.)*"`)
	singleQuoted = regexp.MustCompile(`^'(?:[^']|'')*'`)
	closingBrace = regexp.MustCompile(`^(?:[\s,{]|#[^\r\n]*)*\}`)
	spaces       = regexp.MustCompile(`^[\s\x{85}\p{Z}]*`)
)

// skip returns the offset after the match of an anchored pattern at an offset.
func (d *Document) skip(pattern *regexp.Regexp, at int) int {
	return at + len(pattern.FindString(d.Text[at:]))
}

// start returns the offset of a node's first byte. The parser gives a line, and a column in characters.
func (d *Document) start(n *yaml.Node) (at int) {
	if breaks := lineBreak.FindAllStringIndex(d.Text, n.Line-1); len(breaks) > 0 {
		at = breaks[len(breaks)-1][1]
	}
	for range n.Column - 1 {
		_, size := utf8.DecodeRuneInString(d.Text[at:])
		at += size
	}
	return at
}

// end returns the offset after a scalar, an alias or a mapping. The parser does not report it.
func (d *Document) end(n *yaml.Node) int {
	at := d.skip(properties, d.start(n))
	switch {
	case n.Kind == yaml.AliasNode:
		return min(len(d.Text), at+len("*"+n.Value))
	case n.Kind == yaml.MappingNode:
		if len(n.Content) > 0 {
			at = d.end(n.Content[len(n.Content)-1])
		}
		if n.Style&yaml.FlowStyle != 0 {
			at = d.skip(closingBrace, at)
		}
		return at
	case n.Style&yaml.DoubleQuotedStyle != 0:
		return d.skip(doubleQuoted, at)
	case n.Style&yaml.SingleQuotedStyle != 0:
		return d.skip(singleQuoted, at)
	case isBlockScalar(n):
		at = d.skip(restOfLine, at)
	}
	for word := range strings.FieldsSeq(n.Value) { // the text has the same words, but may break its lines elsewhere
		at = min(len(d.Text), d.skip(spaces, at)+len(word))
	}
	return at
}

func isBlockScalar(n *yaml.Node) bool { return n.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 }

// newline returns the line ending that the document uses.
func (d *Document) newline() string {
	if first := lineBreak.FindString(d.Text); strings.HasPrefix(first, "\r") {
		return first
	}
	return "\n"
}
