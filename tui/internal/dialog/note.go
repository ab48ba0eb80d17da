package dialog

import (
	"strings"

	"gpuctl/tui/internal/draw"
	"gpuctl/tui/internal/input"
)

// Note means that the user wants to write a note on a node.
type Note struct{ Node, Text string }

func (Note) isDecision() {}

type noteContent struct {
	node string
	text *input.Field
}

// NewNote returns a dialog that writes a note on a node.
func NewNote(node string) *Dialog {
	c := &noteContent{node: node, text: input.New("")}
	d := &Dialog{content: c, title: "Note on " + node, verb: "save"}
	d.addField(c.text)
	return d
}

func (c *noteContent) confirm(d *Dialog) Decision {
	if strings.TrimSpace(c.text.Value()) == "" {
		d.require(c.text, "The note is empty.")
		return nil
	}
	return Note{c.node, c.text.Value()}
}

func (c *noteContent) write(t *draw.Text, d *Dialog) {
	d.writeField(t, "Note", c.text)
	t.Field("", t.Dim.Of("The note is saved in the journal, and shown on the node's page. It cannot be changed later."))
}
