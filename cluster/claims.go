package cluster

import "time"

// NodeClaimLasts is how long a claim on a node holds if nothing ends it.
const NodeClaimLasts = 7 * 24 * time.Hour

// A ClaimRequest says "I am on it" of a node or a finding, or takes that back.
type ClaimRequest struct {
	Subject string // a node's name or a finding's id
	Note    string // optional
	GiveUp  bool
}

// Claims are the journal's records that say who is working on what.
type Claims struct {
	Nodes    map[string]*JournalRecord // by name
	Findings map[string]*JournalRecord // by id; a claim may be from an earlier occurrence of the finding
}

// Claims returns the claims on this cluster that nobody has given up.
// A claim on a node also ends when gpuctl undrains the node, and after [NodeClaimLasts]. An undo fixes nothing, so it keeps the claim.
func (s *Snapshot) Claims() Claims {
	if s.Journal == nil {
		return Claims{}
	}
	c := Claims{Nodes: map[string]*JournalRecord{}, Findings: map[string]*JournalRecord{}}
	for i := range s.Journal.Records {
		switch r := &s.Journal.Records[i]; {
		case r.Cluster != s.Site.Name:
		case r.Action == Claim && r.Finding != "":
			c.Findings[r.Finding] = r
		case r.Action == Unclaim && r.Finding != "":
			delete(c.Findings, r.Finding)
		case r.Action == Claim && s.Time.Sub(r.Time) < NodeClaimLasts:
			c.Nodes[r.Node] = r
		case r.Action == Unclaim, r.Action == Undrain && r.Effect == Done:
			delete(c.Nodes, r.Node)
		}
	}
	return c
}

// Notes returns the notes that people have written on a node, oldest first.
func (s *Snapshot) Notes(node string) (notes []*JournalRecord) {
	if s.Journal == nil {
		return nil
	}
	for i := range s.Journal.Records {
		if r := &s.Journal.Records[i]; r.Action == AddNote && r.Node == node && r.Cluster == s.Site.Name {
			notes = append(notes, r)
		}
	}
	return notes
}
