package dialog

import (
	"time"

	"gpuctl/cluster"
	"gpuctl/internal/present"
	"gpuctl/tui/internal/draw"
	"gpuctl/tui/internal/input"
)

// Claim means that the user wants to claim a node or a finding, or to give a claim up.
type Claim struct{ Request cluster.ClaimRequest }

func (Claim) isDecision() {}

// A ClaimSubject is a node or a finding that the user may claim.
type ClaimSubject struct {
	Name    string                 // the node's name or the finding's id
	Finding string                 // what is wrong; empty for a node
	Owner   *cluster.JournalRecord // nil if nobody has claimed it
	Own     bool                   // the owner is the user
}

type claimContent struct {
	ClaimSubject
	now  func() time.Time
	note *input.Field
}

// NewClaim returns a dialog that claims a subject, or that gives the claim up if it is the user's. now returns the cluster's time.
func NewClaim(s ClaimSubject, now func() time.Time) *Dialog {
	c := &claimContent{ClaimSubject: s, now: now, note: input.New("")}
	d := &Dialog{content: c, title: "Claim " + s.Name + "?", verb: "claim"}
	switch {
	case s.Own:
		c.Name = s.Owner.Subject() // the claim may be on the finding's node, or on the node's finding
		d.title, d.verb = "Remove your claim on "+c.Name+"?", "remove the claim"
		return d
	case s.Owner != nil:
		d.title, d.verb = "Take over "+s.Name+" from "+s.Owner.User+"?", "take it over"
	}
	d.addField(c.note)
	return d
}

func (c *claimContent) confirm(*Dialog) Decision {
	return Claim{cluster.ClaimRequest{Subject: c.Name, Note: c.note.Value(), GiveUp: c.Own}}
}

func (c *claimContent) write(t *draw.Text, d *Dialog) {
	lasts := "Your claim covers the node's findings. It ends when gpuctl returns the node to service, or after 7 days."
	if c.Finding != "" {
		t.Field("Finding", t.Text.Of(c.Finding))
		lasts = "Your claim ends when the finding does."
	}
	if c.Owner != nil {
		t.Field("Owner", t.Text.Of(present.SignedNote(c.Owner, c.now())))
	}
	if !c.Own {
		d.writeField(t, "Note", c.note)
		t.Field("", t.Dim.Of("A claim tells your team that you are working on this. The note is optional. "+lasts))
	}
}
