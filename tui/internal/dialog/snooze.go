package dialog

import (
	"time"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
	"gpuctl/internal/present"
	"gpuctl/scoring"
	"gpuctl/tui/internal/draw"
	"gpuctl/tui/internal/input"
)

// Snooze means that the user wants to snooze a finding. If the request's duration is zero, it ends the snooze.
type Snooze struct{ Request cluster.SnoozeRequest }

func (Snooze) isDecision() {}

type snoozeContent struct {
	finding        *scoring.Finding
	now            func() time.Time
	note, duration *input.Field
}

// NewSnooze returns a dialog that snoozes a finding, or that ends its snooze if it has one. now returns the cluster's time.
func NewSnooze(f *scoring.Finding, now func() time.Time) *Dialog {
	c := &snoozeContent{finding: f, now: now, note: input.New(""), duration: input.New("4h")}
	if f.Snooze != nil {
		return &Dialog{content: c, title: "End the snooze of " + f.ID + "?", verb: "end the snooze"}
	}
	d := &Dialog{content: c, title: "Snooze " + f.ID + "?", verb: "snooze"}
	d.addField(c.note)
	d.addField(c.duration)
	return d
}

func (c *snoozeContent) confirm(d *Dialog) Decision {
	f := c.finding
	req := cluster.SnoozeRequest{Finding: f.ID, Verdict: f.Verdict.String(), Extent: f.Extent(), Note: c.note.Value()}
	if f.Snooze != nil {
		return Snooze{req}
	}
	if req.Note == "" {
		d.require(c.note, "Write a note that tells your team why you snooze this finding.")
		return nil
	}
	req.For, _ = textfmt.ParseDuration(c.duration.Value())
	if req.For == 0 {
		d.focus = c.duration // so that the error shows at once
		d.require(c.duration, "Give a time such as 90m, 4h or 7d.")
		return nil
	}
	return Snooze{req}
}

func (c *snoozeContent) write(t *draw.Text, d *Dialog) {
	f := c.finding
	t.Field("Finding", t.Tone(present.FindingTone(f)).Of(f.Subject()+", "+f.Summary))
	if f.Snooze != nil {
		t.Field("Snoozed", t.Text.Of(present.SnoozeNote(f, c.now())))
		return
	}
	d.writeField(t, "Note", c.note)
	d.writeField(t, "Duration", c.duration)
	t.Field("", t.Dim.Of("The note is required. The finding leaves the Overview and raises no alarm, unless it gets worse. Tab moves between the fields."))
}
