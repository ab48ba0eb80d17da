// Package dialog holds the dialogs that ask the user before the cockpit changes anything.
// A dialog makes no change itself. It returns a [Decision], which the caller carries out.
package dialog

import (
	"cmp"
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"gpuctl/internal/present/table"
	"gpuctl/tui/internal/draw"
	"gpuctl/tui/internal/input"
)

// A Decision is the user's answer to a dialog: [Cancel], [Execute], [Force], [Snooze], [Claim], [Note] or [StartStep].
type Decision interface{ isDecision() }

// Cancel means that nothing is to be done.
type Cancel struct{}

func (Cancel) isDecision() {}

// A Dialog shows a change before it is made. It takes all keys until the user confirms or cancels it.
type Dialog struct {
	title   string
	verb    string // what Enter does
	content content

	fields    []*input.Field // in the order of Tab
	focus     *input.Field   // nil if there are no fields
	errorText string
	enterFrom time.Time // Enter is ignored until then
}

// content is the part that differs between the kinds of dialog.
// It keeps the subject that it was opened with, whatever happens to the selection later.
type content interface {
	write(t *draw.Text, d *Dialog)
	// confirm handles Enter. If some input is missing, it moves the focus there and returns nil.
	confirm(d *Dialog) Decision
}

// IgnoreEnterUntil makes the dialog ignore Enter before t, so that a key that was meant for something else cannot confirm it.
func (d *Dialog) IgnoreEnterUntil(t time.Time) { d.enterFrom = t }

// Press handles a key that was pressed at the time now. It returns nil if the dialog is to stay open.
func (d *Dialog) Press(key tea.KeyPressMsg, now time.Time) Decision {
	switch key.String() {
	case "esc":
		return Cancel{}
	case "enter":
		if !now.Before(d.enterFrom) {
			return d.content.confirm(d)
		}
	case "tab", "shift+tab", "up", "down":
		d.focusNext()
	default:
		d.Type(key)
	}
	return nil
}

// Type passes a key press or a paste to the focused field.
func (d *Dialog) Type(msg tea.Msg) {
	d.errorText = ""
	if d.focus != nil {
		d.focus.Update(msg)
	}
}

func (d *Dialog) addField(f *input.Field) {
	d.fields = append(d.fields, f)
	d.focus = cmp.Or(d.focus, f)
}

func (d *Dialog) focusNext() {
	d.errorText = ""
	if d.focus != nil {
		d.focus = d.fields[(slices.Index(d.fields, d.focus)+1)%len(d.fields)]
	}
}

// require moves the focus to a field that needs input. It shows the message only if the field had the focus already,
// so that Enter can step from one field to the next without an error.
func (d *Dialog) require(f *input.Field, message string) {
	if d.focus == f {
		d.errorText = message
	}
	d.focus = f
}

func (d *Dialog) writeField(t *draw.Text, label string, f *input.Field) {
	l := t.Line().Left(draw.LabelWidth, t.Dim.Of(label))
	t.Put(l.Add(f.Spans(t.Palette, l.Room(), d.focus == f)...))
}

// Draw returns the dialog's box, for a window of the given size.
func (d *Dialog) Draw(p *draw.Palette, clusterName string, width, height int) []string {
	const maxWidth = 100
	width = min(width-2, maxWidth)
	body := p.NewText(width - draw.FrameSize)
	d.content.write(body, d)

	footer := p.NewText(width - draw.FrameSize)
	footer.Row()
	if d.errorText != "" {
		footer.Row(p.Badge(table.Warning), p.Warning.Of(d.errorText))
	}
	footer.Row(p.Accent.Of("enter"), p.Dim.Of(" "+d.verb+"   "), p.Accent.Of("esc"), p.Dim.Of(" cancel"))

	if room := height - draw.FrameSize - len(footer.Lines()); len(body.Lines()) > room {
		body.Truncate(room - 1)
		body.Row(p.Dim.Of("… enlarge the window to see the rest"))
	}
	lines := slices.Concat(body.Lines(), footer.Lines())
	frame := draw.Frame{Title: d.title, Focused: true, Note: []draw.Span{p.Dim.Of(clusterName)}}
	return p.Frame(frame, width, len(lines)+draw.FrameSize, lines)
}
